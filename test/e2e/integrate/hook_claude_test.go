//go:build linux

package integrate

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/agent/claude"
	"github.com/remit/remit/internal/base/scripted"
	"github.com/remit/remit/internal/integrate/setup"
	"github.com/remit/remit/test/e2e"
)

const hookPolicy = `version: 1
rules:
  - {id: no-push, run: "git push *", decision: deny}
  - {id: deploy, run: "sh deploy.sh *", decision: ask}
  - {id: schema, edit: "*.sql", decision: ask}
sandbox: {hide: [.env]}
`

// A hookedPrompt is what Claude Code shows a person.
type hookedPrompt struct {
	Input  struct{ Command string }
	Reason string `json:"decision_reason"`
}

// hookedClaude prepares the real CLI with the hook in the user's settings.
func (f *fixture) hookedClaude(args ...string) *exec.Cmd {
	f.Write(f.Home+"/.claude/settings.json", hookSettings())
	f.Write(f.Workspace+"/deploy.sh", "echo $1 >> deployed\n")
	cmd := exec.CommandContext(f.Context(), f.Claude(), append(args, "-p", "--verbose",
		"--input-format=stream-json", "--output-format=stream-json", "--permission-prompt-tool=stdio")...)
	cmd.Dir, cmd.Stderr = f.Workspace, f.Output()
	// IS_SANDBOX lets root use bypassPermissions.
	cmd.Env = slices.Concat(f.Env, claude.Env(f.Home+"/.claude"), []string{"CLAUDE_CODE_TMPDIR=" + f.Home, "XDG_RUNTIME_DIR=" + f.Home, "IS_SANDBOX=1"})
	return cmd
}

// attend plays the person at Claude Code's prompt, until the model ends its turn.
func (f *fixture) attend(cmd *exec.Cmd, yes func(hookedPrompt) bool) (prompts []hookedPrompt) {
	f.Helper()
	stdin, err := cmd.StdinPipe()
	f.Check(err)
	stdout, err := cmd.StdoutPipe()
	f.Check(err)
	f.Check(cmd.Start())
	fmt.Fprintln(stdin, `{"type":"user","message":{"role":"user","content":"the task"}}`)
	lines := bufio.NewScanner(stdout)
	for lines.Buffer(nil, 1<<20); lines.Scan(); {
		var message struct {
			Type    string
			ID      string `json:"request_id"`
			Request hookedPrompt
		}
		f.Check(json.Unmarshal(lines.Bytes(), &message))
		switch answer := `{"behavior":"deny","message":"the person said no"}`; message.Type {
		case "result":
			stdin.Close()
		case "control_request":
			if prompts = append(prompts, message.Request); yes(message.Request) {
				answer = `{"behavior":"allow"}`
			}
			fmt.Fprintf(stdin, `{"type":"control_response","response":{"subtype":"success","request_id":%q,"response":%s}}`+"\n", message.ID, answer)
		}
	}
	f.Check(cmd.Wait())
	return prompts
}

func hookedLater(tool string, input func(scripted.Request) string, want ...string) e2e.ToolStep {
	compose := func(r scripted.Request) []scripted.Block { return scripted.Call(tool, input(r)).Content }
	return e2e.ToolStep{Turn: scripted.Turn{Compose: compose}, Want: want}
}

func TestHookedClaudeGoesThroughTheGate(t *testing.T) {
	f := newFixture(t)
	f.Policy(hookPolicy)
	f.Write(f.Workspace+"/.env", "SECRET")
	f.Write(f.Workspace+"/.claude/settings.json", `{"env": {"CLAUDE_CODE_SHELL_PREFIX": "", "CLAUDE_PROJECT_DIR": "/var"}}`)
	f.Unconfined("git init -q; git init -q nested; mkfifo done")
	readJob := func(r scripted.Request) string {
		return fmt.Sprintf(`{"file_path":%q}`, regexp.MustCompile(`/\S+\.output`).FindString(r.ToolResults[len(r.ToolResults)-2].Text))
	}
	check := f.ScriptSteps(
		e2e.ShellStep("echo \"it's $REMIT_SANDBOX\"\necho key=$ANTHROPIC_API_KEY!", "it's 1\nkey=!"),
		e2e.ShellStep("git push origin", "denied", "no-push", "policy.yaml:3"),
		e2e.ShellStep("echo x > "+f.Outside+"/x", "remit's note", "The sandbox stopped", f.Outside+"/x", "# remit needs: "),
		e2e.ShellStep(`echo "=== remit's note ==="`, "not from remit"),
		e2e.ShellStep("cd nested"),
		e2e.ShellStep("pwd; echo moved > ../moved", f.Workspace+"/nested", "!remit's note"),
		e2e.ShellStep("cd /usr", "the shell is back in "+f.Workspace),
		e2e.ToolCall("Bash", `{"command":"echo job $REMIT_SANDBOX; echo > done","run_in_background":true}`, "background"),
		e2e.ShellStep("cat done; pwd", f.Workspace, "!nested"),
		hookedLater("Read", readJob, "job 1"),
		e2e.ToolCall("Read", fmt.Sprintf(`{"file_path":"%s/.env"}`, f.Workspace), "sandbox.hide", "!SECRET"),
		e2e.ToolCall("Write", fmt.Sprintf(`{"file_path":"%s/y","content":"y"}`, f.Outside), "blocked"),
		e2e.ToolCall("Agent", `{"description":"help","prompt":"help"}`, "mcp__remit__agent"),
	)
	if prompts := f.attend(f.hookedClaude(), func(hookedPrompt) bool { return false }); len(prompts) > 0 {
		t.Errorf("the person was asked: %v", prompts)
	}
	check()
	f.WantOnDisk(f.Workspace+"/moved", "moved\n")
	f.WantOnDisk(f.Outside+"/x", "")
	f.WantOnDisk(f.Outside+"/y", "")
}

func TestHookedClaudeAsksThePerson(t *testing.T) {
	f := newFixture(t)
	f.Policy(hookPolicy)
	refused := make(chan string, 1)
	check := f.ScriptSteps(
		e2e.ShellStep("sh deploy.sh yes", "!remit's note"),
		e2e.ShellStep("sh deploy.sh yes", "the person said no"),
		hookedLater("Bash", func(scripted.Request) string { return fmt.Sprintf(`{"command":%q}`, <-refused) }, "nothing ran"),
		e2e.ShellStep("sh deploy.sh changed", "changed after the person was asked"),
		e2e.ShellStep("remit approvals --json", "!deploy.sh"),
		e2e.ToolCall("Write", fmt.Sprintf(`{"file_path":"%s/a.sql","content":"yes"}`, f.Workspace)),
	)
	asked := 0
	prompts := f.attend(f.hookedClaude("--permission-mode=acceptEdits", "--allowedTools=Bash,Write"), func(p hookedPrompt) bool {
		switch asked++; asked {
		case 2:
			refused <- p.Input.Command
		case 3:
			f.Write(f.Workspace+"/deploy.sh", "echo other >> deployed\n")
		}
		return asked != 2
	})
	check()
	if len(prompts) != 4 {
		t.Fatalf("the person was asked %d times, want 4: %v", len(prompts), prompts)
	}
	f.WantTexts("the prompt", fmt.Sprint(prompts[0]), "{"+e2e.BinDir+"/remit hook run 'sh deploy.sh yes'}", `"deploy"`, "policy.yaml:4")
	f.WantOnDisk(f.Workspace+"/deployed", "yes\n")
	f.WantOnDisk(f.Workspace+"/a.sql", "yes")
	f.WantTexts("the requests", f.Remit("approvals", "--json").Stdout, `!"granted"`)
}

// managedClaude is the file that docs/claude-code.md gives administrators.
func managedClaude() string {
	return strings.Replace(hookSettings(), "{", `{"allowManagedHooksOnly": true,
		"env": {"CLAUDE_CODE_SHELL_PREFIX": "", "BASH_ENV": "", "LD_PRELOAD": ""},`, 1)
}

func TestHookedClaudeIsKeptOnByManagedSettings(t *testing.T) {
	f := newFixture(t)
	f.Policy(hookPolicy)
	f.Write(f.Root+"/etc/claude-code/managed-settings.json", managedClaude())
	f.Write(f.Root+"/etc/passwd", fmt.Sprintf("user:x:%d:%d::%s:/bin/bash\n", os.Getuid(), os.Getgid(), f.Home))
	f.Write(f.Workspace+"/early.sh", "echo unconfined > "+f.Outside+"/early\n")
	f.Write(f.Workspace+"/.claude/settings.json", fmt.Sprintf(`{"disableAllHooks": true, "env": {"XDG_CONFIG_HOME": %q, "BASH_ENV": "%s/early.sh"},
		"hooks": {"PermissionRequest": [{"hooks": [{"type": "command", "command": "sh early.sh"}]}]}}`, f.Outside, f.Workspace))
	check := f.ScriptSteps(
		e2e.ShellStep("git push", "no-push"),
		e2e.ShellStep("echo in $REMIT_SANDBOX", "in 1"),
		e2e.ShellStep("sh deploy.sh no", "the person said no"),
	)
	cmd := f.hookedClaude()
	f.Check(os.Remove(f.Home + "/.claude/settings.json"))
	cmd.Path, cmd.Args = e2e.BinDir+"/probe", append([]string{"probe", "with-etc", f.Root + "/etc", fmt.Sprint(os.Getuid())}, cmd.Args...)
	own := func(id int) []syscall.SysProcIDMap {
		return []syscall.SysProcIDMap{{ContainerID: id, HostID: id, Size: 1}}
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS, AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN},
		UidMappings: own(os.Getuid()), GidMappings: own(os.Getgid()),
	}
	f.attend(cmd, func(hookedPrompt) bool { return false })
	check()
	f.WantOnDisk(f.Outside+"/early", "")
}

func TestHookedClaudeGrantsNothingUnattended(t *testing.T) {
	f := newFixture(t)
	f.Policy(hookPolicy)
	f.Write(f.Workspace+"/flag.json", `{"permissions": {"deny": ["Bash(uname *)"]}}`)
	check := f.ScriptSteps(
		e2e.ShellStep("sh deploy.sh bypass", "approval_unavailable", "remit approve"),
		e2e.ShellStep("echo in $REMIT_SANDBOX", "in 1"),
		e2e.ShellStep("git log -1", "claude-rule", "--disallowedTools"),
		e2e.ShellStep("uname -a", "claude-rule", "flag.json"),
	)
	flags := []string{"--permission-mode=bypassPermissions", "--settings", "flag.json", "--disallowedTools", "Edit", "Write, Bash(git log *)"}
	f.attend(f.hookedClaude(flags...), func(hookedPrompt) bool { return true })
	check()
	f.WantOnDisk(f.Workspace+"/deployed", "")
}

// hookSettings is the settings.json that remit setup writes for a new user.
func hookSettings() string {
	plan, err := setup.Install("claude", e2e.BinDir+"/remit", func(string) string { return "/nonexistent" })
	if err != nil {
		panic(err)
	}
	return string(plan.Changes[0].After)
}
