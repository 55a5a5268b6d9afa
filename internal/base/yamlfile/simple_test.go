package yamlfile

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

var simpleFiles = []string{
	"version: 1\nrules: # the last wins\n\n  - {run: \"npm test *\", decision: allow}\n  - run: git push * # why\n    needs: {hosts: ['*.a.test', 127.0.0.1:80,]}\n",
	"# é\r\n---\r\na:\r\n- é: [é, \"é\", b]\r\n  c: ~\r\n- - null\r\n  - 1.5\r\nd:\r\n  e#f: it's [so], no?",
	"{\n  \"a\":[true, {\"b\": \"\\\\* \\\"c\\\"\"}],\n  \"d\": {}\n}",
	"<<: {a: 2030-01-31T17:00:00Z}\nb:\n  'c\\'\n",
	strings.Repeat("[", MaxDepth) + "a" + strings.Repeat("]", MaxDepth),
}

// dump writes all that this package reads of a tree.
func dump(n *yaml.Node) string {
	text := fmt.Sprintf("(%d:%d %d %d %s &%s %q", n.Line, n.Column, n.Kind, n.Style, n.Tag, n.Anchor, n.Value)
	for _, child := range n.Content {
		text += dump(child)
	}
	return text + ")"
}

func agreesWithLibrary(t *testing.T, text string) (isSimple bool) {
	t.Helper()
	got := parseSimple(text)
	if got == nil {
		return false
	}
	want, err := parseAny([]byte(text), "f.yaml")
	if err != nil {
		t.Fatalf("%q is read, but the library says %v", text, err)
	}
	if dump(got) != dump(want.raw) {
		t.Fatalf("%q:\n got %s\nwant %s", text, dump(got), dump(want.raw))
	}
	return true
}

func TestEverydayFilesAreSimple(t *testing.T) {
	for _, text := range simpleFiles {
		if !agreesWithLibrary(t, text) {
			t.Errorf("%q is left to the library", text)
		}
	}
}

// TestSlipsReadAlike makes the small changes that most often change what YAML means.
func TestSlipsReadAlike(t *testing.T) {
	slips := strings.Split("| |  |\n|\n |\n  |\r\n|- |-|:|: |,|#| #|?|[|]|{|}|'|\"|\\|a|é|a: |---|...|&|*|!|%|~|<<", "|")
	random, simple := rand.New(rand.NewPCG(1, 2)), 0
	const rounds = 5000
	for range rounds {
		text := simpleFiles[random.IntN(len(simpleFiles)-1)]
		for range 1 + random.IntN(3) {
			at := random.IntN(len(text))
			text = text[:at] + slips[random.IntN(len(slips))] + text[min(at+random.IntN(3), len(text)):]
		}
		if agreesWithLibrary(t, text) {
			simple++
		}
	}
	if simple < rounds/10 {
		t.Errorf("only %d of %d files were compared", simple, rounds)
	}
}

func FuzzSimple(f *testing.F) {
	for _, text := range simpleFiles {
		f.Add(text)
	}
	f.Add("[" + simpleFiles[len(simpleFiles)-1] + "]")
	f.Add(strings.Repeat("k", 1025) + ": v")
	f.Fuzz(func(t *testing.T, text string) { agreesWithLibrary(t, text) })
}
