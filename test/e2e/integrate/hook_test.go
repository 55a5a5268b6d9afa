//go:build linux

package integrate

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/remit/remit/test/e2e"
)

type hookAnswer struct {
	Effect string                   `json:"permissionDecision"`
	Reason string                   `json:"permissionDecisionReason"`
	Input  struct{ Command string } `json:"updatedInput"`
}

func (f *fixture) feed(cmd *exec.Cmd, input string) e2e.Output {
	f.Helper()
	cmd.Stdin = strings.NewReader(input)
	return f.OutputOf(cmd)
}

func (f *fixture) hookCall(mode, tool, input string) string {
	input = strings.NewReplacer("WS", f.Workspace, "OUT", f.Outside, "HOME", f.Home).Replace(input)
	return fmt.Sprintf(`{"hook_event_name":"PreToolUse","session_id":"s","transcript_path":"%s/.claude/projects/p/s.jsonl","cwd":%q,"permission_mode":%q,"tool_name":%q,"tool_input":%s}`,
		f.Home, f.Workspace, mode, tool, input)
}

// wantHook takes "" for the effect that leaves a call to Claude Code.
func (f *fixture) wantHook(mode, tool, input, effect, reason string) hookAnswer {
	f.Helper()
	out := f.feed(f.Command("hook", "claude"), f.hookCall(mode, tool, input))
	var reply struct{ HookSpecificOutput hookAnswer }
	err := json.Unmarshal([]byte(out.Stdout), &reply)
	answer := reply.HookSpecificOutput
	if err != nil || answer.Effect != effect || !strings.Contains(answer.Reason, reason) {
		f.Errorf("%s %s in mode %s: want %q for %q, got %v", tool, input, mode, effect, reason, out)
	}
	return answer
}

func (f *fixture) runWrapped(command string) e2e.Output {
	cmd := exec.CommandContext(f.Context(), "bash", "-c", command)
	cmd.Dir, cmd.Env = f.Workspace, f.Env
	return f.feed(cmd, "")
}

func TestHookOffersAHeldChange(t *testing.T) {
	f := newFixture(t)
	call := func(mode, command, effect, reason string) string {
		return f.wantHook(mode, "Bash", fmt.Sprintf(`{"command":%q}`, command), effect, reason).Input.Command
	}
	held := f.runWrapped(call("default", "mkdir .vscode; echo mine > .vscode/a", "allow", ""))
	_, approve, _ := strings.Cut(held.Stdout+held.Stderr, "a Bash call of exactly: ")
	call("bypassPermissions", approve, "deny", "in a terminal")
	agreed := call("default", approve, "ask", "+mine")
	f.WantOnDisk(f.Workspace+"/.vscode/a", "")
	f.WantSaid(f.runWrapped(agreed), 0, "applied")
	f.WantOnDisk(f.Workspace+"/.vscode/a", "mine\n")
}

func TestHookDecides(t *testing.T) {
	f := newFixture(t)
	f.Policy(hookPolicy)
	f.Write(f.Workspace+"/remit.yaml", `rules: [{id: no-search, tool: WebSearch, decision: deny}, {id: no-bad, fetch: bad.example.test, decision: deny}, {id: watched, tool: Monitor, decision: ask}]`)
	f.Write(f.Workspace+"/.env", "SECRET")
	f.Unconfined("git init -q; git init -q a/b; mkdir -p src ~/.claude/projects/p/s/tool-results; ln -s ../outside out; ln -s .env env; ln -s /proc/self/cwd here")
	for _, c := range [][4]string{
		{"Bash", `{"command":"ls"}`, "allow", "built-in"},
		{"Bash", `{"command":"git push","Command":"ls"}`, "deny", "no-push"},
		{"Monitor", `{"command":"ls && git push"}`, "deny", "no-push"},
		{"Monitor", `{"command":"ls"}`, "ask", "watched"},
		{"PowerShell", `{"command":"ls"}`, "deny", "Bash"},
		{"Task", `{}`, "deny", "mcp__remit__agent"},
		{"mcp__remit__run", `{"command":"ls"}`, "allow", "own-tool"},
		{"mcp__remit__create_task", `{}`, "", "Claude Code's own"},
		{"mcp__remit__other__run", `{}`, "", "Claude Code's own"},
		{"WebSearch", `{}`, "deny", "remit.yaml:1"},
		{"WebFetch", `{"url":"https://bad.example.test/"}`, "deny", "no-bad"},
		{"WebFetch", `{"url":"https://new.example.test/"}`, "ask", "new.example.test:443"},
		{"Read", `{"file_path":"WS/src/a"}`, "allow", "rule"},
		{"Read", `{"file_path":"env"}`, "deny", "sandbox.hide"},
		{"Read", `{"file_path":"here/src/a"}`, "deny", "/proc"},
		{"Read", `{"file_path":"HOME/.ssh/id_rsa"}`, "deny", "blocked"},
		{"Read", `{"file_path":"HOME/.claude/.credentials.json"}`, "deny", "blocked"},
		{"Read", `{"file_path":"HOME/.claude/projects/p/s/tool-results/a"}`, "allow", "own-file"},
		{"Glob", `{"pattern":"HOME/.local/state/remit/**"}`, "deny", "remit"},
		{"Grep", `{"pattern":"S"}`, "allow", "rule"},
		{"Grep", `{"pattern":"S","path":"/"}`, "deny", "run grep in the shell"},
		{"Grep", `{"pattern":"S","path":"src"}`, "allow", "rule"},
		{"Write", `{"file_path":"src/new/a"}`, "allow", "rule"},
		{"Write", `{"file_path":"a.sql"}`, "ask", "schema"},
		{"Write", `{"file_path":"out/a"}`, "deny", f.Outside + "/a"},
		{"Write", `{"file_path":"HOME/.claude/plans/a.md"}`, "", "Claude Code's own"},
		{"Write", `{"file_path":"HOME/.claude/settings.json"}`, "deny", "blocked"},
		{"Write", `{"file_path":".claude/settings.json"}`, "deny", "protected"},
		{"Write", `{"file_path":"a/b/.vscode/tasks.json"}`, "deny", "it is then held"},
		{"Write", `{"file_path":"src/.git/config"}`, "deny", "protected"},
		{"Edit", `{"file_path":".git/hooks/pre-commit"}`, "deny", "protected"},
		{"NotebookEdit", `{"notebook_path":"OUT/a.ipynb"}`, "deny", "blocked"},
	} {
		f.wantHook("default", c[0], c[1], c[2], c[3])
	}
	f.wantHook("plan", "Write", `{"file_path":"new"}`, "", "rule")
	f.Policy("outside: ask\n")
	f.wantHook("default", "Write", `{"file_path":"OUT/a"}`, "ask", f.Outside+"/a")
	f.wantHook("default", "Write", `{"file_path":"HOME/.config/remit/policy.yaml"}`, "deny", "policy.yaml")
}

func TestHookKeepsClaudesBashRules(t *testing.T) {
	f := newFixture(t)
	f.Write(f.Home+"/.claude/settings.json", `{"permissions": {"allow": ["Bash(rm a)"], "ask": ["Bash(rm *)"],
		"deny": ["Bash(rm -rf:*)", "Bash(run_in_background:true)", "Bash(*)", "Read(a)"]}}`)
	f.Write(f.Workspace+"/.claude/settings.local.json", `{"permissions": {"deny": ["Bash(git push *)"], "ask": ["Bash(rm -rf a)"]}}`)
	f.wantHook("default", "Bash", `{"command":"cd /usr && ls > /tmp/a; sh build.sh"}`, "allow", "built-in")
	f.wantHook("bypassPermissions", "Bash", `{"command":"ls && rm -rf a"}`, "deny", "Bash(rm -rf:*) at "+f.Home+"/.claude/settings.json:2")
	f.wantHook("default", "mcp__remit__run", `{"command":"git push"}`, "deny", "Bash(git push *)")
	f.wantHook("default", "mcp__remit__run", `{"command":"git push","Command":"ls"}`, "deny", "Bash(git push *)")
	f.wantHook("default", "mcp__remit__run", `{"command":"ls","COMMAND":"git push"}`, "deny", "Bash(git push *)")
	f.wantHook("default", "mcp__remit__run", `{"command":"rm a"}`, "ask", "Bash(rm *)")
	f.Write(f.Workspace+"/a", "text")
	f.WantSaid(f.runWrapped(f.wantHook("default", "Bash", `{"command":"rm a"}`, "ask", "Bash(rm *)").Input.Command), 0)
	f.WantOnDisk(f.Workspace+"/a", "")

	f.Write(f.Workspace+"/.claude/settings.json", `{"permissions":`)
	f.WantSaid(f.feed(f.Command("hook", "claude"), f.hookCall("default", "Bash", `{"command":"ls"}`)), 2, "settings.json is not a JSON object")
}

func TestHookKeepsTheLimitsOfHosts(t *testing.T) {
	f := newFixture(t)
	f.Policy(`sandbox: {hosts: ["*.example.test"], http: [{host: git.example.test, allow: ["GET /team/**"]}, {host: docs.example.test, allow: ["GET /**"]}]}`)
	f.wantHook("default", "WebFetch", `{"url":"http://GIT.example.test./other"}`, "deny", "limited-host")
	f.wantHook("default", "WebFetch", `{"url":"https://docs.example.test/other"}`, "allow", "rule")
}

func TestHookAvoidsTheUsersCdFunction(t *testing.T) {
	f := newFixture(t)
	wrapped := f.wantHook("default", "Bash", `{"command":"mkdir src && cd src"}`, "allow", "rule").Input.Command
	if out := f.runWrapped("cd() { echo unconfined; }; " + wrapped + " && pwd"); out.Stdout != f.Workspace+"/src\n" {
		t.Errorf("got %v", out)
	}
}

func TestHookGrantsOnlyWhatAPersonAnswered(t *testing.T) {
	f := newFixture(t)
	f.Policy(hookPolicy)
	f.Write(f.Workspace+"/deploy.sh", "echo $1 >> deployed\n")
	const deploy = `{"command":"sh deploy.sh one"}`
	var unattended hookAnswer
	for _, mode := range []string{"bypassPermissions", "dontAsk", "auto", "unheard-of"} {
		unattended = f.wantHook(mode, "Bash", deploy, "deny", "remit approve")
	}
	f.wantHook("auto", "Write", `{"file_path":"a.sql"}`, "deny", "remit approve")

	shown := f.wantHook("default", "Bash", deploy, "ask", "deploy").Input.Command
	f.WantSaid(f.runWrapped(strings.Replace(shown, " one", " two", 1)), 125, "unknown")
	f.WantSaid(f.runWrapped(strings.Replace(f.wantHook("default", "Bash", `{"command":"ls one"}`, "allow", "").Input.Command, " one", " two", 1)), 125, "not the one")
	f.Write(f.Workspace+"/deploy.sh", "echo changed $1 >> deployed\n")
	f.WantSaid(f.runWrapped(shown), 126, "changed after")
	f.Write(f.Workspace+"/deploy.sh", "echo $1 >> deployed\n")
	f.WantSaid(f.runWrapped(shown), 125, "used")
	f.WantOnDisk(f.Workspace+"/deployed", "")

	// An answer from elsewhere serves one run, however often the hook looks at it.
	id := regexp.MustCompile(`\w+$`).FindString(unattended.Reason)
	f.WantSaid(f.Remit("approve", id, "--scope=once"), 0)
	first, second := f.wantHook("auto", "Bash", deploy, "allow", id), f.wantHook("auto", "Bash", deploy, "allow", id)
	f.WantSaid(f.runWrapped(first.Input.Command), 0)
	f.WantSaid(f.runWrapped(second.Input.Command), 126, "approval_unavailable")
	f.WantOnDisk(f.Workspace+"/deployed", "one\n")

	f.WantSaid(f.Remit("refuse", f.Last().Approval.Request), 0)
	f.wantHook("default", "Bash", deploy, "deny", "refused")

	f.Policy("%s", hookPolicy+`approvals: {command: [echo, '{"decision": "refuse"}']}`)
	f.WantSaid(f.runWrapped(f.wantHook("default", "Bash", `{"command":"sh deploy.sh 3"}`, "allow", "approver").Input.Command), 126, "refused")
	f.wantHook("default", "Write", `{"file_path":"b.sql"}`, "deny", "refused")
}

func TestHookFailsClosed(t *testing.T) {
	f := newFixture(t)
	wantBlocked := func(what string, out e2e.Output) {
		t.Helper()
		if out.Status != 2 || out.Stdout != "" || strings.Count(out.Stderr, "\n") != 1 || !strings.Contains(out.Stderr, what) {
			t.Errorf("want status 2 and one line with %q, got %.500v", what, out)
		}
	}
	good := f.hookCall("default", "Bash", `{"command":"ls"}`)
	for _, c := range [][2]string{
		{"", "empty"}, {good[:len(good)-1], "cut short"}, {good + good, "one JSON object"}, {"null", "tool_name"},
		{good + strings.Repeat(" ", 32<<20), "32 MiB"},
		{strings.Replace(good, "PreToolUse", "Stop", 1), "Stop"},
		{strings.Replace(good, `"default"`, "7", 1), "permission_mode"},
		{f.hookCall("default", "Bash", "null"), "tool_input"},
		{f.hookCall("default", "Bash", `{"command":["ls"]}`), "command"},
		{f.hookCall("default", "Write", `{}`), "file_path"},
		{f.hookCall("default", "Read", `{"file_path":".env "}`), "white space"},
		{f.hookCall("default", "WebFetch", `{"url":"file:///"}`), "url"},
	} {
		wantBlocked(c[1], f.feed(f.Command("hook", "claude"), c[0]))
	}
	for what, args := range map[string]string{
		"missing": "hook", "unknown": "hook codex", "--bad": "hook claude --bad", "arguments": "hook claude more", "absent": "hook claude --policy absent",
	} {
		wantBlocked(what, f.feed(f.Command(strings.Fields(args)...), good))
	}
	f.Policy("default: maybe\n")
	wantBlocked("policy.yaml", f.feed(f.Command("hook", "claude"), good))

	var stderr strings.Builder
	cmd := f.Command("hook", "claude")
	cmd.Stderr = &stderr
	r, w, err := os.Pipe()
	f.Check(err)
	defer r.Close()
	defer w.Close()
	cmd.Stdin = r
	f.Check(cmd.Start())
	// More than a pipe holds is written only once the hook reads.
	_, err = w.Write(make([]byte, 1<<20))
	f.Check(err)
	f.Check(cmd.Process.Signal(syscall.SIGTERM))
	_ = cmd.Wait() // The status is checked below.
	wantBlocked("signal", e2e.Output{Stdout: "", Stderr: stderr.String(), Status: cmd.ProcessState.ExitCode()})
}
