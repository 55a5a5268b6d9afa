package record

import (
	"io"
	"strings"
	"unicode"
)

// NoteMarker is the line that parts a command's output from remit's own words.
const NoteMarker = "=== remit's note ==="

// EscapeMarker rewrites each line of untrusted output that could pass for
// [NoteMarker], whatever its case, spacing and punctuation.
func EscapeMarker(output string) string { return new(MarkerEscaper).escape(output) }

// A MarkerEscaper is [EscapeMarker] for a stream. It holds nothing back, so a prompt without a line end gets through.
type MarkerEscaper struct {
	To io.Writer
	// tail holds the last letters of the unfinished line.
	tail string
}

func (e *MarkerEscaper) Write(p []byte) (int, error) {
	_, _ = io.WriteString(e.To, e.escape(string(p))) // The command must not stall if its reader has gone.
	return len(p), nil
}

func (e *MarkerEscaper) escape(output string) string {
	marker := letters(NoteMarker)
	var b strings.Builder
	for line := range strings.Lines(output) {
		seen := e.tail + letters(line)
		if strings.Contains(seen, marker) {
			line = "(output, not from remit) " + strings.ReplaceAll(line, "=", "~")
		}
		b.WriteString(line)
		e.tail = seen[max(len(seen)-len(marker)+1, 0):]
		if strings.HasSuffix(line, "\n") {
			e.tail = ""
		}
	}
	return b.String()
}

// letters returns the ASCII letters of text, in lower case.
func letters(text string) string {
	return strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII || !unicode.IsLetter(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, text)
}
