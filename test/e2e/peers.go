//go:build linux

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
)

func (f *Fixture) Claude() string { return f.Peer("claude") }

// placePeers puts the programs from npm where any user can run them.
func placePeers(dir string) error {
	for _, pattern := range []string{
		"@anthropic-ai/claude-code-linux-*/claude",
		"@openai/codex-linux-*/vendor/*/bin/codex",
		"@openai/codex-linux-*/vendor/*/bin/codex-code-mode-host", // Codex runs its default model's JavaScript in this.
		"opencode-linux-*/bin/opencode",
	} {
		// Where npm also installs the musl build, its longer name sorts last.
		installed, _ := filepath.Glob(checkout + "/.cache/peers/node_modules/" + pattern)
		path := filepath.Join(dir, filepath.Base(pattern))
		if len(installed) > 0 && os.Link(installed[0], path) != nil {
			if err := exec.Command("cp", installed[0], path).Run(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *Fixture) Peer(name string) string {
	f.Helper()
	path := filepath.Join(filepath.Dir(BinDir), name)
	if _, err := os.Stat(path); err != nil {
		f.Fatalf("%s is not installed: run make tools", name)
	}
	return path
}
