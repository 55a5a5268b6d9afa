package safetext

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

func FuzzLine(f *testing.F) {
	f.Add("é\x1b[2J\r\n\u009b\u202e\u2800\U000e0041\xe2\x80")
	f.Fuzz(func(t *testing.T, s string) {
		line := Line(s)
		if !utf8.ValidString(line) || strings.ContainsFunc(line, func(r rune) bool { return !unicode.IsPrint(r) }) || Line(line) != line {
			t.Fatalf("Line(%q) = %q", s, line)
		}
		// The escapes are Go's, so nothing is lost.
		if back, err := strconv.Unquote(`"` + line + `"`); !strings.ContainsAny(s, `"\`) && (err != nil || back != s) {
			t.Errorf("Line(%q) = %q, which reads as %q (%v)", s, line, back, err)
		}
	})
}

// The input is the arguments, parted by the one byte that none can hold.
func FuzzCommand(f *testing.F) {
	f.Add("A=b\x00\x00it's\x00~\x00$(x)\x00\n'!\\\xff")
	f.Add("time\x00{a,b}\x00*")
	f.Fuzz(func(t *testing.T, joined string) {
		argv := strings.Split(joined, "\x00")
		line := Command(argv)
		// With a program before it, no word is one of the builtins that this parser treats as syntax.
		file, err := syntax.NewParser().Parse(strings.NewReader("x "+line), "")
		if err != nil || len(file.Stmts) != 1 || Line(line) != line {
			t.Fatalf("Command(%q) = %s (%v)", argv, line, err)
		}
		if got, err := expand.Fields(nil, file.Stmts[0].Cmd.(*syntax.CallExpr).Args[1:]...); err != nil || !slices.Equal(got, argv) {
			t.Errorf("Command(%q) = %s, which splits into %q (%v)", argv, line, got, err)
		}
	})
}
