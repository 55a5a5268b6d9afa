package importer

import (
	"cmp"
	"regexp/syntax"
	"slices"
	"strings"
)

// regexPatterns translates Gemini's commandRegex, which is anchored only at its
// start, and only up to its first bare |.
func regexPatterns(expression string) translation {
	const anchor, why = "\x00", "the regular expression is more than words, alternatives and .*"
	tree, err := syntax.Parse(anchor+expression, syntax.Perl)
	if err != nil {
		return translation{patterns: []string{"*"}, inexact: why}
	}
	texts, whole := expand(tree)
	var t translation
	if !whole {
		t.inexact = why
	}
	for _, text := range texts {
		text, anchored := strings.CutPrefix(text, anchor)
		if !anchored {
			text = star + text
		}
		text = strings.TrimSuffix(text, star)
		one := commandPatterns(text + star)
		if strings.HasSuffix(text, " ") {
			// A word must follow the space, so the final * becomes "** *".
			one.patterns = join(one.patterns, []string{"* *"})
		}
		t.patterns, t.inexact = append(t.patterns, one.patterns...), cmp.Or(t.inexact, one.inexact)
		if whole {
			t.scripts = append(t.scripts, one.scripts...)
		}
	}
	return t
}

// expand lists the texts that re matches. Unless whole, they are only how its matches start.
func expand(re *syntax.Regexp) (texts []string, whole bool) {
	switch {
	case re.Op == syntax.OpEmptyMatch:
		return []string{""}, true
	case re.Op == syntax.OpLiteral:
		// Gemini matches JSON, in which these are spelled otherwise.
		text := string(re.Rune)
		end := strings.IndexAny(text+`"`, `"\`)
		if re.Flags&syntax.FoldCase == 0 {
			return []string{text[:end]}, end == len(text)
		}
	case isSpace(re), re.Op == syntax.OpPlus && isSpace(re.Sub[0]):
		return []string{" "}, true
	case re.Op == syntax.OpStar && re.Sub[0].Op == syntax.OpAnyCharNotNL:
		return []string{star}, true
	case re.Op == syntax.OpCapture:
		return expand(re.Sub[0])
	case re.Op == syntax.OpAlternate:
		return expandAlternatives(re.Sub)
	case re.Op == syntax.OpConcat:
		return expandSequence(re.Sub)
	}
	return []string{""}, false
}

func expandAlternatives(alternatives []*syntax.Regexp) (texts []string, whole bool) {
	whole = true
	for _, re := range alternatives {
		more, ok := expand(re)
		texts, whole = append(texts, more...), whole && ok
	}
	if len(texts) > maxSpellings {
		return []string{""}, false
	}
	return texts, whole
}

func expandSequence(sequence []*syntax.Regexp) (texts []string, whole bool) {
	texts = []string{""}
	for _, re := range sequence {
		tails, ok := expand(re)
		if len(texts)*len(tails) > maxSpellings {
			return texts, false
		}
		texts = join(texts, tails)
		if !ok {
			return texts, false
		}
	}
	return texts, true
}

// isSpace reports whether re is \s.
func isSpace(re *syntax.Regexp) bool {
	return re.Op == syntax.OpCharClass && slices.Equal(re.Rune, []rune("\t\n\f\r  "))
}
