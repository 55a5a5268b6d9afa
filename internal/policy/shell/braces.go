package shell

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxBraces is the most words that one brace expansion is followed to.
const maxBraces = 256

// expandBraces lists the words that {a,b} and {1..3} stand for. It reports
// false if there are too many, or if they cannot be told.
func expandBraces(parts []syntax.WordPart) ([][]syntax.WordPart, bool) {
	opens := 0
	for _, part := range parts {
		if lit, ok := part.(*syntax.Lit); ok {
			opens += strings.Count(lit.Value, "{")
		}
	}
	if opens > 32 || opens > 0 && len(parts) > maxBraces {
		return nil, false
	}
	word := &syntax.Word{Parts: slices.Clone(parts)}
	if opens == 0 || !syntax.SplitBraces(word) {
		return [][]syntax.WordPart{parts}, true
	}
	// Bash expands braces first, so $a{b,c} names other variables.
	if slices.ContainsFunc(parts, func(part syntax.WordPart) bool {
		p, ok := part.(*syntax.ParamExp)
		return ok && p.Short
	}) {
		return nil, false
	}
	return multiply(word.Parts)
}

func multiply(parts []syntax.WordPart) ([][]syntax.WordPart, bool) {
	out := [][]syntax.WordPart{nil}
	for _, part := range parts {
		brace, ok := part.(*syntax.BraceExp)
		if !ok {
			if lit, ok := part.(*syntax.Lit); ok && strings.HasSuffix(lit.Value, "$") {
				return nil, false
			}
			for i := range out {
				out[i] = append(out[i], part)
			}
			continue
		}
		choices, ok := alternatives(brace)
		if !ok || len(out)*len(choices) > maxBraces {
			return nil, false
		}
		var next [][]syntax.WordPart
		for _, head := range out {
			for _, choice := range choices {
				next = append(next, slices.Concat(head, choice))
			}
		}
		out = next
	}
	return out, true
}

func alternatives(brace *syntax.BraceExp) (choices [][]syntax.WordPart, ok bool) {
	if brace.Sequence {
		from, okFrom := plainInt(brace.Elems[0].Lit())
		to, okTo := plainInt(brace.Elems[1].Lit())
		if !okFrom || !okTo || len(brace.Elems) > 2 || from > to || to-from >= maxBraces {
			return nil, false
		}
		for n := from; n <= to; n++ {
			choices = append(choices, []syntax.WordPart{&syntax.Lit{Value: strconv.Itoa(n)}})
		}
		return choices, true
	}
	for _, elem := range brace.Elems {
		more, ok := multiply(elem.Parts)
		choices = append(choices, more...)
		if !ok || len(choices) > maxBraces {
			return nil, false
		}
	}
	return choices, true
}

// plainInt reads a small number that has no sign and no padding.
func plainInt(s string) (int, bool) {
	n, err := strconv.Atoi(s)
	return n, err == nil && n >= 0 && n < 1<<30 && strconv.Itoa(n) == s
}

func isNumberRange(s string) bool {
	return strings.HasPrefix(s, "{") && strings.Trim(s, "{}.0123456789") == ""
}

// decodeEscapes gives the value of $'s'. Rare escapes are left unknown.
func decodeEscapes(s string) value {
	var out []byte
	for s != "" {
		if s[0] != '\\' {
			out, s = append(out, s[0]), s[1:]
			continue
		}
		if len(s) > 1 && (s[1] == '"' || s[1] == '\'') {
			out, s = append(out, s[1]), s[2:]
			continue
		}
		r, multibyte, rest, err := strconv.UnquoteChar(s, 0)
		if err != nil || r == 0 || multibyte && r > 127 {
			return value{}
		}
		out, s = append(out, byte(r)), rest
	}
	return known(string(out))
}
