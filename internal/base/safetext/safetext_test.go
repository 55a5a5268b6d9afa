package safetext

import "testing"

func TestLine(t *testing.T) {
	for in, want := range map[string]string{
		`café 日本 \n`:          `café 日本 \n`,
		"a\r\n\tb":            `a\r\n\tb`,
		"\x1b[2J\x7f\x00":     `\x1b[2J\x7f\x00`,
		"\u009b\u202e\u2028":  `\u009b\u202e\u2028`,
		"\u200b\u3164\ufe0f":  `\u200b\u3164\ufe0f`,
		"\U000e0041":          `\U000e0041`,
		"\xff\xe2\x80 \ufffd": "\\xff\\xe2\\x80 \ufffd",
	} {
		if got := Line(in); got != want {
			t.Errorf("Line(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestCommand(t *testing.T) {
	for want, argv := range map[string][]string{
		`go test -run=X ./...`:       {"go", "test", "-run=X", "./..."},
		`'A=b' '' 'it'\''s' '~'`:     {"A=b", "", "it's", "~"},
		`'time' time`:                {"time", "time"},
		`x $'a\n\x27\\\xe2\x80\xae'`: {"x", "a\n'\\\u202e"},
	} {
		if got := Command(argv); got != want {
			t.Errorf("Command(%q) = %s, want %s", argv, got, want)
		}
	}
}
