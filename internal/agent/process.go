package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/remit/remit/internal/agent/claude"
	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/gate"
	"github.com/remit/remit/internal/sandbox/home"
)

// exitTimeout is how long a runtime gets to save its conversation and exit.
const exitTimeout = 3 * time.Second

// A runtimeProcess is the agent's own program in its sandbox. It can read the workspace
// and reach the gateway, and nothing else: remit carries out all that has an effect.
type runtimeProcess struct {
	*gate.Process
	stderr tail
}

func (s *session) startProcess(ctx context.Context, a action.Action, setup gate.Setup) (_ *runtimeProcess, err error) {
	p := &runtimeProcess{stderr: tail{max: maxShown}}
	p.Process, err = s.gate.StartPiped(ctx, a, gate.Streams{Stderr: &p.stderr, Setup: setup, Asking: s.Asking})
	if err != nil {
		return nil, err
	}
	return p, nil
}

// runtimeSetup is the sandbox of the agent's own program, whose path is free of links.
func (s *session) runtimeSetup(program string) gate.Setup {
	setup := s.withGateway(s.setup)
	setup.Own, setup.Bare, setup.ReadOnly = "the agent's runtime", true, true
	setup.Mounts = append(slices.Clone(setup.Mounts), home.Mount{Host: s.folder.config, Path: configPath})
	// A launcher from npm needs its sibling packages.
	if prefix, _, ok := strings.Cut(program, "/node_modules/"); ok {
		program = prefix + "/node_modules"
	}
	setup.Read = []string{program}
	return setup
}

// stop returns once the process is gone. It first has the grace period to exit by itself.
func (p *runtimeProcess) stop(grace time.Duration) {
	p.Stdin.Close()
	defer time.AfterFunc(grace, p.Stop).Stop()
	go func() { _, _ = io.Copy(io.Discard, p.Stdout) }() // Its last output must not block it.
	<-p.Done
	p.Stdout.Close()
}

// explain stops the process, and adds what it left behind to a failure of the protocol.
func (p *runtimeProcess) explain(err error) error {
	p.stop(exitTimeout / 10)
	switch {
	case p.Err != nil:
		return p.Err
	case p.Record.Outcome == record.Error:
		return fmt.Errorf("the agent did not start: %s", p.Record.Error)
	case p.Record.Outcome == record.Interrupted || p.Record.ExitCode == 0 && !errors.Is(err, claude.ErrExited):
		return err
	}
	exit := fmt.Sprintf("(it exited with status %d; remit show %s) %s", p.Record.ExitCode, p.Record.ID, p.stderr.lastLine())
	return fmt.Errorf("%w %s", err, strings.TrimSpace(exit))
}
