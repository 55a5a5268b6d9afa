//go:build linux

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/test/scripted"
)

const inWorktree = `"isolation": "worktree"`

func TestSubagentWithoutARepository(t *testing.T) {
	f := newFixture(t)
	write := scripted.Call("Write", fmt.Sprintf(`{"file_path": %q, "content": "x"}`, f.workspace+"/written"))
	model := f.scriptModel(scripted.Script{
		"PARENT": {delegate("NOBODY", inWorktree), delegate("CHILD", `"isolation": "read-only"`), scripted.Say("done")},
		"CHILD":  {together(shellCall("cat seen; touch made"), write), scripted.Say("looked")},
	})
	f.write(f.workspace+"/seen", "shared text")
	report, _ := f.agent(agent.Completed, "PARENT")
	sharing := f.subagents(report, agent.Completed)[0].Sharing
	f.wantIn(f.told(model, "PARENT")[0].Text, "did not run", "git repository")
	f.wantIn(f.told(model, "CHILD")[0].Text, "shared text", "blocked")
	f.wantIn(fmt.Sprintf("%+v", *sharing), "Mode:read-only", "Copied:[the prompt", "Shared:[the workspace, read-only", "Inherited:[the policy")
	if left, _ := os.ReadDir(f.workspace); len(left) != 1 || len(model.Requests()) != 5 {
		t.Errorf("%d requests left %v", len(model.Requests()), left)
	}
}

func TestSubagentsInWorktrees(t *testing.T) {
	f := newFixture(t)
	// The files that no command may write are checked out too.
	for _, name := range []string{"code", "locked/file", "tracked.key", ".claude/settings.json", ".vscode/tasks.json"} {
		f.write(f.workspace+"/"+name, "first "+name+"\n")
	}
	f.unconfined("git init -q && git add . && git commit -qm first")
	f.write(f.workspace+"/.env", "the secret")
	f.write(f.workspace+"/remit.yaml", `{version: 1, rules: [{run: "mkdir *", decision: deny}], sandbox: {hide: [.env, tracked.key], protect: [locked]}}`)
	var all sync.WaitGroup
	all.Add(3)
	meet := func(scripted.Request) { all.Done(); all.Wait() }
	model := f.scriptModel(scripted.Script{
		"PARENT": {
			together(delegate("WRITER", inWorktree), delegate("IDLER", inWorktree), delegate("COMMITTER", inWorktree)),
			shellCall("git worktree prune; git status --short"), scripted.Say("done"),
		},
		"WRITER": {after(meet, together(
			shellCall("cat locked/file .claude/settings.json; echo second >code && git commit -qm second code && echo committed"),
			shellCall("mkdir denied"),
			shellCall(fmt.Sprintf("cat tracked.key %[1]s/.env; echo x >%[1]s/code; echo x >locked/file", f.workspace)),
		)), scripted.Say("written")},
		"IDLER":     {after(meet, shellCall("git update-index --force-write-index; git status --short -- code .claude .vscode locked; echo clean")), scripted.Say("idled")},
		"COMMITTER": {after(meet, shellCall("git commit -q --allow-empty -m empty")), scripted.Say("committed")},
	})
	f.Cleanup(func() { // A subagent that did not run must not keep the others waiting.
		for range 3 - len(slices.DeleteFunc(model.Requests(), func(r scripted.Request) bool { return r.Turn > 0 || r.Marker == "PARENT" })) {
			all.Done()
		}
	})
	report, _ := f.agent(agent.Completed, "--timeout", "1m", "PARENT")
	f.wantIn(f.told(model, "PARENT")[0].Text, "completed")
	kept := map[string]string{}
	for _, sub := range f.subagents(report, agent.Completed, agent.Completed, agent.Completed) {
		kept[sub.Result] = sub.Sharing.Worktree
		if _, err := os.Stat(sub.Workspace); (err == nil) != (sub.Result != "idled") || sub.Sharing.Mode != "worktree" {
			t.Errorf("the worktree of the subagent that %s: %v", sub.Result, err)
		}
	}
	told := f.told(model, "WRITER")
	f.wantIn(told[0].Text, "first locked/file\nfirst .claude/settings.json\ncommitted")
	f.wantIn(told[1].Text, "denied", "remit.yaml")
	if strings.Contains(told[2].Text, "the secret") || strings.Contains(told[2].Text, "first tracked.key") {
		t.Errorf("a hidden file was read: %s", told[2].Text)
	}
	if text := f.told(model, "IDLER")[0].Text; strings.TrimSpace(text) != "clean" {
		t.Errorf("a new worktree is not clean: %s", text)
	}
	got := f.unconfined(fmt.Sprintf("cat code %[1]s/locked/file; git log --format=%%s; git worktree list | wc -l; git -C %[1]s log --format=%%s; git -C %[2]s log -1 --format=%%s", kept["written"], kept["committed"]))
	if want := "first code\nfirst locked/file\nfirst\n3\nsecond\nfirst\nempty"; got != want || len(report.Changes) != 0 {
		t.Errorf("changes %v, and\n%swant\n%s", report.Changes, got, want)
	}
	f.wantIn(fmt.Sprint(f.told(model, "PARENT")), "changed: code (modified)\n", kept["written"], f.unconfined("git -C "+kept["written"]+" rev-parse HEAD"))
	if homes, _ := os.ReadDir(f.home + "/.cache/remit/homes"); len(homes) != 1 {
		t.Errorf("the caches of worktrees are left: %v", homes)
	}
}

func TestWorkComesBackFromANestedWorktree(t *testing.T) {
	f := newFixture(t)
	f.unconfined("git init -q && git commit -q --allow-empty -m first")
	f.write(f.workspace+"/.env", "the secret")
	f.policy("{version: 1, sandbox: {hide: [.env]}}")
	merge := shellCall("git merge -q $(git worktree list --porcelain | sed -n 's/^HEAD //p') && cat made")
	model := f.scriptModel(scripted.Script{
		// A command that runs meanwhile must not take the new worktrees for its own doing.
		"PARENT": {
			scripted.Call("Bash", `{"command": "touch running; sleep 1000", "run_in_background": true}`),
			shellCall("until rm running; do sleep 0.01; done"),
			delegate("MIDDLE", inWorktree), merge, scripted.Say("done"),
		},
		"MIDDLE": {together(delegate("BOTTOM", inWorktree), delegate("IDLER", inWorktree)), scripted.Say("passed on")},
		"IDLER":  {scripted.Say("idled")},
		"BOTTOM": {
			scripted.Call("Read", fmt.Sprintf(`{"file_path": %q}`, f.workspace+"/.env")),
			shellCall("echo from below >made && git add made && git commit -qm made"), scripted.Say("made"),
		},
	})
	report, _ := f.agent(agent.Completed, "--agent", f.agentFile("subagents: {max_depth: 2}"), "PARENT")
	f.subagents(f.subagents(report, agent.Completed)[0], agent.Completed, agent.Completed)
	f.wantIn(f.told(model, "BOTTOM")[0].Text, "blocked")
	f.wantIn(f.told(model, "PARENT")[3].Text, "from below")
	if got := f.unconfined("git worktree list --porcelain | grep -c -e ^worktree -e ^prunable"); got != "2" || len(report.Gaps) > 0 {
		t.Errorf("%s worktrees, and gaps %q", got, report.Gaps)
	}
}

func TestNoWorktreeOfALinkedRepository(t *testing.T) {
	f := newFixture(t)
	f.unconfined(fmt.Sprintf("git -C %[1]s init -q && git -C %[1]s commit -q --allow-empty -m first && ln -s %[1]s/.git .git", f.outside))
	model := f.scriptModel(scripted.Script{"PARENT": {delegate("NOBODY", inWorktree), scripted.Say("done")}})
	report, _ := f.agent(agent.Completed, "PARENT")
	f.subagents(report)
	f.wantIn(f.told(model, "PARENT")[0].Text, "did not run", "not the top of a git repository")
	if _, err := os.Stat(f.outside + "/.git/worktrees"); err == nil {
		t.Error("the other repository was written to")
	}
}
