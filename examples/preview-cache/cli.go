package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/remit/remit/internal/agent/claude"
)

// peers is shared with the tests and the benchmark.
const peers = ".cache/peers"

// findCLI returns the full path of the named CLI, or else of the tested
// release, which it installs if need be.
func findCLI(named string) (string, error) {
	if named != "" {
		return filepath.Abs(named)
	}
	const name = "@anthropic-ai/claude-code"
	folder := peers + "/node_modules/" + name
	var manifest struct{ Version string }
	if data, err := os.ReadFile(folder + "/package.json"); err != nil || json.Unmarshal(data, &manifest) != nil || manifest.Version != claude.TestedVersion {
		fmt.Printf("Installing Claude Code %s in %s.\n", claude.TestedVersion, peers)
		npm := exec.Command("npm", "install", "--prefix", peers, "--ignore-scripts", "--no-audit", "--no-fund", "--save-exact", name+"@"+claude.TestedVersion)
		npm.Stderr = os.Stderr
		if err := npm.Run(); err != nil {
			return "", fmt.Errorf("cannot install Claude Code with npm: %w", err)
		}
	}
	// Where npm also installed the musl build, its longer name sorts last.
	found, _ := filepath.Glob(folder + "-linux-*/claude")
	if len(found) == 0 {
		return "", fmt.Errorf("%s holds no Claude Code for Linux: on Linux, delete that folder and run again", peers)
	}
	return filepath.Abs(found[0])
}
