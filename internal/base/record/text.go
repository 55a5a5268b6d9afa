package record

import (
	"fmt"
	"io"
	"strings"

	"github.com/remit/remit/internal/base/safetext"
)

func firstFew[T any](list []T) []T { return list[:min(len(list), maxSummarized)] }

func andMore(n int) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf(" and %d more", n)
}

// listFew names the first few items, and counts the rest.
func listFew(items []string) string {
	few := firstFew(items)
	return strings.Join(few, ", ") + andMore(len(items)-len(few))
}

// Plural returns a count with its noun, as in "2 paths".
func Plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// shorten makes s safe to print, and cuts out its middle beyond limit characters.
func shorten(s string, limit int) string {
	runes := []rune(safetext.Line(s))
	if len(runes) <= limit {
		return string(runes)
	}
	tail := limit / 3
	return string(runes[:limit-tail-1]) + "…" + string(runes[len(runes)-tail:])
}

// A printer passes every line through safetext, and gathers them for one write.
type printer struct {
	prefix string
	text   strings.Builder
}

func (p *printer) line(format string, args ...any) {
	fmt.Fprintln(&p.text, p.prefix+safetext.Line(fmt.Sprintf(format, args...)))
}

func (p *printer) flush(w io.Writer) {
	if p.text.Len() > 0 {
		fmt.Fprint(w, p.text.String())
	}
}
