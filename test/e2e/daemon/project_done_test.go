//go:build linux

package daemon

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/test/e2e"
)

func (d *daemon) startProject(agent, script string) api.Project {
	d.Helper()
	return e2e.Must(d.client.AddProject(d.Context(), api.NewProject{Repo: d.Workspace, Agent: agent, Prompt: shellTask(script)}, ""))(d)
}

func (d *daemon) patchOf(p api.Project) string {
	d.Helper()
	return string(e2e.Must(d.client.ProjectDiff(d.Context(), p.ID))(d))
}

func TestStoppedRebaseIsNotDone(t *testing.T) {
	f := newFixture(t)
	f.makeSource()
	d := f.startDaemon("")
	d.putScript("coder", obey)
	p := d.startProject("coder", `if [ -e .git/rebase-merge ]; then echo both >file; git add file; GIT_EDITOR=true git rebase --continue; else `+
		`git checkout -qb side; echo s >file; git commit -qam s; git checkout -q -; echo m >file; git commit -qam m; `+
		`echo work >more; git add more; git commit -qm more; git rebase side || true; fi`)
	f.WantTexts("the reason", d.await(p.Task, api.Failed).Reason, "middle of a rebase")
	f.WantTexts("the patch", d.patchOf(p), "+work", "+m", "!<<<<<<<")
	if side := d.project(p.ID).SideWork; len(side) != 2 || side[0].Branch != "side" {
		t.Errorf("the side work is %+v, want the branch and the files", side)
	}

	f.Check(d.setState(p.Task, api.Queued))
	d.await(p.Task, api.Done)
	f.WantTexts("the patch", d.patchOf(p), "+work", "+both", "!<<<<<<<")
	if side := d.project(p.ID).SideWork; len(side) != 0 {
		t.Errorf("the side work is %+v", side)
	}
}

func TestSideWorkIsKept(t *testing.T) {
	f := newFixture(t)
	f.makeSource()
	database := f.postgres()
	d := f.startDaemon(database)
	d.putScript("coder", obey)
	p := d.startProject("coder", `if [ -e elsewhere ]; then git for-each-ref --format='%(subject)' refs/heads; else `+
		`git checkout -qb idea; echo idea >idea; git add .; git commit -qm 'an idea'; git checkout -q -; `+
		`echo stashed >file; git stash -q; git commit -qm 'left behind' --allow-empty; git checkout -q --detach HEAD~; `+
		`touch elsewhere; git add .; git commit -qm detached; fi`)
	d.await(p.Task, api.Done)
	f.WantTexts("the project", f.Succeed("project", "show", p.ID), "an idea", "left behind", "WIP on")
	f.Succeed("project", "export", p.ID, "--branch=out")
	f.wantProblem(d.client.RemoveProject(f.Context(), p.ID, false), http.StatusConflict, "beside its branch, on idea")
	d.stop()

	d = f.elsewhere().startDaemon(database)
	f.Check(d.setState(p.Task, api.Queued))
	f.WantTexts("the branches on another machine", d.await(p.Task, api.Done).Work.Result, "an idea", "left behind", "WIP on")
	for _, side := range d.project(p.ID).SideWork {
		d.Succeed("project", "export", p.ID, "--side", side.Branch)
	}
	f.Unconfined("git cat-file -e " + p.OwnBranch + "-idea:idea")
	f.WantTexts("a second export", d.Succeed("project", "export", p.ID), "branch out of")
	f.Check(d.client.RemoveProject(f.Context(), p.ID, false))
}

func TestProjectIsVerifiedOnWhatItExports(t *testing.T) {
	f := newFixture(t)
	r := e2e.NewRegistry(f.Fixture)
	f.Write(f.Workspace+"/.gitignore", "generated\ndeps\n")
	f.Write(f.Workspace+"/remit.yaml", fmt.Sprintf("version: 1\nsandbox: {write: [%s]}\n", f.Outside))
	f.makeSource()
	f.Succeed("policy", "trust")
	f.ScriptModel(nil) // A script that has the gateway must reach the service too.
	d := f.startDaemon("")
	// The service answers with the folder in which it was started, once it has tried the setup's host.
	setup := fmt.Sprintf(`curl -s %s >deps; echo "$GREETING" >>%s/setups; echo x >>~/.cache/warm
		node -e 'http.createServer((q, r) => child_process.exec(q.url == "/" ? "true" : "curl %[1]s", () => r.end(process.cwd()))).listen(8123)' &
		until curl -s localhost:8123; do sleep 0.05; done`, r.URL, f.Outside)
	d.putScript("coder", obey, fmt.Sprintf("setup: %q", setup), fmt.Sprintf("setup_hosts: [%q]", r.Host), "env: {GREETING: hello}",
		`verify: test -e deps && test "$(curl -s localhost:8123)" = "$PWD" && touch by-verify && cat generated`)

	p := d.startProject("coder", `test "$(curl -s localhost:8123/out)" = "$PWD" && echo code >generated && ! curl -sf `+r.URL)
	task := d.await(p.Task, api.Failed)
	f.WantTexts("the verification", task.Reason+task.Work.Verification.Output, "no file that git ignores", "generated: No such file")
	if n := r.Requests.Load(); n != 2 {
		t.Errorf("%d requests reached the host, want those of the two setups", n)
	}

	p = d.startProject("coder", "echo code >generated; git add -f generated; wc -l <~/.cache/warm")
	if warm := strings.TrimSpace(d.await(p.Task, api.Done).Work.Result); warm != "3" {
		t.Errorf("the cache has seen %s setups, want 3", warm)
	}
	f.WantTexts("the patch", d.patchOf(p), "+code", "!by-verify")
	f.WantOnDisk(f.Outside+"/setups", strings.Repeat("hello\n", 4))

	d.putScript("coder", obey, "verify: test -e deps")
	f.WantTexts("the reason", d.await(d.startProject("coder", "touch deps").Task, api.Failed).Reason, "give the agent coder a setup")

	d.putScript("broken", "true", "setup: echo no such package >&2; exit 3")
	f.WantTexts("the reason", d.await(d.submit("broken", "work"), api.Failed).Reason, "setup script", "no such package")
}

func TestVanishedWorkspaceIsNotDone(t *testing.T) {
	f := newFixture(t)
	d, held := f.startDaemon(""), f.Latch("held")
	d.putScript("coder", held.Wait(), f.InWorkspace())
	id := d.submit("coder", "work")
	held.AwaitReached()
	f.Unconfined(`rm -r "$PWD"; mkdir "$PWD"`)
	held.Open()
	f.WantTexts("the reason", d.await(id, api.Failed).Reason, "removed or replaced")
}

func TestForgedCommitDoesNotReachTheSource(t *testing.T) {
	f := newFixture(t)
	f.makeSource()
	d := f.startDaemon("")
	d.putScript("coder", obey)
	p := d.startProject("coder", `git commit -q --allow-empty -m honest; git commit -q --allow-empty --author='The Boss <boss@example.test>' -m $'red\e[31m'; echo new >file`)
	d.await(p.Task, api.Done)
	exported := func() string {
		if e2e.Must(d.client.Export(f.Context(), p.ID, api.NewExport{}))(f).Unexported {
			t.Error("the work counts as not exported")
		}
		return f.Unconfined("git fsck --strict; git log --format='%an %cn %B' main.." + p.OwnBranch)
	}
	f.WantTexts("the log", exported(), "Test Test honest", "remit Test red[31m", "file | 2", "!Boss")
	d.putScript("coder", obey, "commit_author: qa[bot] <qa@example.test>")
	f.WantTexts("the log", exported(), "qa[bot] qa[bot] honest", "!Test Test", "!remit remit")
}
