package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/remit/remit/internal/agent/claude"
	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/gate"
	"github.com/remit/remit/internal/sandbox/home"
)

// exitTimeout is how long the CLI gets to save its conversation and exit.
const exitTimeout = 3 * time.Second

// findCLI returns the real path of the CLI. A named one is never replaced by one on PATH.
func findCLI(named string) (string, error) {
	found, err := exec.LookPath(cmp.Or(named, "claude"))
	if err == nil {
		found, err = filepath.Abs(found)
	}
	if err == nil {
		found, err = filepath.EvalSymlinks(found)
	}
	if err != nil {
		return "", fmt.Errorf("cannot find the Claude Code CLI at %q: install @anthropic-ai/claude-code@%s with npm, or set REMIT_CLAUDE to its path", cmp.Or(named, "claude"), claude.TestedVersion)
	}
	return found, nil
}

// A cliProcess is the Claude Code CLI in its sandbox. It can read the workspace
// and reach the gateway, and nothing else: remit carries out all that has an effect.
type cliProcess struct {
	*gate.Process
	stderr tail
}

func (s *session) startCLI(ctx context.Context, opts claude.Options) (_ *cliProcess, err error) {
	p := &cliProcess{stderr: tail{max: maxShown}}
	a := action.Action{Argv: append([]string{s.cli}, claude.Args(opts)...)}
	p.Process, err = s.gate.StartPiped(ctx, a, gate.Streams{Stderr: &p.stderr, Setup: s.cliSetup()})
	if err != nil {
		return nil, err
	}
	return p, nil
}

func (s *session) cliSetup() gate.Setup {
	setup := s.withGateway(s.setup)
	setup.Own, setup.Bare, setup.ReadOnly = "the agent's runtime", true, true
	setup.Env = slices.Concat(setup.Env, claude.Env(path.Join(home.Dir, configPath)))
	setup.Mounts = append(slices.Clone(setup.Mounts), home.Mount{Host: s.folder.config, Path: configPath})
	// A launcher from npm needs its sibling packages.
	setup.Read = []string{s.cli}
	if prefix, _, ok := strings.Cut(s.cli, "/node_modules/"); ok {
		setup.Read = []string{prefix + "/node_modules"}
	}
	return setup
}

// stop returns once the process is gone. It first has the grace period to exit by itself.
func (p *cliProcess) stop(grace time.Duration) {
	p.Stdin.Close()
	defer time.AfterFunc(grace, p.Stop).Stop()
	go func() { _, _ = io.Copy(io.Discard, p.Stdout) }() // Its last output must not block it.
	<-p.Done
	p.Stdout.Close()
}

// explain stops the process, and adds what it left behind to a failure of the protocol.
func (p *cliProcess) explain(err error) error {
	p.stop(exitTimeout / 10)
	switch {
	case p.Err != nil:
		return p.Err
	case p.Record.Outcome == record.Error:
		return fmt.Errorf("the CLI could not be confined, so it did not run: %s", p.Record.Error)
	case p.Record.Outcome == record.Interrupted || p.Record.ExitCode == 0 && !errors.Is(err, claude.ErrExited):
		return err
	}
	return fmt.Errorf("%w %s", err, strings.TrimSpace(fmt.Sprintf("(it exited with status %d; remit show %s) %s", p.Record.ExitCode, p.Record.ID, p.stderr.lastLine())))
}
