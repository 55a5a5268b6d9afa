package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/remit/remit/internal/action"
	"github.com/remit/remit/internal/agent/claude"
	"github.com/remit/remit/internal/gate"
	"github.com/remit/remit/internal/home"
	"github.com/remit/remit/internal/record"
)

// exitPatience is how long the CLI gets to save its conversation and exit.
const exitPatience = 3 * time.Second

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
	stdin, stdout *os.File
	stderr        tail
	cancel        context.CancelFunc
	// done is closed once the process is gone, and rec or err is set.
	done chan struct{}
	rec  *record.Record
	err  error
}

func (s *session) startCLI(ctx context.Context, opts claude.Options) (*cliProcess, error) {
	p := &cliProcess{stderr: tail{max: maxShown}, done: make(chan struct{})}
	streams := gate.Streams{Setup: s.cliSetup()}
	var stderr *os.File
	var inErr, outErr, errErr error
	streams.Stdin, p.stdin, inErr = os.Pipe()
	p.stdout, streams.Stdout, outErr = os.Pipe()
	stderr, streams.Stderr, errErr = os.Pipe()
	if err := errors.Join(inErr, outErr, errErr); err != nil {
		return nil, err
	}
	ctx, p.cancel = context.WithCancel(ctx)
	go func() {
		p.rec, p.err = s.gate.Run(ctx, action.Action{Argv: append([]string{s.cli}, claude.Args(opts)...)}, streams)
		streams.Stdin.Close()
		streams.Stdout.Close()
		streams.Stderr.Close()
	}()
	go func() {
		defer close(p.done)
		defer stderr.Close()
		_, _ = io.Copy(&p.stderr, stderr) // A tail takes everything.
	}()
	return p, nil
}

func (s *session) cliSetup() gate.Setup {
	const configPath = ".claude"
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

// stop returns once the process is gone. With patience, it may first exit by itself.
func (p *cliProcess) stop(patience time.Duration) {
	p.stdin.Close()
	defer time.AfterFunc(patience, p.cancel).Stop()
	go func() { _, _ = io.Copy(io.Discard, p.stdout) }() // Its last words must not block it.
	<-p.done
	p.cancel()
	p.stdout.Close()
}

// explain stops the process, and adds what it left behind to a failure of the protocol.
func (p *cliProcess) explain(err error) error {
	p.stop(exitPatience / 10)
	switch {
	case p.err != nil:
		return p.err
	case p.rec.Outcome == record.Error:
		return fmt.Errorf("the CLI could not be confined, so it did not run: %s", p.rec.Error)
	case p.rec.Outcome == record.Interrupted || p.rec.ExitCode == 0:
		return err
	}
	return fmt.Errorf("%w (it exited with status %d; remit show %s) %s", err, p.rec.ExitCode, p.rec.ID, lastLine(&p.stderr))
}
