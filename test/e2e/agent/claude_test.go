//go:build linux

package agent

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/remit/remit/internal/agent/claude"
)

func TestClaudeIsTheTestedVersion(t *testing.T) {
	f := newFixture(t)
	cmd := exec.CommandContext(t.Context(), f.Claude(), "--version")
	cmd.Env = append(claude.Env(t.TempDir()), "HOME="+t.TempDir())
	out, err := cmd.Output()
	f.Check(err)
	if !strings.HasPrefix(string(out), claude.TestedVersion+" ") {
		t.Errorf("the installed CLI is %q, want %s: run make tools", out, claude.TestedVersion)
	}
}
