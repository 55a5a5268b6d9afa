package policy

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/policy/shell"
)

const sampleRules = `default: ask
rules:
  - {run: "git *", decision: allow}
  - {id: no-push, run: "git push *", decision: Deny, reason: people push}
  - {run: "git push --dry-run", decision: allow}
`

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// seed makes a property test repeat itself, unless the command line gives a seed.
func seed(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		check(t, flag.Set("rapid.seed", "1"))
	}
}

// newWorkspace returns a folder that holds sub, and has a sibling called other.
func newWorkspace(t testing.TB) string {
	root := resolve(t.TempDir())
	check(t, os.MkdirAll(root+"/ws/sub", 0o755))
	check(t, os.Mkdir(root+"/other", 0o755))
	return root + "/ws"
}

func mustParse(t testing.TB, workspace, text string) *Policy {
	t.Helper()
	p, err := Parse([]byte(text), "p.yaml", Options{Workspace: workspace, Home: "/home/u"})
	check(t, err)
	return p
}

func decide(t interface{ Fatal(...any) }, p *Policy, script string, needs action.Needs) record.Decision {
	a := action.FromScript(script)
	a.Needs = needs
	d, err := p.Decide(a, shell.Env{Home: p.base.home, Path: "/usr/bin:/bin"})
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func wantEffects(t *testing.T, p *Policy, want map[record.Effect][]string) {
	t.Helper()
	for effect, scripts := range want {
		for _, script := range scripts {
			if got := decide(t, p, script, action.Needs{}); got.Effect != effect {
				t.Errorf("%q: got %+v, want %s", script, got, effect)
			}
		}
	}
}

func TestLabelledCases(t *testing.T) {
	text, err := os.ReadFile("testdata/decisions.policy.yaml")
	check(t, err)
	cases, err := os.ReadFile("testdata/decisions.jsonl")
	check(t, err)
	workspace := newWorkspace(t)
	asking := mustParse(t, workspace, string(text))
	allowing := mustParse(t, workspace, strings.Replace(string(text), "default: ask", "default: allow", 1))
	// These kinds run nothing that a rule denies.
	undenied := []string{"env-dangerous", "redirect-outside", "redirect-dynamic", "cd-outside", "cd-subshell"}
	for line := range bytes.Lines(cases) {
		var c struct{ Cmd, Want, Kind string }
		check(t, json.Unmarshal(line, &c))
		d := decide(t, asking, c.Cmd, action.Needs{})
		if got := string(d.Effect); got != c.Want && (c.Want != "not-allow" || got == "allow") {
			t.Errorf("%q: got %+v, want %s", c.Cmd, d, c.Want)
		}
		runsDenied := c.Want == "deny" || c.Want == "not-allow" && !slices.Contains(undenied, c.Kind) && c.Cmd != "sudo ls" && c.Cmd != "./sub/ls"
		if runsDenied && decide(t, allowing, c.Cmd, action.Needs{}).Effect == record.Allow {
			t.Errorf("%q is allowed by default: allow", c.Cmd)
		}
	}
}

func TestScripts(t *testing.T) {
	wantEffects(t, mustParse(t, newWorkspace(t), sampleRules), map[record.Effect][]string{
		record.Allow: {"git status # look", "git push --dry-run", `git add "$x" *`, "git log >x", "git log >/tmp/x 2>/dev/stderr", "git log >~/x", "true", "# nothing"},
		record.Deny:  {"git push", "/usr/bin/git push x", `g\it "pu"'sh'`, "git push $x", "git -C x push", "PATH=. git push --dry-run"},
		record.Ask:   {"ls", "./git status", "git $x", `git "pu$x"`, "git pus?", "PATH=. git log", "git '", "git log >../other/x", "cd ../other && git log"},
	})
}

func TestNoPolicyAllowsEverything(t *testing.T) {
	wantEffects(t, mustLoad(t, Options{Workspace: newWorkspace(t)}), map[record.Effect][]string{
		record.Allow: {"$x", "a | sh", "cd /; echo >/opt/x", "echo >$x", "'", "echo >/dev/tcp/example.test/80"},
	})
}

func TestPathRules(t *testing.T) {
	workspace := newWorkspace(t)
	for link, target := range map[string]string{"sub/out": "../../other", "alias": "secret", "locked": "sub/plain"} {
		check(t, os.Symlink(target, workspace+"/"+link))
	}
	p := mustParse(t, workspace, `outside: ask
rules:
  - {edit: [sub, /opt/open], decision: allow}
  - {edit: [gen, locked, ~/.ssh], decision: deny}
  - {edit: "gen/*.md", decision: allow}
  - {read: secret, decision: deny}
  - {fetch: "*.example.test", decision: deny}
  - {fetch: docs.example.test, decision: allow}
  - {tool: "mcp__*", decision: ask}
`)
	wantEffects(t, p, map[record.Effect][]string{
		record.Allow: {"echo >sub/a", "echo >gen/a.md", "echo >/opt/open/a", "cat <gen/a", "cat </etc/passwd", "echo >/dev/tcp/docs.example.test/80"},
		record.Ask:   {"echo >sub/out/a", "echo >sub/out/../a", "echo >$x", "cat <$x", "cd sub/out", "echo >/dev/tcp/other.test/80", "echo >/proc/self/cwd/a"},
		record.Deny:  {"echo >gen/x/a", "cat <alias", "echo >secret", "echo >locked", "echo >sub/plain", "echo >~/.ssh/a", "echo >/dev/tcp/a.example.test/80"},
	})
	for access, want := range map[string]record.Effect{
		"read alias": record.Deny, "read sub/a": record.Allow, "read ../other/a": record.Ask, "edit gen/a": record.Deny, "edit ~/.ssh/a": record.Deny,
		"fetch A.example.test:443": record.Deny, "fetch other.test": record.Allow, "fetch a/b": record.Deny, "tool mcp__a": record.Ask, "tool Read": record.Allow,
	} {
		kind, subject, _ := strings.Cut(access, " ")
		if got := p.DecideAccess(Kind(kind), subject); got.Effect != want {
			t.Errorf("%s: got %+v, want %s", access, got, want)
		}
	}
}

func TestNeeds(t *testing.T) {
	workspace := newWorkspace(t)
	p := mustParse(t, workspace, `rules:
  - {run: "npm ci *", decision: allow, needs: {hosts: registry.example.test, write: /srv/cache}}
  - {run: "ls *", decision: allow}
  - {fetch: bad.example.test, decision: deny}
  - {read: /srv/keys, decision: deny}
sandbox: {hosts: "*.listed.test", hide: .env}
`)
	granted := action.Needs{Hosts: []string{"registry.example.test"}, Write: []string{"/srv/cache"}}
	for _, c := range []struct {
		script      string
		stated, got action.Needs
		want        record.Effect
	}{
		{script: "cd sub && npm ci && ls", got: granted, want: record.Allow},
		{script: "npm ci", stated: action.Needs{Hosts: []string{"registry.example.test:443"}}, got: granted, want: record.Allow},
		{script: "npm ci; make", got: granted, want: record.Ask},
		{script: "npm ci; $x", got: granted, want: record.Ask},
		{script: "PATH=. npm ci", want: record.Allow},
		{script: "ls", stated: action.Needs{Hosts: []string{"a.listed.test"}, Write: []string{workspace + "/sub"}, Read: []string{"/usr/share"}}, want: record.Allow},
		{script: "ls", stated: granted, got: granted, want: record.Ask},
		{script: "ls", stated: action.Needs{Write: []string{workspace + "/.git/hooks"}}, got: action.Needs{Write: []string{workspace + "/.git/hooks"}}, want: record.Ask},
		{script: "ls", stated: action.Needs{Hosts: []string{"bad.example.test:443"}}, want: record.Deny},
		{script: "ls", stated: action.Needs{Write: []string{"/srv/keys/a"}}, want: record.Deny},
		{script: "ls", stated: action.Needs{Read: []string{workspace + "/.env"}}, want: record.Deny},
	} {
		if d := decide(t, p, c.script, c.stated); d.Effect != c.want || !reflect.DeepEqual(d.Needs, c.got) {
			t.Errorf("%+v: got %+v", c, d)
		}
	}
}

func TestTheDecidingPartIsAlwaysListed(t *testing.T) {
	var script []byte
	for i := range 150 {
		script = fmt.Appendf(script, "git log -%d; ", i)
	}
	d := decide(t, mustParse(t, newWorkspace(t), sampleRules), string(script)+"git push", action.Needs{})
	want := record.Part{Text: "git push", Kind: "run", Effect: record.Deny, Rule: "no-push", Source: "p.yaml:4", Reason: "people push"}
	if len(d.Parts) != record.MaxParts || !slices.Contains(d.Parts, want) || d.Rule != want.Rule || d.Source != want.Source {
		t.Errorf("got %+v", d)
	}
}

func BenchmarkDecide(b *testing.B) {
	text := []byte("rules:\n")
	for i := range 1000 {
		text = fmt.Appendf(text, "  - {run: \"tool%d sub *\", decision: deny}\n", i)
	}
	p := mustParse(b, newWorkspace(b), string(text))
	for b.Loop() {
		decide(b, p, `git diff "$x" | head >out`, action.Needs{})
	}
}
