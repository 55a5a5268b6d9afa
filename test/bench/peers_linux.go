package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/agent/claude"
)

var npmPeers = []struct{ name, version string }{
	{"@openai/codex", "0.169.0"},
	{"@anthropic-ai/sandbox-runtime", "0.0.83"},
	{"@anthropic-ai/claude-code", claude.TestedVersion},
}

// install builds the programs and gets the peers, and returns the folder that holds them.
func install(build bool) (cache string, err error) {
	var missing []string
	for _, tool := range []struct{ program, debian string }{
		{"bwrap", "bubblewrap"}, {"socat", "socat"}, {"rg", "ripgrep"}, {"git", "git"}, {"node", "nodejs"}, {"npm", "npm"},
		{"tar", "tar"}, {"grep", "grep"}, {"curl", "curl"}, {"time", "time"}, {"make", "make"}, {"cc", "gcc"},
	} {
		if _, err := exec.LookPath(tool.program); err != nil {
			missing = append(missing, tool.debian)
		}
	}
	if len(missing) > 0 {
		return "", fmt.Errorf("programs are missing from PATH: on Debian, run apt-get install %s", strings.Join(missing, " "))
	}
	module, err := output(exec.Command("go", "list", "-m", "-f", "{{.Dir}}"))
	if err != nil {
		return "", err
	}
	cache = filepath.Join(module, ".cache")
	if build {
		cmd := exec.Command("go", "build", "-trimpath", "-o", cache+"/bench/", "./cmd/...")
		cmd.Dir, cmd.Env = module, append(os.Environ(), "CGO_ENABLED=0")
		if _, err := output(cmd); err != nil {
			return "", err
		}
	}
	for _, peer := range npmPeers {
		if installedVersion(cache, peer.name) == peer.version {
			continue
		}
		npm := exec.Command("npm", "install", "--prefix", cache+"/peers", "--ignore-scripts", "--no-audit", "--no-fund", "--save-exact", peer.name+"@"+peer.version)
		if _, err := output(npm); err != nil {
			return "", err
		}
	}
	return cache, nil
}

// installedVersion is empty for a package that is absent or broken.
func installedVersion(cache, name string) string {
	var manifest struct{ Version string }
	data, err := os.ReadFile(filepath.Join(cache, "peers/node_modules", name, "package.json"))
	if err != nil || json.Unmarshal(data, &manifest) != nil {
		return ""
	}
	return manifest.Version
}

func (l *lab) remit() string   { return l.remits[0] }
func (l *lab) modules() string { return l.cache + "/peers/node_modules" }

func (l *lab) findPrograms() (err error) {
	if len(l.remits) == 0 {
		l.remits = []string{l.cache + "/bench/remit"}
	}
	for i, program := range l.remits {
		if l.remits[i], err = filepath.Abs(program); err != nil {
			return err
		}
	}
	for pattern, program := range map[string]*string{
		"/@openai/codex-linux-*/vendor/*/bin/codex": &l.codex,
		"/@anthropic-ai/claude-code-linux-*/claude": &l.claude,
	} {
		found, _ := filepath.Glob(l.modules() + pattern)
		if len(found) == 0 {
			return fmt.Errorf("nothing matches %s: delete %s, and run again", pattern, l.modules())
		}
		*program = found[0]
	}
	return nil
}

// describe prints the machine and the versions.
func describe(l *lab) error {
	var system unix.Utsname
	cpuinfo, err := os.ReadFile("/proc/cpuinfo")
	if err := errors.Join(err, unix.Uname(&system)); err != nil {
		return err
	}
	fmt.Printf("# Benchmark\n\n- Linux %s, uid %d\n", unix.ByteSliceToString(system.Release[:]), os.Getuid())
	fmt.Printf("- %d × %s %s\n", runtime.NumCPU(), runtime.GOARCH, field(string(cpuinfo), "model name"))
	for _, program := range []string{l.remit(), "bwrap", "node", "tar", "grep", "rg", "curl"} {
		version, err := output(l.command(l.root, program, "--version"))
		if err != nil {
			return err
		}
		version, _, _ = strings.Cut(version, "\n")
		version, _, _ = strings.Cut(version, " libcurl")
		fmt.Printf("- `%s --version`: %s\n", filepath.Base(program), version)
	}
	fmt.Printf("- %s\n", runtime.Version())
	for _, peer := range npmPeers {
		fmt.Printf("- %s %s\n", peer.name, installedVersion(l.cache, peer.name))
	}
	return nil
}

// field returns a value from the "name: value" lines of a file in /proc.
func field(text, name string) string {
	for line := range strings.Lines(text) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
