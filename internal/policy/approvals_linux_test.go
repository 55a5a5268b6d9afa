package policy

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/policy/shell"
)

// loadThree loads an administrator's, a user's and an untrusted workspace's file.
func loadThree(t *testing.T, admin, user, workspace string) (*Policy, error) {
	t.Helper()
	dir := t.TempDir()
	opts := Options{Workspace: dir, Home: "/home/u", AdminFile: filepath.Join(dir, "admin.yaml"), UserFile: filepath.Join(dir, "user.yaml")}
	for path, text := range map[string]string{opts.AdminFile: admin, opts.UserFile: user, filepath.Join(dir, WorkspaceFile): workspace} {
		if text == "" {
			continue
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Load(opts)
}

func TestApprovalSettings(t *testing.T) {
	for _, c := range [][4]string{
		{"", "", "", "{[once session workspace always] [] 2m0s false}"},
		{"approvals: {scopes: [session, once]}", "approvals: {scopes: [always, session]}", "", "{[session] "},
		{"approvals: {scopes: [once]}", "", "approvals: {scopes: [session]}", "{[once] "},
		{"", "", "approvals: {scopes: [always]}", "{[once session workspace always] "},
		{"", "", "approvals: {scopes: once}", "{[once] "},
		{"", `approvals: {command: "~/ask 'a b' *", timeout: 5s}`, "", "[/home/u/ask a b *] 5s false}"},
		{"approvals: {command: [ask], timeout: 1s}", "approvals: {command: mine, timeout: 5s}", "", "[ask] 1s true}"},
		{"approvals: {scopes: once}", "approvals: {scopes: always}", "", "user.yaml:1: scopes: none is among"},
		{"", "approvals: {scopes: []}", "", "the list is empty"},
		{"", "approvals: {command: ./ask}", "", "is relative"},
		{"", "approvals: {command: []}", "", "names no program"},
		{"", "approvals: {command: a | b}", "", "no shell reads it"},
		{"", "", "approvals: {command: ask}", "cannot set the approver"},
		{"", "", "approvals: {timeout: 1s}", "cannot set the approver"},
		{"", "approvals: {approver: admin}", "", "only the administrator's"},
		{"", "rules: {run: x, decision: ask, approver: admin}", "", "only the administrator's"},
		{"rules: {run: x, decision: deny, approver: admin}", "", "", "only an ask"},
		{"", "rules: {run: x, decision: deny, expires: 2001-01-01T00:00:00Z}", "", "only an allow"},
		{"", "rules: {run: x, decision: allow, expires: soon}", "", "a date and time"},
	} {
		p, err := loadThree(t, c[0], c[1], c[2])
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(p.Approvals)
		}
		if !strings.Contains(got, c[3]) {
			t.Errorf("%q: got %s", c, got)
		}
	}
}

func TestReservedAsks(t *testing.T) {
	p, err := loadThree(t, `rules:
- {run: "plain *", decision: ask}
- {run: "git push *", decision: ask, approver: admin}
- {run: "git pull *", decision: ask}
- {run: "git push --dry-run", decision: allow}
- {edit: "db/**", decision: ask, approver: admin}
- {fetch: db.example.test, decision: ask, approver: admin}
- {run: never, decision: deny}`, `rules: {run: "git *", decision: ask}`, `rules: {run: "git *", decision: ask}`)
	if err != nil {
		t.Fatal(err)
	}
	for script, want := range map[string]bool{
		"git push": true, "plain; git push": true, "git $(cat x)": true, "source x": true, "plain > db/x": true,
		"plain > $(cat x)": true, strings.Repeat("plain; ", 150) + "git push": true,
		"plain": false, "git pull": false, "git push --dry-run": false, "git push; never": false, "ls": false,
	} {
		if d := p.DecideAccess(Run, script); d.AdminOnly != want {
			t.Errorf("%.40s: got %s, reserved %v", script, d.Effect, d.AdminOnly)
		}
	}
	for host, want := range map[string]bool{"db.example.test:443": true, "*.example.test": true, "www.example.test": false} {
		d, err := p.Decide(action.Action{Argv: []string{"ls"}, Needs: action.Needs{Hosts: []string{host}}}, shell.Env{})
		if err != nil || d.AdminOnly != want {
			t.Errorf("%s: got %+v, %v", host, d, err)
		}
	}
	p, err = loadThree(t, "approvals: {approver: admin}", "default: ask", "")
	if err != nil || !p.DecideAccess(Run, "ls").AdminOnly || !p.DecideAccess(Tool, "x").AdminOnly {
		t.Errorf("not every ask is reserved: %v", err)
	}
}

func TestAllowExpires(t *testing.T) {
	p, err := loadThree(t, "", `{default: ask, rules: [{run: old, decision: allow, expires: 2001-01-01T00:00:00Z}, {run: new, decision: allow, expires: 2999-01-01T00:00:00Z}]}`, "")
	if err != nil {
		t.Fatal(err)
	}
	if p.DecideAccess(Run, "old").Effect != record.Ask || p.DecideAccess(Run, "new").Effect != record.Allow || len(p.Layers[0].Expired) != 1 {
		t.Errorf("got %+v", p.Layers[0])
	}
	p.Layers[0].Rules[0].Expires = time.Now().Add(-time.Second)
	if p.DecideAccess(Run, "new").Effect != record.Ask {
		t.Error("a rule outlives its time in a loaded policy")
	}
}

func TestAlwaysRules(t *testing.T) {
	const ask, install = "default: ask", `rules: {run: "npm ci *", decision: ask, needs: {hosts: x.example.test}}`
	const npm = `{run: "npm ci", decision: allow, needs: {hosts: ["x.example.test"]}}`
	for _, c := range []struct{ admin, user, workspace, script, host, want string }{
		{user: install, script: "npm ci", want: npm},
		{script: "npm ci", host: "x.example.test", want: npm},
		{user: install, script: "npm ci | tail", want: npm + `{run: "tail", decision: allow}`},
		{user: ask, script: `echo hi; x '*' "it's" 'a b' '' '|' '\'`, want: `{run: "x \\* it\\'s 'a b' '' '|' \\\\", decision: allow}`},
		{user: `rules: {edit: db, decision: ask}`, script: "echo > db/x", want: `{edit: "WS/db/x", decision: allow}`},
		{user: ask, script: "echo > /etc/x"},
		{user: ask, script: "cd /etc; x"},
		{user: ask, script: "x $(cat y)"},
		{user: ask, script: "PATH=. x"},
		{user: ask, script: "x 'a\nb'"},
		{user: "<<: {default: ask}", script: "x"},
		{admin: ask, script: "x"},
		{workspace: install, script: "npm ci"},
		{script: "x"},
	} {
		p, err := loadThree(t, c.admin, c.user, c.workspace)
		if err != nil {
			t.Fatal(err)
		}
		a := action.FromScript(c.script)
		a.Needs.Hosts = strings.Fields(c.host)
		if got := strings.Join(p.AlwaysRules(a, shell.Env{}), ""); got != strings.ReplaceAll(c.want, "WS", resolve(p.base.workspace)) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestWritable(t *testing.T) {
	p, err := loadThree(t, "", "sandbox: {write: /srv/a}", "")
	if err != nil {
		t.Fatal(err)
	}
	writable := p.Writable(action.Needs{Write: []string{"/srv/b"}})
	for path, want := range map[string]bool{p.base.workspace + "/x": true, "/srv/a/x": true, "/srv/b": true, "/srv/c": false, "/tmp/x": false} {
		if writable(path) != want {
			t.Errorf("%s: want %v", path, want)
		}
	}
}
