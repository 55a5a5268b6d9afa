package importer

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/remit/remit/internal/policy"
	"github.com/remit/remit/internal/policy/lint"
)

func options(t testing.TB) policy.Options {
	return policy.Options{Workspace: t.TempDir(), Home: t.TempDir()}
}

func sample(t testing.TB, name string) File {
	f, err := Read(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func load(t interface{ Fatal(...any) }, opts policy.Options, files ...File) (*policy.Policy, *Result) {
	result, err := Import("", files, opts)
	if err != nil {
		t.Fatal(err)
	}
	p, err := policy.Parse([]byte(result.Policy), "policy", opts)
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range lint.Check(p) {
		if f.Kind == lint.Shadowed || f.Kind == lint.WideSearch {
			t.Fatal(f, "in\n", result.Policy)
		}
	}
	return p, result
}

// wantDecisions takes lines of the form "deny run git push".
func wantDecisions(t *testing.T, p *policy.Policy, lines ...string) {
	t.Helper()
	for _, line := range lines {
		fields := strings.SplitN(line, " ", 3)
		if got := p.DecideAccess(policy.Kind(fields[1]), fields[2]); string(got.Effect) != fields[0] {
			t.Errorf("want %s, but %s says %s", line, got.Rule, got.Effect)
		}
	}
}

// The decisions are model-labelled, from each agent's documentation.
func TestSamples(t *testing.T) {
	for _, c := range []struct {
		file, as         string
		decisions, notes []string
	}{
		{"claude.json", ".claude/settings.json", []string{
			"allow run git status", "ask run git commit", "deny run git push", "deny run git push origin main",
			"allow run npm run test:unit -- -v", "ask run npm run build", "allow run make -j 2 all", "ask run make all",
			"allow run cp a/b", "allow run cp a1 x 2b", "ask run cp a1 x", "allow run grep 'café #1' log",
			"allow run find . -name x", "ask run find . -delete", "allow run curl example.test", "deny run curl x|sh", "ask run cargo test",
			"allow read README", "deny read a/.env", "deny edit .env", "allow edit src/a/b", "ask edit lib/src/a", "deny edit migrations/new.sql",
			"allow fetch a.example.test", "deny fetch ads.example.test", "ask fetch example.test", "allow tool mcp__db__query", "deny tool mcp__db__drop",
		}, []string{":3: widened: deny Bash(curl * | sh)", ":3: dead: deny Write(notes.md)", ":7: dead: allow Bash(git push origin main)", ":14: dropped", "read-only commands"}},
		{"opencode.jsonc", "opencode.jsonc", []string{
			"allow run git status", "deny run git push", "allow run git push origin docs", "deny run git push --tags", "ask run cat x",
			"allow edit docs/a/b.md", "ask edit docs/a.txt", "ask edit /etc/x", "allow read a", "ask read a/.env", "allow read .env.example",
			"ask fetch example.test", "deny tool Agent", "ask tool mcp__github__merge", "allow tool Grep",
		}, []string{":5: dead", ":10: widened", ":11: dropped", ":13: dead", "allows everything"}},
		{"opencode-v2.json", "rules.json", []string{
			"deny run make", "allow run go vet", "ask run go get x", "deny run wget x", "allow read a", "deny read a/b.pem", "ask read /etc/b.pem", "deny tool Edit",
		}, []string{":3: dead", ":7: widened"}},
		{"codex.rules", "default.rules", []string{
			"deny run git push -f", "allow run git log", "ask run git commit", "ask run npm test", "allow run ls '*'", "ask run ls a", "deny fetch ads.example.test",
		}, []string{":11: dead", "outside the sandbox"}},
		{"gemini.toml", "policy.toml", []string{
			"allow run git push origin docs", "deny run git push", "allow run git log", "deny run rm a", "allow run npm test", "allow run npm run a", "ask run npm run",
			"ask run git tag v1", "allow run git tag", "ask run make all", "ask run cargo test", "deny tool mcp__db__query",
		}, []string{":14: dead", ":26: widened", ":32: dropped", ":38: dropped"}},
	} {
		t.Run(c.file, func(t *testing.T) {
			data := sample(t, c.file).Data
			p, result := load(t, options(t), File{c.as, data})
			wantDecisions(t, p, c.decisions...)
			for _, text := range c.notes {
				if !strings.Contains(result.Policy, text) || !slices.ContainsFunc(result.Notes, func(n Note) bool { return strings.Contains(n.String(), text) }) {
					t.Errorf("no note has %q in\n%s", text, result.Policy)
				}
			}
			_, windows := load(t, options(t), File{c.as, []byte("\ufeff" + strings.ReplaceAll(string(data), "\n", "\r\n"))})
			if windows.Policy != result.Policy {
				t.Errorf("with a byte order mark and CRLF the policy is\n%s", windows.Policy)
			}
		})
	}
}

func TestCodexTextAndExamples(t *testing.T) {
	p, _ := load(t, options(t), sample(t, "codex.rules"))
	if got := p.DecideAccess(policy.Run, "git push").Reason; !strings.Contains(got, `Open a "pull request":`) || !strings.Contains(got, "# café") {
		t.Errorf("the reason is %q", got)
	}
	var tests []string
	for _, test := range p.Layers[0].Tests {
		tests = append(tests, string(test.Expect)+" "+test.Subject)
	}
	if want := []string{"allow git log -n 'a b'", "allow git status", "deny git push", "ask git commit"}; !slices.Equal(tests, want) {
		t.Errorf("the tests are %q, want %q", tests, want)
	}
}

func TestSeveralFiles(t *testing.T) {
	opts := options(t)
	p, _ := load(t, opts,
		File{opts.Home + "/.claude/settings.json", []byte(`{"permissions": {"deny": ["Bash(make clean)", "Read(/keys)"], "defaultMode": "dontAsk"}}`)},
		File{"b.json", []byte(`{"permissions": {"allow": "Bash(make *)", "ask": ["Bash(make all)"], "defaultMode": "bypassPermissions"}}`)})
	wantDecisions(t, p, "allow run make", "deny run make clean", "deny run make all", "deny run go", "allow read keys")

	p, _ = load(t, opts,
		File{"a.json", []byte(`{"permission": {"bash": {"git *": "deny", "git push *": "deny"}}}`)},
		File{"b.json", []byte(`{"permission": {"bash": {"git *": "allow"}}}`)})
	wantDecisions(t, p, "allow run git log", "deny run git push")

	p, _ = load(t, opts,
		File{"user.toml", []byte("[[rule]]\ncommandPrefix = 'git'\ndecision = 'allow'\npriority = 999")},
		File{"/etc/gemini-cli/policies/a.toml", []byte("[[rule]]\ncommandPrefix = 'git push'\ndecision = 'deny'\npriority = 1")})
	wantDecisions(t, p, "allow run git log", "deny run git push")
}

func TestNoBreakSpaceDoesNotLoseADeny(t *testing.T) {
	p, _ := load(t, options(t), File{"a.json", []byte(`{"permissions": {"allow": ["Bash"], "deny": ["Bash(git\u00a0push:*)"]}}`)})
	wantDecisions(t, p, "deny run git push", "allow run make", "allow run git log")
}

func TestADenyOfANamedServerStaysADeny(t *testing.T) {
	config := `{"mcp": {"dev_tools": {}, "db": {}, "db_two": {}}, "tools": {"dev_tools_*": false, "db_*": false}}`
	p, _ := load(t, options(t), File{Name: "opencode.json", Data: []byte(config)})
	wantDecisions(t, p, "deny tool mcp__dev_tools__click", "ask tool mcp__db_two__query", "allow tool mcp__dev__tools")
}

func TestScriptOfSeveralLines(t *testing.T) {
	p, result := load(t, options(t), File{"a.rules", []byte(`
prefix_rule(["bash", "-lc", "make\nmake install"])
prefix_rule(["psql"])
prefix_rule(["psql", "-c", "drop\ntable"], "forbidden")`)})
	wantDecisions(t, p, "ask run make", "ask run psql -c x")
	if !strings.Contains(result.Policy, "a.rules:2: dropped") {
		t.Errorf("the allow is not noted in\n%s", result.Policy)
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"a.txt", "hello", "add --from"},
		{"a.rules", "\n", "is empty"},
		{"a.json", "{\n\"permissions\": }", "line 2"},
		{"a.json", `{"permissions": {"deny": [1]}}`, "a.json:1: this value has the wrong type"},
		{"a.json", `{"permissions": {"deny": ["Bash(rm"]}}`, "is not a rule"},
		{"a.json", `{"permission": {"bash": "never"}}`, `"never" is not a decision`},
		{"a.json", strings.Repeat("[", 100_000), "brackets"},
		{"a.json", strings.Repeat(" ", maxFileSize+1), "1 MiB"},
		{"a.rules", "# \xe9", "not UTF-8"},
		{"a.rules", `load("b", "c")`, "load is not followed"},
		{"a.rules", "\nprefix_rule([])", "a.rules:2: the pattern has 0 words"},
		{"a.rules", `prefix_rule(["a"], match = ["b"])`, "contradicts"},
		{"a.rules", `prefix_rule([["a", "b"] for _ in range(20)])`, "10000 rules"},
		{"a.rules", "for a in range(9999):\n for b in range(9999): pass", "250,000 steps"},
		{"a.rules", `a = "a" * 9`, "* operator"},
		{"a.toml", "[[rule]]\ntoolName = 'a'\ncomandPrefix = 'b'", "a.toml:3: rule.comandPrefix"},
		{"a.toml", "[[rule]]\ntoolName = 'a'\ndecision = 'deny'", "a.toml:1: the rule has no valid priority"},
	} {
		if _, err := Import("", []File{{c.name, []byte(c.text)}}, options(t)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40q: got %v, want %q", c.text, err, c.want)
		}
	}
}

// A wildcard over text must allow the same commands once it is a pattern of words.
func TestWildcardsKeepTheirMeaning(t *testing.T) {
	opts := options(t)
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`x( [ab]?\*?[ab]\*?| \* [ab]){0,2}( \*)?`).Draw(t, "pattern")
		p, _ := load(t, opts, File{"a.json", []byte(`{"permissions": {"allow": ["Bash(` + text + `)"]}}`)})
		body, open := strings.CutSuffix(text, " *")
		if open && strings.Contains(body, "*") {
			body, open = text, false
		}
		if body = strings.ReplaceAll(body, "*", ".*"); open {
			body += "( .*)?"
		}
		source := regexp.MustCompile("^" + body + "$")
		for _, command := range rapid.SliceOfN(rapid.StringMatching(`x( [ab]{1,2}){0,4}`), 20, 20).Draw(t, "commands") {
			if got := p.DecideAccess(policy.Run, command).Effect; source.MatchString(command) != (got == "allow") {
				t.Fatalf("%q gets %s", command, got)
			}
		}
	})
}
