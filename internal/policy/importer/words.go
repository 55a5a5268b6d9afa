package importer

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A translation is a source's pattern in remit's terms.
type translation struct {
	patterns []string
	// inexact says why the patterns match more than the source's. It is empty if they do not.
	inexact string
	// scripts are patterns over text that are exact where the patterns are not. Only an ask or deny can use them.
	scripts []string
	// corrected says why the source's pattern could never match, if the translation is of what it was meant to be.
	corrected string
}

// star stands for a wildcard that matches any text. No file holds this byte,
// which is not UTF-8, so a * beside it is literal.
const star = "\xff"

// maxSpellings limits the patterns that one wildcard pattern becomes.
const maxSpellings = 16

// commandPatterns translates a pattern over a command's text.
func commandPatterns(text string) translation {
	hidden := strings.IndexFunc(text, isHidden)
	if hidden >= 0 {
		_, size := utf8.DecodeRuneInString(text[hidden:])
		gap := ""
		if strings.TrimSpace(text[hidden:hidden+size]) == "" {
			gap = " "
		}
		t := commandPatterns(text[:hidden] + gap + text[hidden+size:])
		t.corrected = fmt.Sprintf("it holds the character %+q, which is probably a mistake", text[hidden:hidden+size])
		return t
	}
	words, inexact := splitWords(text)
	if inexact != "" || len(words) == 0 {
		words = append(words, star)
	}
	for isAssignment(words[0]) {
		words, inexact = append(words[1:], star), "a remit rule does not match variable assignments"
	}
	if inexact != "" {
		words = slices.CompactFunc(words, func(a, b string) bool { return a == star && b == star })
	}
	for i, word := range words {
		words[i] = quoteWord(word)
	}
	t := spread(words, " ", "*", "**")
	if inexact != "" {
		t.inexact = inexact
	}
	t.scripts = scriptPatterns(text)
	return t
}

// scriptPatterns spells a pattern over a command's text for a script rule.
func scriptPatterns(text string) []string {
	spell := strings.NewReplacer(`\*`, `\*`, "*", `\*`, star, "*").Replace
	text = strings.Join(strings.Fields(text), " ")
	if text == "" {
		return nil
	}
	if bare, ok := strings.CutSuffix(text, " "+star); ok {
		return []string{spell(bare), spell(text)}
	}
	return []string{spell(text)}
}

// isHidden finds what looks like a space or like nothing, but is part of a word.
func isHidden(c rune) bool { return c != '\t' && c != '\n' && !unicode.IsPrint(c) }

// spread rewrites parts, whose stars match across separators, as patterns whose
// stars do not. In those, many matches any number of parts, and one exactly one.
func spread(parts []string, separator, many, one string) translation {
	patterns := []string{""}
	gap := separator + many + separator
	for i, part := range parts {
		for strings.Contains(part, star+star) {
			part = strings.ReplaceAll(part, star+star, star)
		}
		var spellings []string
		switch {
		case part == star && i == len(parts)-1:
			spellings = []string{many}
		case part == star:
			spellings = []string{one + separator + many}
		default:
			spellings = spell(part, gap)
		}
		if spellings == nil || len(patterns)*len(spellings) > maxSpellings {
			return translation{patterns: tidy(join(patterns, []string{many}), separator, many), inexact: "it has too many wildcards inside words"}
		}
		patterns = join(patterns, spellings)
		if i < len(parts)-1 {
			patterns = join(patterns, []string{separator})
		}
	}
	return translation{patterns: tidy(patterns, separator, many)}
}

// spell lets each star of part stay within it or cross a gap. It returns nil past the limit.
func spell(part, gap string) []string {
	pieces := strings.Split(part, star)
	spellings := pieces[:1]
	for i := 1; i < len(pieces); i++ {
		ways := []string{"*" + pieces[i], "*" + gap + "*" + pieces[i]}
		switch {
		case i == 1 && pieces[0] == "":
			ways = []string{gap[1:] + "*" + pieces[i]}
		case pieces[i] == "":
			ways = []string{"*" + gap[:len(gap)-1]}
		}
		spellings = join(spellings, ways)
		if len(spellings) > maxSpellings {
			return nil
		}
	}
	return spellings
}

// join returns each head followed by each tail.
func join(heads, tails []string) []string {
	var all []string
	for _, head := range heads {
		for _, tail := range tails {
			all = append(all, head+tail)
		}
	}
	return all
}

// tidy removes the second of two final wildcards.
func tidy(patterns []string, separator, many string) []string {
	tail := separator + many
	for i := range patterns {
		for strings.HasSuffix(patterns[i], tail+tail) {
			patterns[i] = strings.TrimSuffix(patterns[i], tail)
		}
	}
	return patterns
}

// splitWords splits text as a shell does. It stops at what is more than words, and says why.
func splitWords(text string) (words []string, stopped string) {
	var word []byte
	var quote byte
	var started bool
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch {
		case quote != 0 && c == quote:
			quote = 0
		case c == '\\' && quote != '\'' && i+1 < len(text) && (quote == 0 || strings.IndexByte("\"\\$`", text[i+1]) >= 0):
			i++
			word, started = append(word, text[i]), true
		case quote != '\'' && (c == '$' || c == '`'):
			return words, "it matches the text of an expansion, and a remit rule matches words"
		case quote != 0:
			word = append(word, c)
		case c == '"' || c == '\'':
			quote, started = c, true
		case strings.IndexByte("|&;<>()\n", c) >= 0:
			if started && strings.Trim(string(word), "0123456789") != "" {
				words = append(words, string(word))
			}
			return words, "it holds a shell operator, and a remit rule matches one command's words"
		case c != ' ' && c != '\t':
			word, started = append(word, c), true
		case started:
			words = append(words, string(word))
			word, started = nil, false
		}
	}
	if quote != 0 {
		return words, "it has a quote that is not closed"
	}
	if started {
		words = append(words, string(word))
	}
	return words, ""
}

func isAssignment(word string) bool {
	name, _, found := strings.Cut(word, "=")
	return found && name != "" && !strings.ContainsFunc(name, func(c rune) bool { return c != '_' && !unicode.IsLetter(c) && !unicode.IsDigit(c) })
}

// quoteWord spells word for a run pattern, and leaves its stars outside any quotes.
func quoteWord(word string) string {
	if word == "" {
		return `""`
	}
	pieces := strings.Split(word, star)
	for i, piece := range pieces {
		pieces[i] = escape(piece, `\*"`)
		if strings.ContainsAny(piece, `'|&;<>()`) || strings.ContainsFunc(piece, unicode.IsSpace) {
			pieces[i] = `"` + pieces[i] + `"`
		}
	}
	return strings.Join(pieces, star)
}

// escape puts a backslash before each of the special bytes.
func escape(text, special string) string {
	var b strings.Builder
	for i := range len(text) {
		if strings.IndexByte(special, text[i]) >= 0 {
			b.WriteByte('\\')
		}
		b.WriteByte(text[i])
	}
	return b.String()
}
