//go:build linux

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
)

func (f *Fixture) Claude() string { return f.Peer("claude") }

// placePeers puts the programs of make tools where any user can run them.
func placePeers(dir string) error {
	for name, pattern := range map[string]string{
		"claude": "node_modules/@anthropic-ai/claude-code-linux-*/claude",
		"codex":  "node_modules/@openai/codex-linux-*/vendor/*/bin/codex",
		// Codex runs its default model's JavaScript in this.
		"codex-code-mode-host": "node_modules/@openai/codex-linux-*/vendor/*/bin/codex-code-mode-host",
		"opencode":             "node_modules/opencode-linux-*/bin/opencode",
		"opencode2":            "opencode2/node_modules/@opencode/cli-linux-*/bin/opencode",
		"gitea":                "gitea/bin/gitea",
		"gemini-cli":           "node_modules/@google/gemini-cli",
	} {
		// Where npm also installs the musl build, its longer name sorts last.
		installed, _ := filepath.Glob(checkout + "/.cache/peers/" + pattern)
		path := filepath.Join(dir, name)
		if len(installed) > 0 && exec.Command("cp", "-RTl", installed[0], path).Run() != nil {
			if err := exec.Command("cp", "-RT", installed[0], path).Run(); err != nil {
				return err
			}
		}
	}
	return os.Symlink("gemini-cli/bundle/gemini.js", filepath.Join(dir, "gemini"))
}

func (f *Fixture) Peer(name string) string {
	f.Helper()
	path := filepath.Join(filepath.Dir(BinDir), name)
	if _, err := os.Stat(path); err != nil {
		f.Fatalf("%s is not installed: run make tools", name)
	}
	return path
}
