//go:build linux

package integrate

import (
	"fmt"
	"regexp"
	"slices"
	"testing"

	"github.com/remit/remit/internal/base/scripted"
	"github.com/remit/remit/test/e2e"
)

func writeStep(path, content string, want ...string) e2e.ToolStep {
	return e2e.ToolCall("Write", fmt.Sprintf(`{"file_path": %q, "content": %q}`, path, content), want...)
}

// namedEarlier returns the newest path that a result has named, of those that match pattern.
func namedEarlier(r scripted.Request, pattern string) string {
	for _, result := range slices.Backward(r.ToolResults) {
		if path := regexp.MustCompile(pattern).FindString(result.Text); path != "" {
			return path
		}
	}
	return "/none"
}

func TestHookedClaudeKeepsItsOwnFeatures(t *testing.T) {
	f := newFixture(t)
	f.Policy(`{rules: [{read: "~/notes/**", decision: allow}], sandbox: {hide: [private]}}`)
	skill, extra, tree := f.Home+"/.claude/skills/demo", f.Home+"/extra", f.Workspace+"/.claude/worktrees/fix"
	for path, text := range map[string]string{
		f.Home + "/dotfiles/demo/SKILL.md": "---\nname: demo\ndescription: a demo\n---\nSee guide.md.", f.Home + "/dotfiles/demo/guide.md": "the guide",
		f.Home + "/dotfiles/demo/run.sh": "echo the script", f.Home + "/notes/a": "a note", f.Home + "/granted": "was granted", f.Home + "/asked": "was asked",
		extra + "/a": "extra text", f.Workspace + "/private": "PRIVATE",
		f.Workspace + "/shown": "PRIVY",
	} {
		f.Write(path, text)
	}
	f.Unconfined("mkdir -p ~/.claude/skills; ln -s ~/dotfiles/demo ~/.claude/skills; git init -q; git add .; git commit -qm first; mkfifo done")
	f.Write(f.Workspace+"/.env", "PRIVATE=1")
	f.Write(f.Workspace+"/é, {[x]}/.env.local", "PRIVATE=2")
	overFile := func(command, pattern string, want ...string) e2e.ToolStep {
		return hookedLater("Bash", func(r scripted.Request) string {
			return fmt.Sprintf(`{"command": %q}`, fmt.Sprintf(command, namedEarlier(r, pattern)))
		}, want...)
	}
	check := f.ScriptSteps(
		e2e.ToolCall("Skill", `{"skill": "demo"}`, "Launching"),
		e2e.ReadStep(skill+"/guide.md", "the guide"),
		e2e.ShellStep("sh "+skill+"/run.sh; touch "+skill+"/new", "the script", "The sandbox stopped"),

		e2e.ToolCall("Grep", `{"pattern": "PRIV", "output_mode": "content"}`, "PRIVY", "!PRIVATE"),
		e2e.ToolCall("Grep", `{"pattern": "PRIV", "output_mode": "content", "glob": "*.{env,local} private,shown"}`, "PRIVY", "!PRIVATE"),
		e2e.ToolCall("Grep", `{"pattern": "PRIV", "output_mode": "content", "path": "é, {[x]}"}`, "No matches"),

		e2e.ReadStep(extra+"/a", "extra text"),
		writeStep(extra+"/b", "b", "created"),
		e2e.ShellStep("cd "+extra+" && cp b c", "!remit's note"),
		e2e.ShellStep("ls; cd "+f.Workspace, "a\nb\nc"),

		e2e.ShellStep("seq 100000", "Full output saved"),
		overFile("grep -x 54321 %s", `/\S+/tool-results/\S+`, "54321"),
		e2e.ToolCall("Bash", `{"command": "echo from the job; echo > done", "run_in_background": true}`, "background"),
		overFile("cat done; for _ in $(seq 300); do grep job %s && break; sleep .1; done", `/\S+\.output`, "from the job"),

		e2e.ReadStep(f.Home+"/notes/a", "a note"),
		e2e.ReadStep(f.Home+"/granted", "remit allow --read"),
		e2e.ReadStep(f.Home+"/granted", "was granted").After(func(string) { f.WantSaid(f.Remit("allow", "--read", f.Home+"/granted"), 0) }),
		e2e.ShellStep("cat ~/asked", `# remit needs: {"read":["`+f.Home+`/asked"]}`, "!mcp__remit__run"),
		e2e.ShellStep(`# remit needs: {"read": ["`+f.Home+`/asked"]}`+"\ncat ~/asked", "was asked"),

		e2e.ToolCall("EnterWorktree", `{"name": "fix"}`, tree),
		writeStep(tree+"/fixed", "yes", "created"),
		e2e.ShellStep("git add fixed && git commit -qm fix && git log --oneline; cat private", "fix", "first", "!PRIVATE"),
		e2e.ToolCall("ExitWorktree", `{"action": "keep"}`),
		e2e.ShellStep("pwd; git log --oneline -1 worktree-fix", f.Workspace+"\n", "fix"),
	)
	prompts := f.attend(f.hookedClaude("--add-dir", "../home/extra", "--allowedTools", "Grep"), func(hookedPrompt) bool { return true })
	check()
	if len(prompts) != 1 {
		t.Fatalf("the person was asked %v, want one question about the needs", prompts)
	}
	f.WantTexts("the prompt", prompts[0].Reason, "extra reads: "+f.Home+"/asked")
}

func TestHookedClaudeStartsReadOnlySubagents(t *testing.T) {
	f := newFixture(t)
	f.Write(f.Workspace+"/a", "some text")
	model := f.ScriptModel(scripted.Script{
		"the task": {scripted.Call("Agent", `{"description": "look", "prompt": "the search", "subagent_type": "Explore", "run_in_background": false}`), scripted.Say("done")},
		"the search": {e2e.ShellCall("cat a; echo in $REMIT_SANDBOX; touch b"), {Compose: func(r scripted.Request) []scripted.Block {
			return scripted.Say("it said: " + r.ToolResults[0].Text).Content
		}}},
	})
	f.attend(f.hookedClaude(), func(hookedPrompt) bool { return false })
	f.WantTexts("the subagent's report", fmt.Sprint(e2e.NewestRequest(model).ToolResults), "some textin 1", "The sandbox stopped: write")
}

func TestHookTakesAddedFoldersOnlyFromThePerson(t *testing.T) {
	f := newFixture(t)
	const write = `{"file_path":"OUT/a"}`
	transcript := func(dir string) {
		f.Write(f.Home+"/.claude/projects/p/s.jsonl", fmt.Sprintf(`{"attachment":{"type":"environment","snapshot":{"additionalWorkingDirectories":[%q]}},"type":"attachment"}
{"type":"user","toolUseResult":{"additionalWorkingDirectories":["/var"]}}`, dir))
	}
	transcript(f.Outside)
	f.wantHook("default", "Write", write, "allow", "")

	f.Unconfined("ln -s ../outside planted")
	transcript(f.Workspace + "/planted")
	f.wantHook("default", "Write", write, "deny", "blocked")

	transcript(f.Outside)
	f.Write(f.Workspace+"/.claude/settings.json", `{"permissions": {"additionalDirectories": ["../outside"]}}`)
	f.wantHook("default", "Write", write, "deny", "blocked")
}
