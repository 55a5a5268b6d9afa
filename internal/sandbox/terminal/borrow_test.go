//go:build linux

package terminal

import (
	"io"
	"strings"
	"testing"
)

func TestOnlyTypedKeysMakeALine(t *testing.T) {
	for want, chunks := range map[string][]string{
		"once\n":  {"o", "nx\x7f", "ce\r", "always\r"},
		"no\n":    {"\x1b]lonce\r\x1b\\", "\x1bP1$ronce\n\x1b\\", "\x1b]10;", "once\r\a", "\x1b", "no\r"},
		"ce\n":    {"on\x1b[12;40R", "\x1b[<0;1;1M\x1bOAce\r"},
		"?once\n": {"\x9donce\r"},
	} {
		var e editor
		var got string
		for _, keys := range chunks {
			if got == "" {
				got, _ = e.edit([]byte(keys), io.Discard)
			}
		}
		if got != want {
			t.Errorf("%q gives %q, want %q", chunks, got, want)
		}
	}
}

func TestModesAreFollowedHoweverOutputIsCut(t *testing.T) {
	output := "text\x1b[?1049h\x1b[?1000;2004h\x1b]0;title\a\x1b[?25l\x1b[?1000l\x1b[>1u\x1b[2;9r\x1b[" + strings.Repeat("1;", 60) + "mend"
	for size := 1; size < len(output); size++ {
		var m modes
		var shown string
		for rest := output; rest != ""; rest = rest[min(size, len(rest)):] {
			shown += string(m.follow([]byte(rest[:min(size, len(rest))])))
		}
		const want = "\x1b[2;9r\x1b[<u\x1b[?2004h\x1b[?25l"
		if shown != output || !strings.HasSuffix(m.resume(), want) || strings.Contains(m.leave(), "1049") {
			t.Fatalf("in parts of %d: shown %q, resumed with %q", size, shown, m.resume())
		}
	}
}
