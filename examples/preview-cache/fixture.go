package main

import (
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/base/scripted"
)

//go:embed project dependency agent.yaml policy.yaml model.json
var files embed.FS

// A fixture is a copy of the example with a scratch home, a model and a registry.
type fixture struct {
	program, root, workspace string
	env, flags               []string
	model                    *httptest.Server
	registry                 *registry
}

func newFixture(root, remit, cli, runtime string) (_ *fixture, err error) {
	f := &fixture{root: root, workspace: root + "/project"}
	switch runtime {
	case "claude":
	case "acp":
		f.flags = []string{"--runtime", runtime, "--command", "opencode acp"}
	default:
		f.flags = []string{"--runtime", runtime}
	}
	f.program, err = filepath.Abs(remit)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(os.CopyFS(root, files), os.Mkdir(root+"/home", 0o700)); err != nil {
		return nil, err
	}
	f.registry, err = newRegistry()
	if err != nil {
		return nil, err
	}
	script, err := f.script()
	if err != nil {
		f.registry.Close()
		return nil, err
	}
	f.model = httptest.NewServer(scripted.New(script))
	f.env = []string{
		"HOME=" + root + "/home", "PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8", "REMIT_NO_PROMPT=1", "REMIT_CLAUDE=" + cli,
		"ANTHROPIC_BASE_URL=" + f.model.URL, "ANTHROPIC_API_KEY=not-a-key", "NPM_CONFIG_REGISTRY=" + f.registry.URL,
	}
	return f, nil
}

func (f *fixture) close() {
	f.model.Close()
	f.registry.Close()
}

func (f *fixture) script() (script scripted.Script, err error) {
	data, err := files.ReadFile("model.json")
	if err != nil {
		return nil, err
	}
	text := strings.NewReplacer("$WORKSPACE", f.workspace, "$REGISTRY", f.registry.host()).Replace(string(data))
	if slices.Contains(f.flags, "acp") { // OpenCode has its own names for remit's tools.
		text = strings.NewReplacer(`"Read"`, `"remit_read"`, `"Edit"`, `"remit_edit"`, `"Write"`, `"remit_write"`, `"Bash"`, `"remit_bash"`).Replace(text)
	}
	if err := json.Unmarshal([]byte(text), &script); err != nil {
		return nil, fmt.Errorf("model.json: %w", err)
	}
	return script, nil
}

// remit shows a command, runs it in the workspace, and returns its exit status.
func (f *fixture) remit(out io.Writer, args ...string) (int, error) {
	fmt.Print("\n$ remit")
	for _, arg := range args {
		if strings.Contains(arg, " ") {
			arg = strconv.Quote(arg)
		}
		fmt.Print(" ", arg)
	}
	fmt.Println()
	cmd := exec.Command(f.program, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = f.workspace, f.env, out, out
	if err := cmd.Run(); cmd.ProcessState == nil {
		return 0, err
	}
	return cmd.ProcessState.ExitCode(), nil
}

// agent runs the agent, which must complete, and returns its report and exit status.
func (f *fixture) agent(args ...string) (*agent.Report, int, error) {
	status, err := f.remit(os.Stdout, slices.Concat([]string{"agent", "--agent", "../agent.yaml", "--report", "../report.json"}, f.flags, args)...)
	if err != nil {
		return nil, 0, err
	}
	path, report := f.root+"/report.json", new(agent.Report)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, 0, fmt.Errorf("remit agent left no report (try remit doctor): %w", err)
	}
	return report, status, errors.Join(json.Unmarshal(data, report), os.Remove(path),
		expect(report.Outcome == agent.Completed, "the agent to complete, but got %s: %s", report.Outcome, report.Error))
}
