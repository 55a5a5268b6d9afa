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

// Where npm also installs the musl build, its longer name sorts last.
func (f *fixture) claude() string {
	return f.peer("@anthropic-ai/claude-code-linux-*/claude")
}

// placingPeers keeps parallel tests from running a half-made copy.
var placingPeers sync.Mutex

// peer returns a program that make tools installed. The first run of the tests
// puts it beside remit, where the ordinary user of the second can reach it.
func (f *fixture) peer(pattern string) string {
	f.Helper()
	placingPeers.Lock()
	defer placingPeers.Unlock()
	path := filepath.Join(filepath.Dir(binDir), filepath.Base(pattern))
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return path
	}
	installed, _ := filepath.Glob("../../.cache/peers/node_modules/" + pattern)
	if len(installed) == 0 {
		f.Fatalf("%s is not installed: run make tools", filepath.Base(pattern))
	}
	if os.Link(installed[0], path) != nil {
		// A child that another test forks could inherit a file open for writing, and make it busy.
		f.check(exec.CommandContext(f.Context(), "cp", installed[0], path).Run())
	}
	return path
}
