//go:build linux

package terminal

import (
	"bytes"
	"slices"
	"strings"
)

// inputModes are the private modes that make a terminal send more than keys, or keys in another form.
var inputModes = []string{"1", "9", "1000", "1002", "1003", "1004", "1005", "1006", "1015", "1016", "2004", "2031", "2048"}

// modes follows what a command's output has set in the user's terminal, so that
// it can be set again after a question. The question's own display does not rely on it.
type modes struct {
	// partial is the start of a control sequence, which is held back until it is whole.
	partial []byte
	on      []string
	// margins and otherKeys are the last sequences that set those.
	margins, otherKeys      string
	alternate, cursorHidden bool
	keyboardProtocol        bool
}

// maxSequence is far more than any sequence that is followed.
const maxSequence = 64

// follow returns the part of the output that can be shown now.
func (m *modes) follow(output []byte) []byte {
	output, m.partial = append(m.partial, output...), nil
	for rest := output; ; {
		start := bytes.IndexByte(rest, '\x1b')
		if start < 0 {
			return output
		}
		rest = rest[start:]
		if len(rest) > 1 && rest[1] != '[' {
			rest = rest[1:]
			continue
		}
		body := rest[min(2, len(rest)):min(maxSequence, len(rest))]
		end := bytes.IndexFunc(body, func(c rune) bool { return c < ' ' || c > '?' })
		if end < 0 && len(rest) < maxSequence {
			m.partial = bytes.Clone(rest)
			return output[:len(output)-len(rest)]
		}
		if end >= 0 {
			m.note(string(body[:end]), body[end])
		}
		rest = rest[1:]
	}
}

func (m *modes) note(params string, final byte) {
	private, isPrivate := strings.CutPrefix(params, "?")
	switch {
	case isPrivate && (final == 'h' || final == 'l'):
		for mode := range strings.SplitSeq(private, ";") {
			m.set(mode, final == 'h')
		}
	case final == 'r' && strings.Trim(params, "0123456789;") == "":
		m.margins = "\x1b[" + params + "r"
	case final == 'm' && strings.HasPrefix(params, ">4"):
		m.otherKeys = "\x1b[" + params + "m"
	case final == 'u' && (strings.HasPrefix(params, ">") || strings.HasPrefix(params, "=")):
		m.keyboardProtocol = true
	}
}

func (m *modes) set(mode string, on bool) {
	switch {
	case mode == "25":
		m.cursorHidden = !on
	case mode == "47" || mode == "1047" || mode == "1049":
		m.alternate = on
	case slices.Contains(inputModes, mode):
		m.on = slices.DeleteFunc(m.on, func(other string) bool { return other == mode })
		if on {
			m.on = append(m.on, mode)
		}
	}
}

// leave returns the output that gives a clean screen with plain keys, whatever the command has written.
func (m *modes) leave() string {
	// End any sequence, printing and synchronised update that are under way.
	s := "\x18\x1b\\\x1b[4i\x1b[?2026l"
	if !m.alternate {
		s += "\x1b[?1049h"
	}
	s += setEach(inputModes, "l")
	if m.keyboardProtocol {
		s += "\x1b[>0u"
	}
	if m.otherKeys != "" {
		s += "\x1b[>4;0m"
	}
	// The colours are given directly, as the palette can be redefined.
	return s + "\x1b[?69l\x1b[?6l\x1b[r\x1b[4l\x1b[?7h\x1b[?25h\x1b(B\x0f\x1b[0;38;2;255;255;255;48;2;0;32;64m\x1b[H\x1b[2J"
}

// resume takes back what leave did.
func (m *modes) resume() string {
	s := "\x1b[0m\x1b[H\x1b[2J" + m.margins + m.otherKeys
	if m.keyboardProtocol {
		s += "\x1b[<u"
	}
	if !m.alternate {
		s += "\x1b[?1049l"
	}
	s += setEach(m.on, "h")
	if m.cursorHidden {
		s += "\x1b[?25l"
	}
	return s
}

// clear turns off what a command that is gone has left on.
func (m *modes) clear() string {
	var s string
	if m.alternate {
		s += "\x1b[?1049l"
	}
	s += setEach(m.on, "l")
	if m.cursorHidden {
		s += "\x1b[?25h"
	}
	return s
}

// setEach turns private modes on, with "h", or off, with "l".
func setEach(private []string, final string) string {
	var s strings.Builder
	for _, mode := range private {
		s.WriteString("\x1b[?" + mode + final)
	}
	return s.String()
}
