package record

import (
	"io"
	"strings"
	"unicode"
)

// NoteMarker is the line that parts a command's output from remit's own words.
const NoteMarker = "=== remit's note ==="

// Defuse rewrites each line of untrusted output that could pass for
// [NoteMarker], whatever its case, spacing and punctuation.
func Defuse(output string) string { return new(Defuser).defuse(output) }

// A Defuser is [Defuse] for a stream. It holds nothing back, so a prompt without a line end gets through.
type Defuser struct {
	To io.Writer
	// tail holds the last letters of the unfinished line.
	tail string
}

func (d *Defuser) Write(p []byte) (int, error) {
	_, _ = io.WriteString(d.To, d.defuse(string(p))) // The command must not stall if its reader has gone.
	return len(p), nil
}

func (d *Defuser) defuse(output string) string {
	marker := letters(NoteMarker)
	var b strings.Builder
	for line := range strings.Lines(output) {
		seen := d.tail + letters(line)
		if strings.Contains(seen, marker) {
			line = "(output, not from remit) " + strings.ReplaceAll(line, "=", "~")
		}
		b.WriteString(line)
		d.tail = seen[max(len(seen)-len(marker)+1, 0):]
		if strings.HasSuffix(line, "\n") {
			d.tail = ""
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
