package yamlfile

import (
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

const (
	byteOrderMark = "\ufeff"
	space         = " \t\r\n"
)

// offset returns the byte at which n starts.
func (d *document) offset(n *yaml.Node) int {
	at := lineStart(d.shown, 0)
	for line, column := 1, 1; at < len(d.shown) && (line < n.Line || line == n.Line && column < n.Column); column++ {
		r, size := utf8.DecodeRuneInString(d.shown[at:])
		at += size
		if strings.ContainsRune("\n\u0085\u2028\u2029", r) || r == '\r' && !strings.HasPrefix(d.shown[at:], "\n") {
			line, column = line+1, 0
		}
	}
	if d.shown == d.text {
		return at
	}
	// Respelling touches only escapes, so the two texts hold the same brackets and colons.
	const marks = "{}[]:,"
	from := strings.LastIndexAny(d.shown[:at], marks) + 1
	own := 0
	for _, r := range d.shown[:from] {
		if strings.ContainsRune(marks, r) {
			own += strings.IndexAny(d.text[own:], marks) + 1
		}
	}
	return min(own+at-from, len(d.text))
}

func (d *document) lineBreak() string {
	if strings.Contains(d.text, "\r\n") {
		return "\r\n"
	}
	return "\n"
}

// dashLine returns the start of the line that opens an item of a block list.
func (d *document) dashLine(item *yaml.Node) int {
	at := lineStart(d.text, d.offset(item))
	for at > lineStart(d.text, 0) && !strings.HasPrefix(strings.TrimLeft(d.text[at:], " "), "-") {
		at = lineStart(d.text, at-1)
	}
	return at
}

// blockEnd returns the start of the next key's line, or the end of the document.
func (d *document) blockEnd() int {
	if d.next != nil {
		return lineStart(d.text, d.offset(d.next))
	}
	end := len(d.text)
	if len(d.root.Content) > 0 {
		from := d.offset(d.root.Content[0])
		for _, marker := range []string{"\n...", "\n---"} {
			i := strings.Index(d.text[from:end], marker)
			if i >= 0 {
				end = from + i + 1
			}
		}
	}
	return end
}

func lineStart(text string, at int) int {
	start := strings.LastIndexByte(text[:at], '\n') + 1
	if start == 0 && strings.HasPrefix(text, byteOrderMark) {
		return len(byteOrderMark)
	}
	return start
}

// lineEnd returns the place of the line's break.
func lineEnd(text string, at int) int {
	i := strings.IndexAny(text[at:], "\r\n")
	if i >= 0 {
		return at + i
	}
	return len(text)
}

// endBefore steps back over the line break that ends at limit, if one does.
func endBefore(text string, limit int) int {
	return len(strings.TrimSuffix(strings.TrimSuffix(text[:limit], "\n"), "\r"))
}

// contentEnd returns the end of the last line before limit that is no blank or comment.
func contentEnd(text string, limit int) int {
	for {
		end := endBefore(text, limit)
		limit = lineStart(text, end)
		line := strings.TrimSpace(text[limit:end])
		if line != "" && line[0] != '#' || limit == lineStart(text, 0) {
			return end
		}
	}
}

func indentAt(text string, at int) string {
	line := text[lineStart(text, at):]
	return line[:len(line)-len(strings.TrimLeft(line, " "))]
}

func insert(text string, at int, added string) string { return text[:at] + added + text[at:] }

// cutLines removes the lines that hold from and to, those between, and one line break.
func cutLines(text string, from, to int) string {
	from, to = lineStart(text, from), lineEnd(text, to)
	if from == lineStart(text, 0) {
		return text[:from] + strings.TrimPrefix(strings.TrimPrefix(text[to:], "\r"), "\n")
	}
	return text[:endBefore(text, from)] + text[to:]
}

// scanFlow finds the first bracket from at: where it opens, where its last
// value ends (or else the bracket itself), and where its closing one ends.
func scanFlow(text string, at int) (start, last, end int) {
	start = at + max(0, strings.IndexAny(text[at:], "[{"))
	depth, previous := 0, byte(0)
	for i := start; i < len(text); i++ {
		c := text[i]
		switch {
		case strings.IndexByte(space, c) >= 0:
			continue
		case c == '#' && i > 0 && strings.IndexByte(space, text[i-1]) >= 0:
			i = lineEnd(text, i)
			continue
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
			if depth == 0 {
				return start, last, i + 1
			}
		case (c == '"' || c == '\'') && strings.IndexByte("[{,:'", previous) >= 0:
			for i++; i < len(text) && text[i] != c; i++ {
				if c == '"' && text[i] == '\\' {
					i++
				}
			}
		}
		previous = c
		if c != ',' {
			last = min(i+1, len(text))
		}
	}
	return start, last, len(text)
}
