package userfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/remit/remit/internal/policy"
)

const (
	rule  = `{run: "npm ci", decision: allow}`
	added = `{id: grant-a, run: "npm ci", decision: allow}`
	own   = `{run: ls, decision: ask}`
)

// layouts pairs a file with what Add makes of it. OWN and NEW stand for rules.
var layouts = [][2]string{
	{"", "rules: # added by remit\n  - NEW\n"},
	{"# mine", "# mine\nrules: # added by remit\n  - NEW"},
	{"---\n  default: ask\n...\n", "---\n  default: ask\n  rules: # added by remit\n    - NEW\n...\n"},
	{"rules: # none\ndefault: ask\n", "rules: # none\n  - NEW\ndefault: ask\n"},
	{"rules: null\n", "rules: # was: null\n  - NEW\n"},
	{"rules: [] # none\n", "rules: [NEW] # none\n"},
	{"rules:\n- OWN # why\n\n# next\ndefault: ask\n", "rules:\n- OWN # why\n- NEW\n\n# next\ndefault: ask\n"},
	{"rules: &r\n     -\n       run: é\n       decision: ask", "rules: &r\n     -\n       run: é\n       decision: ask\n     - NEW"},
	{"rules:\n - run: x\n   decision: ask\n   reason: |\n    a\n    # b\n", "rules:\n - run: x\n   decision: ask\n   reason: |\n    a\n    # b\n - NEW\n"},
	{"rules: [{run: 'é'']''', decision: ask, reason: it's so}]\n", "rules: [{run: 'é'']''', decision: ask, reason: it's so}, NEW]\n"},
	{"rules: [\n  OWN, # ]\n]\n", "rules: [\n  OWN, # ]\n  NEW,\n]\n"},
	{"rules: [\n  OWN # why\n]\n", "rules: [\n  OWN # why\n  , NEW\n]\n"},
	{"rules: [\n  OWN\n]\n", "rules: [\n  OWN,\n  NEW\n]\n"},
	{"rules: [OWN,]\n", "rules: [OWN, NEW,]\n"},
	{"rules: OWN\n", "rules: [\tOWN, NEW\t]\n"},
	{"rules:\n  run: x\n  decision: ask\n", "rules:\n- # added by remit\n  run: x\n  decision: ask\n- NEW\n"},
	{"{default: ask,}", "{default: ask, \"rules\":\t[NEW],}"},
	{"{}", "{\"rules\":\t[JSON]}"},
	{"{\n  \"default\": \"ask\"\n}\n", "{\n  \"default\": \"ask\", \"rules\":\t[JSON]\n}\n"},
	{`{"rules": null}`, "{\"rules\": [JSON\t]}"},
	{`{"sandbox":{"read":"\/a\/\ud83d\ude00"},"rules":[]}`, `{"sandbox":{"read":"\/a\/\ud83d\ude00"},"rules":[JSON]}`},
	{"{\"rules\": [\n\t{\n\t\t\"run\": \"x\", \"decision\": \"ask\"\n\t}\n]}", "{\"rules\": [\n\t{\n\t\t\"run\": \"x\", \"decision\": \"ask\"\n\t},\n\tJSON\n]}"},
}

func spell(text string) string {
	return strings.NewReplacer("OWN", own, "NEW", added, "JSON", `{"id": "grant-a", "run": "npm ci", "decision": "allow"}`).Replace(text)
}

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fileWith(t rapid.TB, dir, text string) File {
	f := File{Path: filepath.Join(dir, "policy.yaml"), Options: policy.Options{Workspace: dir}}
	must(t, os.WriteFile(f.Path, []byte(text), 0o640))
	return f
}

func content(t rapid.TB, f File) string {
	data, err := os.ReadFile(f.Path)
	must(t, err)
	return string(data)
}

func grants(t rapid.TB, f File) (ids []string) {
	p, err := policy.Parse([]byte(content(t, f)), "p", f.Options)
	must(t, err)
	for _, r := range p.Layers[0].Rules {
		if id, ok := strings.CutPrefix(r.ID, policy.GrantPrefix); ok {
			ids = append(ids, id)
		}
	}
	return ids
}

func TestLayouts(t *testing.T) {
	for _, layout := range layouts {
		t.Run(layout[0], func(t *testing.T) {
			f := fileWith(t, t.TempDir(), spell(layout[0]))
			must(t, f.Add("a", []string{rule}, time.Time{}))
			if got := content(t, f); got != spell(layout[1]) {
				t.Errorf("after Add: %q", got)
			}
			must(t, f.Remove("a"))
			if got := content(t, f); got != spell(layout[0]) {
				t.Errorf("after Remove: %q", got)
			}
		})
	}
}

func TestGrantsComeAndGoInAnyOrder(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		text := spell(rapid.SampledFrom(layouts).Draw(t, "layout")[0])
		wasJSON := json.Valid([]byte(text))
		text = strings.ReplaceAll(text, "\n", rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "break"))
		mark := rapid.SampledFrom([]string{"", "\ufeff"}).Draw(t, "mark")
		f := fileWith(t, dir, mark+text)
		ids := []string{"a", "ab", "c"}
		var want []string
		for _, id := range ids {
			words := rapid.StringMatching(`x[a-zé\]\[{},:#]{0,6}`).Draw(t, "pattern")
			rules := slices.Repeat([]string{fmt.Sprintf("{run: %q, decision: allow}", words)}, rapid.IntRange(1, 2).Draw(t, "count"))
			must(t, f.Add(id, rules, time.Now().Add(time.Hour)))
			want = append(want, slices.Repeat([]string{id}, len(rules))...)
		}
		for _, id := range rapid.Permutation(ids).Draw(t, "order") {
			now := strings.TrimPrefix(content(t, f), mark)
			if !slices.Equal(grants(t, f), want) || json.Valid([]byte(now)) != wasJSON {
				t.Fatalf("want %q in %q", want, now)
			}
			must(t, f.Remove(id))
			want = slices.DeleteFunc(want, func(other string) bool { return other == id })
		}
		if got := content(t, f); got != mark+text {
			t.Fatalf("got %q, want %q", got, mark+text)
		}
	})
}

func TestRefusalChangesNothing(t *testing.T) {
	for _, c := range []struct{ text, rule, want string }{
		{"rules: [", rule, "policy.yaml"},
		{"colour: red\n", rule, "unknown key"},
		{"<<: {rules: [" + own + "]}\n", rule, "merge"},
		{"\xff\xfe#\x00", rule, "UTF-8"},
		{"", "{run: x}", "no decision"},
		{"", rule + ", " + rule, "one line"},
	} {
		f := fileWith(t, t.TempDir(), c.text)
		if err := f.Add("a", []string{c.rule}, time.Time{}); err == nil || !strings.Contains(err.Error(), c.want) || content(t, f) != c.text {
			t.Errorf("%q: got %v and %q", c.text, err, content(t, f))
		}
	}
}

func TestRemoveKeepsLaterEdits(t *testing.T) {
	f := fileWith(t, t.TempDir(), spell("rules: # added by remit\n  - id: grant-a\n    run: x\n    decision: allow\n  # mine\n  - OWN\n"))
	must(t, f.Remove("a"))
	if got := content(t, f); got != spell("rules: # added by remit\n  # mine\n  - OWN\n") {
		t.Errorf("got %q", got)
	}
}

func TestLinkAndModeStay(t *testing.T) {
	target := fileWith(t, t.TempDir(), "")
	must(t, os.Chmod(target.Path, 0o640))
	f := File{Path: filepath.Join(t.TempDir(), "link.yaml"), Options: target.Options}
	must(t, os.Symlink(target.Path, f.Path))
	must(t, f.Add("a", []string{rule}, time.Time{}))
	info, err := os.Stat(target.Path)
	must(t, err)
	if info.Mode() != 0o640 || len(grants(t, target)) != 1 {
		t.Errorf("got mode %v and %q", info.Mode(), content(t, target))
	}
	must(t, os.Chmod(target.Path, 0o440))
	if err := f.Remove("a"); err == nil || !strings.Contains(err.Error(), "read-only") {
		t.Errorf("got %v", err)
	}
}

func TestAbsentFileUnderARace(t *testing.T) {
	f := File{Path: filepath.Join(t.TempDir(), "remit", "policy.yaml"), Options: policy.Options{Workspace: t.TempDir()}}
	ids := strings.Fields("a b c d e f")
	var adding sync.WaitGroup
	for _, id := range ids {
		adding.Go(func() {
			if err := f.Add(id, []string{rule}, time.Time{}); err != nil {
				t.Error(err)
			}
		})
	}
	adding.Wait()
	if got := grants(t, f); len(got) != len(ids) {
		t.Errorf("got %q", got)
	}
	for _, id := range append(ids, "a") {
		must(t, f.Remove(id))
	}
	if _, err := os.Stat(f.Path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the file stays: %v", err)
	}
}
