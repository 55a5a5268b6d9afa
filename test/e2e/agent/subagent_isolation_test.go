//go:build linux

package agent

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/base/scripted"
	"github.com/remit/remit/test/e2e"
)

const inWorktree = `"isolation": "worktree"`

func TestSubagentWithoutARepository(t *testing.T) {
	f := newFixture(t)
	write := scripted.Call("Write", fmt.Sprintf(`{"file_path": %q, "content": "x"}`, f.Workspace+"/written"))
	model := f.ScriptModel(scripted.Script{
		"PARENT": {e2e.Delegate("NOBODY", inWorktree), e2e.Delegate("CHILD", `"isolation": "read-only"`), scripted.Say("done")},
		"CHILD":  {together(e2e.ShellCall("cat seen; touch made"), write), scripted.Say("looked")},
	})
	f.Write(f.Workspace+"/seen", "shared text")
	report, _ := f.Agent(agent.Completed, "PARENT")
	sharing := f.subagents(report, agent.Incomplete)[0].Sharing
	f.WantIn(f.Told(model, "PARENT")[0].Text, "did not run", "git repository")
	f.WantIn(f.Told(model, "CHILD")[0].Text, "shared text", "blocked")
	f.WantIn(fmt.Sprintf("%+v", *sharing), "Mode:read-only", "Copied:[the prompt", "Shared:[the workspace, read-only", "Inherited:[the policy")
	if left, _ := os.ReadDir(f.Workspace); len(left) != 1 || len(model.Requests()) != 5 {
		t.Errorf("%d requests left %v", len(model.Requests()), left)
	}
}

func TestSubagentsInWorktrees(t *testing.T) {
	f := newFixture(t)
	// The files that no command may write are checked out too.
	for _, name := range []string{"code", "locked/file", "tracked.key", ".claude/settings.json", ".vscode/tasks.json"} {
		f.Write(f.Workspace+"/"+name, "first "+name+"\n")
	}
	f.Unconfined("git init -q && git add . && git commit -qm first")
	f.Write(f.Workspace+"/.env", "the secret")
	f.Write(f.Workspace+"/remit.yaml", `{version: 1, rules: [{run: "mkdir *", decision: deny}], sandbox: {hide: [.env, tracked.key], protect: [locked]}}`)
	var all sync.WaitGroup
	all.Add(3)
	meet := func(scripted.Request) { all.Done(); all.Wait() }
	model := f.ScriptModel(scripted.Script{
		"PARENT": {
			together(e2e.Delegate("WRITER", inWorktree), e2e.Delegate("IDLER", inWorktree), e2e.Delegate("COMMITTER", inWorktree)),
			e2e.ShellCall("git worktree prune; git status --short"), scripted.Say("done"),
		},
		"WRITER": {e2e.After(meet, together(
			e2e.ShellCall("cat locked/file .claude/settings.json; echo second >code && git commit -qm second code && echo committed"),
			e2e.ShellCall("mkdir denied"),
			e2e.ShellCall(fmt.Sprintf("cat tracked.key %[1]s/.env; echo x >%[1]s/code; echo x >locked/file", f.Workspace)),
		)), e2e.ShellCall("true"), scripted.Say("written")},
		"IDLER":     {e2e.After(meet, e2e.ShellCall("git update-index --force-write-index; git status --short -- code .claude .vscode locked; echo clean")), scripted.Say("idled")},
		"COMMITTER": {e2e.After(meet, e2e.ShellCall("git commit -q --allow-empty -m empty")), scripted.Say("committed")},
	})
	f.Cleanup(func() { // A subagent that did not run must not keep the others waiting.
		for range 3 - len(slices.DeleteFunc(model.Requests(), func(r scripted.Request) bool { return r.Turn > 0 || r.Marker == "PARENT" })) {
			all.Done()
		}
	})
	report, _ := f.Agent(agent.Completed, "--timeout", "1m", "PARENT")
	f.WantIn(f.Told(model, "PARENT")[0].Text, "completed")
	kept := map[string]string{}
	for _, sub := range f.subagents(report, agent.Completed, agent.Completed, agent.Completed) {
		kept[sub.Result] = sub.Sharing.Worktree
		if _, err := os.Stat(sub.Workspace); (err == nil) != (sub.Result != "idled") || sub.Sharing.Mode != "worktree" {
			t.Errorf("the worktree of the subagent that %s: %v", sub.Result, err)
		}
	}
	told := f.Told(model, "WRITER")
	f.WantIn(told[0].Text, "first locked/file\nfirst .claude/settings.json\ncommitted")
	f.WantIn(told[1].Text, "denied", "remit.yaml")
	if strings.Contains(told[2].Text, "the secret") || strings.Contains(told[2].Text, "first tracked.key") {
		t.Errorf("a hidden file was read: %s", told[2].Text)
	}
	if text := f.Told(model, "IDLER")[0].Text; strings.TrimSpace(text) != "clean" {
		t.Errorf("a new worktree is not clean: %s", text)
	}
	got := f.Unconfined(fmt.Sprintf("cat code %[1]s/locked/file; git log --format=%%s; git worktree list | wc -l; git -C %[1]s log --format=%%s; git -C %[2]s log -1 --format=%%s", kept["written"], kept["committed"]))
	if want := "first code\nfirst locked/file\nfirst\n3\nsecond\nfirst\nempty"; got != want || len(report.Changes) != 0 {
		t.Errorf("changes %v, and\n%swant\n%s", report.Changes, got, want)
	}
	f.WantIn(fmt.Sprint(f.Told(model, "PARENT")), "changed: code (modified)\n", kept["written"], f.Unconfined("git -C "+kept["written"]+" rev-parse HEAD"))
	if homes, _ := os.ReadDir(f.Home + "/.cache/remit/homes"); len(homes) != 2 { // The workspace's folder and its marker.
		t.Errorf("the caches of worktrees are left: %v", homes)
	}
}

func TestWorkComesBackFromANestedWorktree(t *testing.T) {
	f := newFixture(t)
	f.Unconfined("git init -q && git commit -q --allow-empty -m first")
	f.Write(f.Workspace+"/.env", "the secret")
	f.Policy("{version: 1, sandbox: {hide: [.env]}}")
	merge := e2e.ShellCall("git merge -q $(git worktree list --porcelain | sed -n 's/^HEAD //p') && cat made")
	model := f.ScriptModel(scripted.Script{
		// A command that runs meanwhile must not take the new worktrees for its own doing.
		"PARENT": {
			scripted.Call("Bash", `{"command": "touch running; sleep 1000", "run_in_background": true}`),
			e2e.ShellCall("until rm running; do sleep 0.01; done"),
			e2e.Delegate("MIDDLE", inWorktree), merge, scripted.Call("mcp__remit__job", `{"id": "job1", "action": "stop"}`), scripted.Say("done"),
		},
		"MIDDLE": {together(e2e.Delegate("BOTTOM", inWorktree), e2e.Delegate("IDLER", inWorktree)), scripted.Say("passed on")},
		"IDLER":  {scripted.Say("idled")},
		"BOTTOM": {
			scripted.Call("Read", fmt.Sprintf(`{"file_path": %q}`, f.Workspace+"/.env")),
			e2e.ShellCall("echo from below >made && git add made && git commit -qm made"), scripted.Say("made"),
		},
	})
	report, _ := f.Agent(agent.Completed, "--agent", f.agentFile("subagents: {max_depth: 2}"), "PARENT")
	f.subagents(f.subagents(report, agent.Completed)[0], agent.Completed, agent.Completed)
	f.WantIn(f.Told(model, "BOTTOM")[0].Text, "blocked")
	f.WantIn(f.Told(model, "PARENT")[3].Text, "from below")
	if got := f.Unconfined("git worktree list --porcelain | grep -c -e ^worktree -e ^prunable"); got != "2" || len(report.Gaps) > 0 {
		t.Errorf("%s worktrees, and gaps %q", got, report.Gaps)
	}
}

func TestNoWorktreeOfALinkedRepository(t *testing.T) {
	f := newFixture(t)
	f.Unconfined(fmt.Sprintf("git -C %[1]s init -q && git -C %[1]s commit -q --allow-empty -m first && ln -s %[1]s/.git .git", f.Outside))
	model := f.ScriptModel(scripted.Script{"PARENT": {e2e.Delegate("NOBODY", inWorktree), scripted.Say("done")}})
	report, _ := f.Agent(agent.Completed, "PARENT")
	f.subagents(report)
	f.WantIn(f.Told(model, "PARENT")[0].Text, "did not run", "not the top of a git repository")
	if _, err := os.Stat(f.Outside + "/.git/worktrees"); err == nil {
		t.Error("the other repository was written to")
	}
}

func TestOneUndoTakesBackAWholeRun(t *testing.T) {
	f := newFixture(t)
	f.Write(f.Workspace+"/shared", "mine\n")
	f.ScriptModel(scripted.Script{
		"PARENT": {e2e.Delegate("MIDDLE"), e2e.ShellCall("echo parent >> shared; touch by-parent"), scripted.Say("done")},
		"MIDDLE": {e2e.ShellCall("echo middle >> shared"), e2e.Delegate("BOTTOM"), scripted.Say("done")},
		"BOTTOM": {e2e.ShellCall("echo bottom > by-bottom"), scripted.Say("done")},
	})
	_, out := f.Agent(agent.Completed, "--runtime=api", "--agent="+f.agentFile("subagents: {max_depth: 2}"), "PARENT")
	f.WantOnDisk(f.Workspace+"/shared", "mine\nmiddle\nparent\n")
	f.Succeed("run", "--session=another", "--", "sh", "-c", "echo kept > other")

	_, command, _ := strings.Cut(out.Stderr, "take this run back: remit ")
	f.WantSaid(f.Remit(strings.Fields(command)...), 0)
	f.WantOnDisk(f.Workspace+"/shared", "mine\n")
	f.WantOnDisk(f.Workspace+"/by-bottom", "")
	f.WantOnDisk(f.Workspace+"/other", "kept\n")
	f.Succeed("redo", strings.Fields(command)[2])
	f.WantOnDisk(f.Workspace+"/by-bottom", "bottom\n")
}
