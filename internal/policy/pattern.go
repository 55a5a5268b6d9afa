package policy

import (
	"errors"
	"strings"
	"unicode"
)

// A pattern matches a command word by word.
type pattern struct {
	text  string
	words []word
	// open is set by a final *, which matches any further arguments or none.
	open bool
}

// A word is the literal pieces around its wildcards: a*b is {"a", "b"}.
type word []string

// parsePattern splits text at spaces outside quotes. Its errors continue a
// sentence that starts with the text.
func parsePattern(text string) (pattern, error) {
	p := pattern{text: text, words: make([]word, 0, 4)}
	for rest := strings.TrimSpace(text); rest != ""; {
		if rest == "*" {
			p.open = true
			break
		}
		w, length, err := scanWord(rest)
		if err != nil {
			return pattern{}, err
		}
		switch rest[:length] {
		case "|", "||", "&", "&&", ";", ">", ">>", "<":
			return pattern{}, errors.New("holds a shell operator, but a rule matches one command's words; write a rule for each command, or quote the operator")
		}
		p.words = append(p.words, w)
		rest = strings.TrimSpace(rest[length:])
	}
	return p, nil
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

func (p pattern) matches(argv []string) bool {
	if len(argv) < len(p.words) || !p.open && len(argv) > len(p.words) {
		return false
	}
	for i, w := range p.words {
		if !w.matches(argv[i]) {
			return false
		}
	}
	return true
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
