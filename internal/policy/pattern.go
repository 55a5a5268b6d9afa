package policy

import (
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/remit/remit/internal/policy/shell"
)

// A pattern matches a command word by word.
type pattern []word

// A word is the literal pieces around its wildcards: a*b is {"a", "b"}.
// A lone *, which matches any number of words, is nil.
type word []string

// parsePattern splits text at spaces outside quotes. Its errors continue a
// sentence that starts with the text.
func parsePattern(text string) (pattern, error) {
	count := 1 + strings.Count(text, " ")
	p, plain := make(pattern, 0, count), make([]string, 0, count)
	for rest := strings.TrimSpace(text); rest != ""; {
		var w word
		var err error
		// Most words are plain, and a policy may hold thousands, so they share one allocation.
		length := plainLength(rest)
		if length > 0 {
			plain = append(plain, rest[:length])
			w = slices.Clip(plain[len(plain)-1:])
		} else {
			w, length, err = scanWord(rest)
		}
		if err != nil {
			return nil, err
		}
		switch rest[:length] {
		case "*":
			w = nil
		case "|", "||", "&", "&&", ";", ">", ">>", "<":
			return nil, errors.New("holds a shell operator, but a rule matches one command's words; write a rule for each command, or quote the operator; to match the text as a whole, write script in place of run")
		}
		p = append(p, w)
		rest = strings.TrimSpace(rest[length:])
	}
	return p, nil
}

// plainLength measures the word at the start of text if it is a lone *, or
// holds nothing special. Otherwise it returns 0.
func plainLength(text string) int {
	first, _, _ := strings.Cut(text, " ")
	for _, c := range []byte(first) {
		if c <= '\'' || c > '~' || c == '\\' || c == '*' && len(first) > 1 {
			return 0
		}
	}
	return len(first)
}

// scanWord reads the word at the start of text. A backslash makes a following
// *, quote, space or backslash literal.
func scanWord(text string) (w word, length int, err error) {
	var quote rune
	var escaped bool
	piece := make([]byte, 0, 64)
	for i, c := range text {
		switch {
		case escaped:
			piece, escaped = append(piece, text[i]), false
		case c == '\\' && i+1 < len(text) && strings.IndexByte(`*"' \`, text[i+1]) >= 0:
			escaped = true
		case c == '*':
			w, piece = append(w, string(piece)), piece[:0]
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote == 0 && unicode.IsSpace(c):
			return append(w, string(piece)), i, nil
		default:
			piece = append(piece, string(c)...)
		}
	}
	if quote != 0 {
		return nil, 0, errors.New("has a quote that is not closed; close it, or put a backslash before it")
	}
	return append(w, string(piece)), len(text), nil
}

// parseText reads a script rule's pattern, in which * matches any text, \* is a
// star, and all white space is alike.
func parseText(text string) word {
	const escapedStar = "\x00" // No pattern holds a NUL.
	text = strings.ReplaceAll(strings.Join(strings.Fields(text), " "), `\*`, escapedStar)
	pieces := strings.Split(text, "*")
	for i := range pieces {
		pieces[i] = strings.ReplaceAll(pieces[i], escapedStar, "*")
	}
	return pieces
}

// plain returns the words without their quotes, and with * for each wildcard.
func (p pattern) plain() []string {
	words := make([]string, len(p))
	for i, w := range p {
		words[i] = strings.Join(w, "*")
		if w == nil {
			words[i] = "*"
		}
	}
	return words
}

func (w word) matches(arg string) bool {
	if len(w) == 1 {
		return arg == w[0]
	}
	rest, ok := strings.CutPrefix(arg, w[0])
	for i := 1; ok && i < len(w)-1; i++ {
		_, rest, ok = strings.Cut(rest, w[i])
	}
	return ok && strings.HasSuffix(rest, w[len(w)-1])
}

// covers reports whether w matches all that other matches.
func (w word) covers(other word) bool {
	// No pattern holds a NUL, so only a wildcard can match one.
	return w.matches(strings.Join(other, "\x00"))
}

// covers reports whether p matches every command that other matches.
func (p pattern) covers(other pattern) bool {
	return p.consumes(len(other), func(w word, i int) bool { return other[i] != nil && w.covers(other[i]) })
}

// consumes matches p against count items, of which fits compares one to a word.
// It returns only to the latest lone *, so its work is at most len(p) × count.
func (p pattern) consumes(count int, fits func(w word, item int) bool) bool {
	var next, resume int
	star := -1
	for item := 0; item < count; {
		switch {
		case next < len(p) && p[next] == nil:
			if next == len(p)-1 {
				return true
			}
			star, resume = next, item
			next++
		case next < len(p) && fits(p[next], item):
			next++
			item++
		case star >= 0:
			resume++
			next, item = star+1, resume
		default:
			return false
		}
	}
	for next < len(p) && p[next] == nil {
		next++
	}
	return next == len(p)
}

// matches reports whether p matches argv whatever its unknown words become.
func (p pattern) matches(argv []shell.Word) bool {
	return p.consumes(len(argv), func(w word, i int) bool {
		arg := argv[i]
		if arg.Open {
			return !arg.Many && w.matches(arg.Text+"\x00")
		}
		return !arg.Many && w.matches(arg.Text)
	})
}

// mayMatch reports whether p matches something that argv could become.
func (p pattern) mayMatch(argv []shell.Word) bool {
	if len(p) > 0 && len(argv) > 0 && p[0] != nil && !argv[0].Many && !p[0].mayMatch(argv[0]) {
		return false
	}
	// reached[i] says that the arguments so far can use up p[:i].
	reached := make([]bool, len(p)+1)
	reached[0] = true
	for _, arg := range argv {
		for i, w := range p {
			if reached[i] && (w == nil || arg.Many) {
				reached[i+1] = true
			}
		}
		if arg.Many {
			continue
		}
		for i := len(p); i >= 0; i-- {
			reached[i] = reached[i] && i < len(p) && p[i] == nil ||
				i > 0 && reached[i-1] && (p[i-1] == nil || p[i-1].mayMatch(arg))
		}
	}
	for i, w := range p {
		reached[i+1] = reached[i+1] || reached[i] && w == nil
	}
	return reached[len(p)]
}

func (w word) mayMatch(arg shell.Word) bool {
	if arg.Open {
		return strings.HasPrefix(w[0], arg.Text) || len(w) > 1 && strings.HasPrefix(arg.Text, w[0])
	}
	return w.matches(arg.Text)
}
