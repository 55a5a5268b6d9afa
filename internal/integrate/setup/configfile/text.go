package configfile

import "strings"

// A span is a range of bytes in a text.
type span struct{ start, end int }

func at(offset int) span { return span{offset, offset} }

func splice(text string, s span, with string) string { return text[:s.start] + with + text[s.end:] }

// newline returns the ending of the text's first line.
func newline(text string) string {
	i := strings.IndexByte(text, '\n')
	if i > 0 && text[i-1] == '\r' {
		return "\r\n"
	}
	return "\n"
}

func lineStart(text string, offset int) int { return strings.LastIndexByte(text[:offset], '\n') + 1 }

// lineEnd returns where the line's ending begins.
func lineEnd(text string, offset int) int {
	i := strings.IndexAny(text[offset:], "\r\n")
	if i >= 0 {
		return offset + i
	}
	return len(text)
}

// indentAt returns the indentation of the line that holds offset.
func indentAt(text string, offset int) string {
	line := text[lineStart(text, offset):offset]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// cut removes s, and its lines if nothing else is on them.
func cut(text string, s span) string {
	before, after := strings.TrimRight(text[:s.start], " \t"), strings.TrimLeft(text[s.end:], " \t")
	if before != "" && !strings.HasSuffix(before, "\n") {
		return before + text[s.end:]
	}
	if rest, ok := strings.CutPrefix(strings.TrimPrefix(after, "\r"), "\n"); ok || after == "" {
		return before + rest
	}
	return text[:s.start] + after
}
