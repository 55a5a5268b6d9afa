//go:build linux

package integrate

import (
	"os"
	"strings"
	"testing"

	"github.com/remit/remit/internal/base/record"
)

// install puts a peer on the fixture's PATH under an agent's name.
func (f *fixture) install(agent, peer string) {
	f.Check(os.MkdirAll(f.Root+"/agents", 0o755))
	f.Check(os.Symlink(f.Peer(peer), f.Root+"/agents/"+agent))
	f.PrependPath(f.Root + "/agents")
}

func TestSetupNamesWhatClaudeIgnores(t *testing.T) {
	f := newFixture(t)
	f.install("claude", "claude")
	file := f.Home + "/.claude/settings.json"
	for settings, cause := range map[string]string{
		"{\n\"cleanupPeriodDays\": 30,}": "line 2",
		"// mine\n{}":                    "no comments",
		`{"disableAllHooks": true}`:      "disableAllHooks",
		`{"cleanupPeriodDays": "30"}`:    "must be a number",
	} {
		f.Write(file, settings)
		f.WantSaid(f.Remit("setup", "claude"), record.ExitError, cause, "nothing was changed")
		f.WantOnDisk(file, settings)
	}
	f.Write(file, `{"cleanupPeriodDays": -30, "env": {"ANTHROPIC_BASE_URL": "https://models.example.test"}, "permissions": {"ask": ["Bash"]}}`)
	f.WantSaid(f.Remit("setup", "claude"), record.ExitError, "ignores "+file, "cleanupPeriodDays")
	f.edit(file, "-30", "30")
	f.WantSaid(f.Remit("setup", "claude"), 0, "confirmed: claude")
	f.WantTexts("the user's log", f.Remit("log").Stdout, "!confined=")
}

func TestDoctorRepeatsTheTrial(t *testing.T) {
	f := newFixture(t)
	f.install("codex", "codex")
	f.WantSaid(f.Remit("setup", "codex"), 0, "confirmed: codex")
	f.edit(f.Home+"/.codex/config.toml", "shell_tool = false", "shell_tool = true")
	f.WantSaid(f.Remit("doctor"), record.ExitError, "FAILED  codex: codex still offers its own tool exec_command")
}

func TestSetupOpenCode2(t *testing.T) {
	f := newFixture(t)
	f.install("opencode", "opencode2")
	f.Write(f.Home+"/.config/opencode/opencode.json", `{"permission": {"bash": "allow", "*": "ask"}}`)
	f.WantSaid(f.Remit("setup", "opencode"), 0, "confirmed: opencode")
}

func TestSetupSaysWhenItCannotConfirm(t *testing.T) {
	f := newFixture(t)
	f.Env = append(f.Env, "PATH=/nonexistent")
	for why, args := range map[string][]string{"gemini is not on PATH": {"setup", "gemini"}, "--no-trial": {"setup", "claude", "--no-trial"}} {
		out := f.Remit(args...)
		lines := strings.Split(strings.TrimSpace(out.Stderr), "\n")
		if last := lines[len(lines)-1]; out.Status != 0 || !strings.Contains(last, "NOT CONFIRMED, as "+why) {
			t.Errorf("%q: status %d, and last %q", args, out.Status, last)
		}
	}
	f.Write(f.Home+"/.claude/settings.json", `{"permissions": {"allow": "Bash"}}`)
	f.WantSaid(f.Remit("setup", "claude"), record.ExitError, "permissions.allow", "must be a list", "nothing was changed")

	file := f.Home + "/.config/opencode/opencode.json"
	f.Write(file, `{"agent": {"build": {"permission": {"*": "allow", "bash": "deny"}}}}`)
	f.WantSaid(f.Remit("setup", "opencode"), 0, "NOT CONFIRMED")
	f.edit(file, `"bash": "deny"`, `"edit": "deny"`)
	f.WantSaid(f.Remit("setup", "opencode"), record.ExitError, "agent.build.permission turns")

	// An agent off PATH is found where its installer puts it.
	f.Check(os.MkdirAll(f.Home+"/.local/bin", 0o755))
	f.Check(os.Symlink("/bin/false", f.Home+"/.local/bin/codex"))
	f.WantSaid(f.Remit("setup", "codex"), record.ExitError, "codex did not call its model")
}

func (f *fixture) edit(path, old, replacement string) {
	data, err := os.ReadFile(path)
	f.Check(err)
	f.Write(path, strings.Replace(string(data), old, replacement, 1))
}
