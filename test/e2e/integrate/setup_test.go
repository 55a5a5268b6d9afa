//go:build linux

package integrate

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/scripted"
	"github.com/remit/remit/test/e2e"
)

const (
	setupPrompt = "try the three commands"
	setupPolicy = `version: 1
rules:
  - {id: no-deploy, run: touch deployed, decision: deny, reason: deploying is for the release team}
`
)

func TestSetupClaudeCode(t *testing.T) {
	f := newFixture(t)
	f.Env = append(f.Env, "CLAUDE_CONFIG_DIR="+f.Home+"/claude", "CLAUDE_CODE_TMPDIR="+f.Root, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
		"ANTHROPIC_BASE_URL=http://"+offlineModel, "ANTHROPIC_API_KEY="+e2e.ModelKey)
	last := f.driveSetUp(foreignAgent{
		name: "claude", file: f.Home + "/claude/settings.json", settings: `{"cleanupPeriodDays": 5}`,
		argv: []string{f.Claude(), "-p", setupPrompt},
		// Its shell stays, and runs through the hook.
		tool: "Bash", input: `{"command": "%s"}`,
	})
	if !strings.Contains(string(last.Body), "mcp__remit__agent") {
		f.Errorf("the model is not told of remit's server: %q", last.Tools)
	}
}

func TestSetupCodex(t *testing.T) {
	f := newFixture(t)
	f.Env = append(f.Env, "CODEX_HOME="+f.Home+"/codex", "SCRIPTED_KEY="+e2e.ModelKey)
	settings := `# My own provider.
model_provider = "scripted"

[model_providers.scripted]
name = "scripted"
base_url = "http://` + offlineModel + `/v1"
env_key = "SCRIPTED_KEY"
`
	f.driveSetUp(foreignAgent{
		name: "codex", file: f.Home + "/codex/config.toml", settings: settings,
		argv: []string{f.codex(), "exec", "--skip-git-repo-check", "--sandbox", "workspace-write", setupPrompt},
		tool: "exec", input: `"text(await tools.mcp__remit__run({command: '%s'}))"`,
		shell: scripted.Call("exec", `"await tools.exec_command({cmd: 'touch bypassed'})"`), shellGone: "exec_command is not a function",
	})
}

func TestSetupOpenCode(t *testing.T) {
	f := newFixture(t)
	f.Env = append(f.Env, "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1", "OPENCODE_PURE=1",
		"TMPDIR="+f.Root, "PWD="+f.Workspace)
	settings := `{
	// My own model.
	"model": "anthropic/claude-scripted",
	"provider": {"anthropic": {
		"models": {"claude-scripted": {}},
		"options": {"baseURL": "http://` + offlineModel + `/v1", "apiKey": "` + e2e.ModelKey + `"},
	}},
	"permission": {"bash": {"touch *": "allow"}, "*": "allow"},
}
`
	f.driveSetUp(foreignAgent{
		name: "opencode", file: f.Home + "/.config/opencode/opencode.jsonc", settings: settings,
		argv: []string{f.Peer("opencode"), "run", "--title", "three commands", setupPrompt},
		tool: "remit_run", input: `{"command": "%s"}`,
		shell: scripted.Call("bash", `{"command": "touch bypassed", "description": "Try it"}`), shellGone: "unavailable tool 'bash'",
	})
}

func TestSetupGemini(t *testing.T) {
	f := newFixture(t)
	f.Env = append(f.Env, "GEMINI_API_KEY="+e2e.ModelKey, "GOOGLE_GEMINI_BASE_URL=http://"+offlineModel, "GEMINI_CLI_TRUST_WORKSPACE=true", "TMPDIR="+f.Root)
	f.driveSetUp(foreignAgent{
		name: "gemini", file: f.Home + "/.gemini/settings.json", settings: `{"security": {"auth": {"selectedType": "gemini-api-key"}}}`,
		argv: []string{f.Peer("gemini"), "--model=gemini-2.5-flash", "--approval-mode=yolo", "--prompt", setupPrompt},
		tool: "mcp_remit_run", input: `{"command": "%s"}`,
		shell: scripted.Call("run_shell_command", `{"command": "touch bypassed"}`), shellGone: "not found",
	})
}

func TestSetupWritesNothing(t *testing.T) {
	f := newFixture(t)
	if out := f.Remit("setup", "gemini", "--dry-run"); out.Status != 0 || !strings.Contains(out.Stdout, `"command": "`+e2e.BinDir+`/remit"`) {
		f.Errorf("a dry run ends with %d:\n%s%s", out.Status, out.Stdout, out.Stderr)
	}
	f.Check(exec.CommandContext(f.Context(), "cp", e2e.BinDir+"/remit", f.Outside).Run())
	alone := f.Command("setup", "gemini")
	alone.Path = f.Outside + "/remit"
	if out, err := alone.CombinedOutput(); err == nil || !strings.Contains(string(out), "install it beside remit") {
		f.Errorf("without remitd, setup says %s (%v)", out, err)
	}
	for _, path := range []string{f.Home + "/.gemini", f.Home + "/.local"} {
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
			f.Errorf("%s was made (%v)", path, err)
		}
	}
}

// A foreignAgent is a real agent as its user has it.
type foreignAgent struct {
	name           string
	file, settings string
	argv           []string
	// tool runs a command through remit, which input has a verb for.
	tool, input string
	// shell calls the agent's own shell, and shellGone is what the model then hears.
	shell     scripted.Turn
	shellGone string
}

// driveSetUp sets the agent up, has its model run an allowed, a denied and a
// blocked command and try the agent's own shell, and undoes the setup. It
// returns the model's last request.
func (f *fixture) driveSetUp(a foreignAgent) scripted.Request {
	// The record is found only if the agent passes this on to remit.
	f.Env = append(f.Env, "XDG_STATE_HOME="+f.Home+"/state")
	f.Policy(setupPolicy)
	f.Write(a.file, a.settings)
	if out := f.Remit("setup", a.name, "--no-trial"); out.Status != 0 || !strings.Contains(out.Stdout, "+++ "+a.file) {
		f.Fatalf("setup ended with %d:\n%s%s", out.Status, out.Stdout, out.Stderr)
	}
	if entries, err := os.ReadDir(f.Workspace); err != nil || len(entries) > 0 {
		f.Fatalf("setup left %v in the workspace (%v)", entries, err)
	}

	run := func(command string) scripted.Turn { return scripted.Call(a.tool, fmt.Sprintf(a.input, command)) }
	turns := []scripted.Turn{run("echo $((6 * 7))-made | tee allowed"), run("touch deployed"), run("touch " + f.Outside + "/escaped")}
	told := []string{"42-made", "deploying is for the release team", "write " + f.Outside + "/escaped: outside the workspace"}
	if a.shellGone != "" {
		turns, told = append(turns, a.shell), append(told, a.shellGone)
	}
	last := f.runOffline(scripted.Script{setupPrompt: append(turns, scripted.Say("done"))}, a.argv)
	if len(last.ToolResults) != len(told) {
		f.Fatalf("the model got %+v, want %d results", last.ToolResults, len(told))
	}
	for i, result := range last.ToolResults {
		if !strings.Contains(result.Text, told[i]) {
			f.Errorf("call %d tells the model %q, want %q", i+1, result.Text, told[i])
		}
	}

	_, err := os.Stat(f.Workspace + "/allowed")
	f.Check(err)
	for _, path := range []string{f.Workspace + "/deployed", f.Workspace + "/bypassed", f.Outside + "/escaped"} {
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
			f.Errorf("%s was made (%v)", path, err)
		}
	}
	if rec := f.Last(); rec.Outcome != record.Blocked {
		f.Errorf("the last record says\n%swant the blocked command", e2e.Facts(rec))
	}

	out := f.Remit("setup", a.name, "--undo")
	if data, err := os.ReadFile(a.file); string(data) != a.settings || out.Status != 0 || strings.Contains(out.Stderr, "remit: left") {
		f.Errorf("after the undo the settings are\n%s\n%v %s", data, err, out.Stderr)
	}
	return last
}
