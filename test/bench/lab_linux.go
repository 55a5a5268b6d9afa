package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/remit/remit/internal/base/record"
)

// A lab is a scratch home and its workspaces.
type lab struct {
	options
	// cache holds the programs, and root all else.
	cache, root string
	// codex and claude are the peers' native programs.
	codex, claude string
	// archives are the sources made so far, by their number of files.
	archives map[int]sources
	// carried are the dispatcher's loads measured so far.
	carried map[string]cost
	// panels are the chart so far.
	panels []panel
	// state is the XDG_STATE_HOME of the commands.
	state string
}

// apart returns the lab with an empty state, for work that others' records must not touch.
func (l *lab) apart() *lab {
	other := *l
	other.state = l.root + "/state/" + record.NewID()
	return &other
}

const remitPolicy = `version: 1
default: ask
rules:
  - {id: bench-true, run: "true", decision: allow}
  - {id: bench-touch, run: "touch *", decision: allow}
  - {id: bench-head, run: "head *", decision: allow}
  - {id: bench-tar, run: "tar *", decision: allow}
  - {id: bench-grep, run: "grep *", decision: allow}
  - {id: bench-curl, run: "curl *", decision: allow}
  - {id: bench-env, run: "env *", decision: allow}
  - {id: bench-date, run: "date *", decision: allow}
  - {id: go-test, run: "go test *", decision: allow}
  - {id: go-build, run: "go build *", decision: allow}
  - {id: npm-test, run: "npm test *", decision: allow}
  - {id: cargo, run: "cargo build *", decision: allow}
  - {id: git, run: "git *", decision: allow}
  - {id: bench-rg, run: "rg *", decision: allow}
  - {id: bench-rm, run: "rm *", decision: allow}
  - {id: bench-make, run: "make *", decision: allow}
  - {id: bench-npm, run: "npm ci *", decision: allow}
  - {id: install, run: "npm install *", decision: ask, reason: runs lifecycle scripts}
  - {id: no-push, run: "git push *", decision: deny}
sandbox:
  hide: [".env"]
  protect: ["migrations"]
  hosts: ["registry.example.test", "*.cdn.example.test"]
  env: [CI]
  limits: {timeout: 30m, processes: 2048, memory: 8GiB}
`

const sandboxRuntimeSettings = `{
  "network": {"allowedDomains": ["registry.example.test", "*.cdn.example.test"], "deniedDomains": []},
  "filesystem": {"denyRead": ["~/.ssh", ".env"], "allowWrite": ["."], "denyWrite": ["migrations"]}
}`

func newLab(cache string, o options) (*lab, error) {
	l := &lab{options: o, cache: cache, archives: map[int]sources{}, carried: map[string]cost{}}
	if err := l.findPrograms(); err != nil {
		return nil, err
	}
	// Not in /tmp, which each sandbox treats in its own way.
	root, err := os.MkdirTemp("/var/tmp", "remit-bench-")
	if err != nil {
		return nil, err
	}
	err = writeFiles(root+"/home", map[string]string{
		".config/remit/policy.yaml": remitPolicy,
		".srt-settings.json":        sandboxRuntimeSettings,
		".codex/config.toml":        "",
		".gitconfig":                "[user]\nname = Bench\nemail = bench@example.test\n[init]\ndefaultBranch = main\n[gc]\nauto = 0\n[maintenance]\nauto = false\n",
		".ssh/config":               "Host example.test\n",
		".ssh/id_ed25519":           "not a key\n",
		".npmrc":                    "registry=https://registry.example.test/\n",
		".npm/_cacache/index-v5/0":  "",
		".cache/go-build/README":    "",
		".cargo/config.toml":        "[build]\njobs = 2\n",

		".cargo/registry/cache/example.test/lib-1.0.0.crate": "",
		".cargo/registry/index/example.test/config.json":     "{}",
		"go/pkg/mod/cache/download/example.test/lib/@v/list": "v1.0.0\n",
	})
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(root))
	}
	l.root = root
	return l.apart(), nil
}

// workspace makes a git repository with so many committed source files.
func (l *lab) workspace(files int) (string, error) {
	dir, err := os.MkdirTemp(l.root, "workspace-")
	if err != nil {
		return "", err
	}
	s, err := l.sources(files)
	if err == nil {
		err = writeFiles(dir, map[string]string{".env": "TOKEN=none\n", ".gitignore": ".env\n", "migrations/1.sql": ""})
	}
	for _, argv := range [][]string{
		{"tar", "-xf", s.path}, {"git", "init"}, {"git", "-c", "core.compression=0", "add", "-A"}, {"git", "commit", "-qm", "Start"}, {"sync", "-f", "."},
	} {
		if err == nil {
			_, err = output(l.command(dir, argv...))
		}
	}
	return dir, err
}

// empty leaves an empty folder. It waits for the disk, so that the next run does not.
func (l *lab) empty(dir string) error {
	return errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o755), l.sync())
}

func (l *lab) sync() error {
	_, err := output(l.command(l.root, "sync", "-f", "."))
	return err
}

// file writes a file outside the workspaces, and returns its path.
func (l *lab) file(name, text string) (string, error) {
	return filepath.Join(l.root, name), writeFiles(l.root, map[string]string{name: text})
}

func writeFiles(dir string, files map[string]string) error {
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			return err
		}
	}
	return nil
}

// command prepares a program that knows only the scratch home.
func (l *lab) command(dir string, argv ...string) *exec.Cmd {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + l.root + "/home", "XDG_STATE_HOME=" + l.state, "PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8"}
	return cmd
}

// decode reads the JSON that a program prints.
func (l *lab) decode(into any, dir string, argv ...string) error {
	out, err := output(l.command(dir, argv...))
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(out), into)
}

func output(cmd *exec.Cmd) (string, error) {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", cmd, err, strings.TrimSpace(stderr.String()))
	}
	return strings.TrimSpace(string(out)), nil
}
