//go:build linux

package e2e

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/remit/remit/internal/agent/claude"
)

func TestClaudeIsTheTestedVersion(t *testing.T) {
	f := newFixture(t)
	cmd := exec.CommandContext(t.Context(), f.claude(), "--version")
	cmd.Env = append(claude.Env(t.TempDir()), "HOME="+t.TempDir())
	out, err := cmd.Output()
	f.check(err)
	if !strings.HasPrefix(string(out), claude.TestedVersion+" ") {
		t.Errorf("the installed CLI is %q, want %s: run make tools", out, claude.TestedVersion)
	}
}

// placingClaude keeps parallel tests from running a half-made copy.
var placingClaude sync.Mutex

// claude returns the Claude Code binary. The first run of the tests puts it
// beside remit, where the ordinary user of the second can reach it.
func (f *fixture) claude() string {
	f.Helper()
	placingClaude.Lock()
	defer placingClaude.Unlock()
	path := filepath.Dir(binDir) + "/claude"
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return path
	}
	installed, _ := filepath.Glob("../../.cache/peers/node_modules/@anthropic-ai/claude-code-linux-*/claude")
	if len(installed) == 0 {
		f.Fatal("Claude Code is not installed: run make tools")
	}
	// Where npm also installed the musl build, its longer name sorts last.
	if os.Link(installed[0], path) != nil {
		// A child that another test forks could inherit a file open for writing, and make it busy.
		f.check(exec.CommandContext(f.Context(), "cp", installed[0], path).Run())
	}
	return path
}
