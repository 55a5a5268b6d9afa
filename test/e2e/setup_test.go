//go:build linux

package e2e

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/test/scripted"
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
	f.env = append(f.env, "CLAUDE_CONFIG_DIR="+f.home+"/claude", "CLAUDE_CODE_TMPDIR="+f.root, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
		"ANTHROPIC_BASE_URL=http://"+offlineModel, "ANTHROPIC_API_KEY="+modelKey)
	last := f.driveSetUp(foreignAgent{
		name: "claude", file: f.home + "/claude/settings.json", settings: `{"cleanupPeriodDays": 5}`,
		argv: []string{f.claude(), "-p", setupPrompt},
		// Its shell stays, and runs through the hook.
		tool: "Bash", input: `{"command": "%s"}`,
	})
	if !strings.Contains(string(last.Body), "mcp__remit__agent") {
		f.Errorf("the model is not told of remit's server: %q", last.Tools)
	}
}

func TestSetupCodex(t *testing.T) {
	f := newFixture(t)
	f.env = append(f.env, "CODEX_HOME="+f.home+"/codex", "SCRIPTED_KEY="+modelKey)
	settings := `# My own provider.
model_provider = "scripted"

[model_providers.scripted]
name = "scripted"
base_url = "http://` + offlineModel + `/v1"
env_key = "SCRIPTED_KEY"
`
	f.driveSetUp(foreignAgent{
		name: "codex", file: f.home + "/codex/config.toml", settings: settings,
		argv: []string{f.codex(), "exec", "--skip-git-repo-check", "--sandbox", "workspace-write", setupPrompt},
		tool: "exec", input: `"text(await tools.mcp__remit__run({command: '%s'}))"`,
		shell: scripted.Call("exec", `"await tools.exec_command({cmd: 'touch bypassed'})"`), shellGone: "exec_command is not a function",
	})
}

func TestSetupOpenCode(t *testing.T) {
	f := newFixture(t)
	f.env = append(f.env, "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1", "OPENCODE_PURE=1",
		"TMPDIR="+f.root, "PWD="+f.workspace)
	settings := `{
	// My own model.
	"model": "anthropic/claude-scripted",
	"provider": {"anthropic": {
		"models": {"claude-scripted": {}},
		"options": {"baseURL": "http://` + offlineModel + `/v1", "apiKey": "` + modelKey + `"},
	}},
	"permission": {"bash": {"touch *": "allow"}, "*": "allow"},
}
`
	f.driveSetUp(foreignAgent{
		name: "opencode", file: f.home + "/.config/opencode/opencode.jsonc", settings: settings,
		argv: []string{f.peer("opencode"), "run", "--title", "three commands", setupPrompt},
		tool: "remit_run", input: `{"command": "%s"}`,
		shell: scripted.Call("bash", `{"command": "touch bypassed", "description": "Try it"}`), shellGone: "unavailable tool 'bash'",
	})
}

func TestSetupWritesNothing(t *testing.T) {
	f := newFixture(t)
	if out := f.remit("setup", "gemini", "--dry-run"); out.status != 0 || !strings.Contains(out.stdout, `"command": "`+binDir+`/remit"`) {
		f.Errorf("a dry run ends with %d:\n%s%s", out.status, out.stdout, out.stderr)
	}
	f.check(exec.CommandContext(f.Context(), "cp", binDir+"/remit", f.outside).Run())
	alone := f.command("setup", "gemini")
	alone.Path = f.outside + "/remit"
	if out, err := alone.CombinedOutput(); err == nil || !strings.Contains(string(out), "install it beside remit") {
		f.Errorf("without remitd, setup says %s (%v)", out, err)
	}
	for _, path := range []string{f.home + "/.gemini", f.home + "/.local"} {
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
	f.env = append(f.env, "XDG_STATE_HOME="+f.home+"/state")
	f.policy(setupPolicy)
	f.write(a.file, a.settings)
	if out := f.remit("setup", a.name); out.status != 0 || !strings.Contains(out.stdout, "+++ "+a.file) {
		f.Fatalf("setup ended with %d:\n%s%s", out.status, out.stdout, out.stderr)
	}
	if entries, err := os.ReadDir(f.workspace); err != nil || len(entries) > 0 {
		f.Fatalf("setup left %v in the workspace (%v)", entries, err)
	}

	run := func(command string) scripted.Turn { return scripted.Call(a.tool, fmt.Sprintf(a.input, command)) }
	turns := []scripted.Turn{run("echo $((6 * 7))-made | tee allowed"), run("touch deployed"), run("touch " + f.outside + "/escaped")}
	told := []string{"42-made", "deploying is for the release team", "write " + f.outside + "/escaped: outside the workspace"}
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

	_, err := os.Stat(f.workspace + "/allowed")
	f.check(err)
	for _, path := range []string{f.workspace + "/deployed", f.workspace + "/bypassed", f.outside + "/escaped"} {
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
			f.Errorf("%s was made (%v)", path, err)
		}
	}
	if rec := f.last(); rec.Outcome != record.Blocked {
		f.Errorf("the last record says\n%swant the blocked command", facts(rec))
	}

	out := f.remit("setup", a.name, "--undo")
	if data, err := os.ReadFile(a.file); string(data) != a.settings || out.status != 0 || strings.Contains(out.stderr, "remit: left") {
		f.Errorf("after the undo the settings are\n%s\n%v %s", data, err, out.stderr)
	}
	return last
}
