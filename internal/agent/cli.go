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
	"github.com/remit/remit/internal/agent/tools"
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
	stdin, toCLI, inErr := os.Pipe()
	fromCLI, stdout, outErr := os.Pipe()
	if err := errors.Join(inErr, outErr); err != nil {
		for _, file := range []*os.File{stdin, toCLI, fromCLI, stdout} {
			file.Close()
		}
		return nil, err
	}
	p.stdin, p.stdout = toCLI, fromCLI
	a, streams := action.Action{Argv: append([]string{s.cli}, claude.Args(opts)...)}, gate.Streams{Setup: s.cliSetup()}
	ctx, p.cancel = context.WithCancel(ctx)
	go func() {
		defer close(p.done)
		defer stdin.Close()
		defer stdout.Close()
		p.rec, p.err = tools.Pipes{Stdin: stdin, Stdout: stdout, Stderr: &p.stderr}.Run(ctx, s.gate, a, streams)
	}()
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
	case p.rec.Outcome == record.Interrupted || p.rec.ExitCode == 0 && !errors.Is(err, claude.ErrExited):
		return err
	}
	return fmt.Errorf("%w %s", err, strings.TrimSpace(fmt.Sprintf("(it exited with status %d; remit show %s) %s", p.rec.ExitCode, p.rec.ID, p.stderr.lastLine())))
}
