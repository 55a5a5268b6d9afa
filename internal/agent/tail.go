package agent

import "strings"

// A tail keeps the last max bytes written to it.
type tail struct {
	max  int
	data []byte
	cut  bool
}

func (t *tail) Write(p []byte) (int, error) {
	t.data = append(t.data, p...)
	if over := len(t.data) - t.max; over > 0 {
		t.data, t.cut = t.data[over:], true
	}
	return len(p), nil
}

func (t *tail) String() string {
	text := strings.TrimRight(strings.ToValidUTF8(string(t.data), "\uFFFD"), "\n")
	if t.cut {
		return "[earlier output is left out]\n" + text
	}
	return text
}

func (t *tail) lastLine() string {
	text := t.String()
	return text[strings.LastIndexByte(text, '\n')+1:]
}
