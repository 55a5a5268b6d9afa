package policy

import (
	"testing"

	"github.com/remit/remit/internal/action"
	"github.com/remit/remit/internal/record"
)

const sampleRules = `default: ask
rules:
  - {run: "git *", decision: allow}
  - {id: no-push, run: "git push *", decision: Deny, reason: people push}
  - {run: "git push --dry-run", decision: allow}
`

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
		{"a * c", []string{"a", "b", "b", "c"}, false},
		{"ab*ba", []string{"aba"}, false},
		{"a*b*c", []string{"acbc"}, true},
		{`say "é b" ''`, []string{"say", "é b", ""}, true},
		{`rm \*`, []string{"rm", "*"}, true},
		{`rm \*`, []string{"rm", "x"}, false},
		{"*", []string{"x", "y"}, true},
	} {
		p, err := parsePattern(c.pattern)
		if err != nil || p.matches(c.argv) != c.want {
			t.Errorf("%s on %q: want %v (%v)", c.pattern, c.argv, c.want, err)
		}
	}
}

func TestScripts(t *testing.T) {
	p := mustLoad(t, writeLayers(t, "", sampleRules))
	for effect, scripts := range map[record.Effect][]string{
		record.Allow: {"git status # look", "git push --dry-run", "git show HEAD~1", `git add '*' \*`},
		record.Deny:  {"git push", "/usr/bin/git push x", `g\it "pu"'sh'`, "git pu\\\nsh", "git \"pu\\\nsh\"", "git push;"},
		record.Ask: {
			"ls", "./git status", "git status; git push", "git $x", `git "$x"`, "git pus?", "git {push,x}", "git $'push'",
			"git log >x", "PATH=. git log", "git log &", "git '", "git ~",
			"git log # x \\\ngit push", "git log ''#;git push", "git log \\\\\ngit push", "git log\r#;git push",
		},
	} {
		for _, script := range scripts {
			if got := p.Decide(action.FromScript(script)); got.Effect != effect {
				t.Errorf("%q: got %+v, want %s", script, got, effect)
			}
		}
	}
}

func TestDecisionNamesItsRule(t *testing.T) {
	got := mustLoad(t, writeLayers(t, "", sampleRules)).Decide(action.Action{Argv: []string{"git", "push"}})
	if want := (record.Decision{Effect: record.Deny, Rule: "no-push", Source: "p.yaml:4", Reason: "people push"}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestLayers(t *testing.T) {
	const allow, deny = "rules: {run: ls, decision: allow}", "rules: {run: ls, decision: deny}"
	for _, c := range []struct{ user, file, script, want string }{
		{"", "", "ls", "allow default built-in"},
		{"", "default: allow", "ls", "allow default p.yaml:1"},
		{"default: deny", "default: ask", "ls", "deny default user.yaml:1"},
		{"default: deny", allow, "ls", "allow ls p.yaml:1"},
		{deny, allow, "ls", "deny ls user.yaml:1"},
		{allow, deny, "ls", "deny ls p.yaml:1"},
		{"", allow, "a | b", "allow default built-in"},
		{deny, "", "a | b", "ask ls user.yaml:1"},
		{deny, "default: deny", "a | b", "deny default p.yaml:1"},
	} {
		d := mustLoad(t, writeLayers(t, c.user, c.file)).Decide(action.FromScript(c.script))
		if got := string(d.Effect) + " " + d.Rule + " " + d.Source; got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
