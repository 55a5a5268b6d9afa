package policy

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/remit/remit/internal/base/action"
)

// layers holds the text of each file.
type layers struct{ admin, user, workspace, file string }

func (l layers) write(t interface{ Fatal(...any) }, workspace string) Options {
	for name, text := range map[string]string{"admin.yaml": l.admin, "user.yaml": l.user, WorkspaceFile: l.workspace, "p.yaml": l.file} {
		if err := os.WriteFile(workspace+"/"+name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Options{Workspace: workspace, Home: "/home/u", AdminFile: workspace + "/admin.yaml", UserFile: workspace + "/user.yaml", File: workspace + "/p.yaml"}
}

func TestLayers(t *testing.T) {
	const allow, ask, deny = "rules: {run: ls, decision: allow}", "rules: {run: ls, decision: ask}", "rules: {run: ls, decision: deny}"
	workspace := newWorkspace(t)
	for _, c := range []struct {
		layers
		script, want string
	}{
		{layers{}, "ls", "allow default built-in"},
		{layers{user: "default: deny", file: "default: ask"}, "ls", "deny default user.yaml:1"},
		{layers{user: "default: deny", file: allow}, "ls", "allow ls p.yaml:1"},
		{layers{user: deny, file: allow}, "ls", "deny ls user.yaml:1"},
		{layers{user: "rules: {run: 'bash *', decision: deny}"}, "ls", "allow default built-in"},
		{layers{user: "rules: {run: 'bash *', decision: deny}"}, "bash -c ls", "deny bash * user.yaml:1"},
		{layers{user: deny}, "$x", "ask ls user.yaml:1"},
		{layers{user: deny, file: "default: deny"}, "$x", "deny default p.yaml:1"},
		{layers{user: deny, file: "default: deny"}, "ls $x", "deny default p.yaml:1"},
		{layers{admin: "default: ask", user: allow}, "ls", "ask default admin.yaml:1"},
		{layers{admin: "default: deny\n" + allow, user: "default: deny"}, "set -e; ls", "allow ls admin.yaml:2"},
		{layers{admin: "default: deny", user: "outside: allow"}, "cd /opt", "deny default admin.yaml:1"},
		{layers{user: "default: ask\noutside: allow"}, "cd /opt", "allow outside user.yaml:2"},
		{layers{user: "outside: ask", file: "outside: deny"}, "cd /opt", "deny outside p.yaml:1"},
		{layers{user: "default: deny", workspace: ask}, "ls", "deny default user.yaml:1"},
		{layers{user: "default: ask", workspace: allow}, "ls", "ask default user.yaml:1"},
		{layers{user: allow, workspace: "default: deny"}, "ls", "deny default remit.yaml:1"},
		{layers{workspace: "default: deny\n" + allow}, "ls", "allow ls remit.yaml:2"},
	} {
		d := decide(t, mustLoad(t, c.write(t, workspace)), c.script, action.Needs{})
		if got := fmt.Sprint(d.Effect, " ", d.Rule, " ", d.Source); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestNamingTheWorkspaceFileTrustsIt(t *testing.T) {
	workspace := newWorkspace(t)
	opts := layers{workspace: "sandbox: {hosts: example.test, watch: writes}"}.write(t, workspace)
	if p := mustLoad(t, opts); len(p.Untrusted().LeftOut) != 2 || !reflect.DeepEqual(p.Sandbox, Sandbox{}) {
		t.Errorf("untrusted: got %+v, leaving out %v", p.Sandbox, p.Untrusted().LeftOut)
	}
	opts.File = workspace + "/sub/link.yaml"
	check(t, os.Symlink("../"+WorkspaceFile, opts.File))
	if p := mustLoad(t, opts); p.Untrusted() != nil || len(p.Sandbox.Hosts) != 1 {
		t.Errorf("named: got %+v", p.Sandbox)
	}
}

func TestCeiling(t *testing.T) {
	const admin = `ceiling: {hosts: "*.example.test", write: ../other, read: [], sockets: []}`
	workspace := newWorkspace(t)
	check(t, os.Symlink("/srv", workspace+"/../other/link"))
	for sandbox, refused := range map[string]bool{
		"hosts: a.example.test, write: ../other/a, read: ../other, env: CI": false,
		"hosts: '*'": true, "write: /srv": true, "write: ../other/link": true, "read: /srv": true, "sockets: ../other/s": true,
	} {
		_, err := Load(layers{admin: admin, user: "sandbox: {" + sandbox + "}"}.write(t, workspace))
		if (err != nil) != refused || refused && !strings.Contains(err.Error(), "ceiling (admin.yaml:1)") {
			t.Errorf("%s: got %v", sandbox, err)
		}
	}
	p := mustLoad(t, layers{admin: admin, user: "rules: {run: make, decision: allow, needs: {write: /srv}}"}.write(t, workspace))
	for _, c := range []struct{ script, host, want string }{
		{"ls", "a.example.test", "ask needs"}, {"ls", "other.test", "deny ceiling"}, {"make", "a.example.test", "deny ceiling"},
	} {
		if d := decide(t, p, c.script, action.Needs{Hosts: []string{c.host}}); fmt.Sprint(d.Effect, " ", d.Rule) != c.want {
			t.Errorf("%+v: got %+v", c, d)
		}
	}
}

func drawPolicy(t *rapid.T) string {
	pick := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "choice") }
	var b strings.Builder
	for _, key := range []string{"default", "outside"} {
		if effect := pick("", "allow", "ask", "deny"); effect != "" {
			fmt.Fprintf(&b, "%s: %s\n", key, effect)
		}
	}
	fmt.Fprintf(&b, "sandbox: {%s}\nrules:\n", pick("", "write: /srv", "read: /srv", "hosts: a.test", "env: A", "sockets: /s", "watch: writes"))
	for range rapid.IntRange(0, 4).Draw(t, "rules") {
		if subject := pick("run: '*'", "run: 'git *'", "run: git push", "run: ls", "edit: /srv", "edit: a", "read: a", "fetch: a.test", "tool: '*'", ""); subject != "" {
			fmt.Fprintf(&b, "- {%s, decision: %s}\n", subject, pick("allow", "ask", "deny"))
		} else {
			b.WriteString("- {run: 'git *', decision: allow, needs: {hosts: a.test, write: /srv}}\n")
		}
	}
	return b.String()
}

func TestAnUntrustedFileNeverLoosens(t *testing.T) {
	seed(t)
	workspace := newWorkspace(t)
	rapid.Check(t, func(r *rapid.T) {
		files := layers{admin: rapid.SampledFrom([]string{"", "default: ask"}).Draw(r, "admin"), user: drawPolicy(r)}
		without := mustLoad(t, files.write(r, workspace))
		files.workspace = drawPolicy(r)
		with := mustLoad(t, files.write(r, workspace))
		if !reflect.DeepEqual(with.Sandbox, without.Sandbox) {
			r.Fatalf("the sandbox became %+v", with.Sandbox)
		}
		for _, script := range []string{"ls", "git push", "git $x", "$x", "git log; ls", "ls >/srv/x", "ls >a <a", "cd /srv", "ls >/dev/tcp/a.test/1"} {
			for _, needs := range []action.Needs{{}, {Hosts: []string{"a.test"}}, {Write: []string{"/srv"}}} {
				before, after := decide(r, without, script, needs), decide(r, with, script, needs)
				if rank(after.Effect) < rank(before.Effect) || !after.Needs.IsZero() && !reflect.DeepEqual(after.Needs, before.Needs) {
					r.Fatalf("%q: %+v became %+v", script, before, after)
				}
			}
		}
		for kind, subject := range map[Kind]string{Read: "/srv/x", Edit: "a", Fetch: "a.test", Tool: "Read"} {
			if before, after := without.DecideAccess(kind, subject), with.DecideAccess(kind, subject); rank(after.Effect) < rank(before.Effect) {
				r.Fatalf("%s %s: %+v became %+v", kind, subject, before, after)
			}
		}
	})
}
