package policy

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/remit/remit/internal/policy/shell"
)

func TestPatterns(t *testing.T) {
	for _, c := range []struct {
		pattern string
		argv    []string
		want    bool
	}{
		{"npm test *", []string{"npm", "test"}, true},
		{"npm test *", []string{"npm", "test", "a", "b"}, true},
		{"npm test *", []string{"npm", "tests"}, false},
		{"npm test *", []string{"npm test"}, false},
		{"npm\u00a0test", []string{"npm", "test"}, true},
		{"npm test", []string{"npm", "test", "a"}, false},
		{"npm run test:*", []string{"npm", "run", "test:a/b"}, true},
		{"npm run test:*", []string{"npm", "run", "test:a", "b"}, false},
		{"a * c", []string{"a", "b", "c"}, true},
		{"a * c", []string{"a", "b", "b", "c"}, true},
		{"a * c", []string{"a", "c"}, true},
		{"a * c", []string{"a", "c", "b"}, false},
		{strings.Repeat("* a ", 200) + "b", slices.Repeat([]string{"a"}, 2000), false},
		{"ab*ba", []string{"aba"}, false},
		{"a*b*c", []string{"acbc"}, true},
		{`say "é b" ''`, []string{"say", "é b", ""}, true},
		{`rm \*`, []string{"rm", "*"}, true},
		{`rm \*`, []string{"rm", "x"}, false},
		{"*", []string{"x", "y"}, true},
	} {
		p, err := parsePattern(c.pattern)
		var argv []shell.Word
		for _, arg := range c.argv {
			argv = append(argv, shell.Word{Text: arg})
		}
		if err != nil || p.matches(argv) != c.want || p.mayMatch(argv) != c.want {
			t.Errorf("%s on %q: want %v (%v)", c.pattern, c.argv, c.want, err)
		}
	}
}

func TestUnknownWordsBoundWhatTheyBecome(t *testing.T) {
	seed(t)
	word := rapid.SampledFrom([]string{"a", "b", "ab", "ba"})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "*", "a*", "*a"}), 1, 4).Draw(t, "pattern"), " ")
		p, err := parsePattern(text)
		if err != nil {
			t.Fatal(err)
		}
		var actual, known []shell.Word
		for _, arg := range rapid.SliceOfN(word, 1, 4).Draw(t, "argv") {
			actual = append(actual, shell.Word{Text: arg})
			switch rapid.IntRange(0, 4).Draw(t, "blur") {
			case 0:
				known = append(known, shell.Word{Text: arg[:1], Open: true})
			case 1:
				known = append(known, shell.Word{Open: true, Many: true})
			case 2:
				known = append(known, shell.Word{Open: true, Many: true}, shell.Word{Text: arg})
			default:
				known = append(known, shell.Word{Text: arg})
			}
		}
		if does := p.matches(actual); p.matches(known) && !does || does && !p.mayMatch(known) {
			t.Fatalf("%q on %v, known as %v", text, actual, known)
		}
	})
}

func TestCovers(t *testing.T) {
	for _, c := range []struct {
		kind         Kind
		wide, narrow string
	}{
		{Run, "git *", "git push *"}, {Run, "git * -f *", "git push -f"}, {Run, "npm t*", "npm test*"}, {Run, "a *", "a"},
		{Edit, "src", "src/**/*.go"}, {Edit, "**/*.pem", "a/b.pem"}, {Read, "**", "*.md"},
		{Fetch, "*.example.test", "a.example.test:443"}, {Tool, "mcp__*", "mcp__docs__*"},
	} {
		rules := mustParse(t, "/w", fmt.Sprintf("rules: {%s: [%q, %q], decision: ask}", c.kind, c.wide, c.narrow)).Layers[0].Rules
		wide, narrow := rules[0], rules[1]
		if !wide.Covers(narrow) || narrow.Covers(wide) {
			t.Errorf("want %q to cover %q, and not the reverse", c.wide, c.narrow)
		}
	}
}
