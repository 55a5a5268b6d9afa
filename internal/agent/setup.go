package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/gate"
)

// keepServices runs its arguments. If they succeed and leave a process behind, it says so on its
// standard output, and keeps the sandbox until its standard input ends. The signal 0 only asks.
const keepServices = `"$@" </dev/null >&2 || exit
kill -0 -- -1 2>/dev/null || exit 0
echo
read -r _ || true`

// A setupError is a setup script that did not succeed.
type setupError struct {
	rec    *record.Record
	output *tail
}

func (e setupError) Error() string {
	why := fmt.Sprintf("the setup script ended %s: %s", e.rec.Outcome, record.Headline(e.rec))
	if last := e.output.lastLine(); last != "" {
		why += ": " + last
	}
	return why
}

// runSetup runs the agent's setup script, if it has one, at the top of g's workspace. It
// first ends what the script left running the last time. [session.stopServices] ends the rest.
func (s *session) runSetup(ctx context.Context, g *gate.Gate) error {
	if s.def.Setup == "" {
		return nil
	}
	s.stopServices()
	s.emit(Event{Kind: "setup", Text: s.def.Setup})
	a := action.FromScript(s.def.Setup)
	a.Cwd = g.Workspace
	stdin, release, err := os.Pipe()
	if err != nil {
		return err
	}
	output, lingers, ended := &tail{max: maxShown}, make(signalWriter, 1), make(chan struct{})
	setup := s.checkSandbox()
	setup.Hosts, setup.Wrapper = s.def.SetupHosts, slices.Concat(action.FromScript(keepServices).Argv, []string{"setup"})
	setup.Serves = true
	var rec *record.Record
	go func() {
		defer close(ended)
		defer stdin.Close()
		rec, err = g.WithAllTools().Run(ctx, a, gate.Streams{Stdin: stdin, Stdout: lingers, Stderr: output, Setup: setup, Asking: s.Asking})
		if rec != nil {
			s.recordCheck(ctx, rec)
		}
	}()
	s.stopServices = func() {
		release.Close()
		<-ended
	}
	select {
	case <-lingers:
		return nil
	case <-ended:
	}
	if err == nil && rec.Outcome != record.Succeeded {
		return setupError{rec, output}
	}
	return err
}

// A signalWriter tells that something was written to it.
type signalWriter chan struct{}

func (w signalWriter) Write(p []byte) (int, error) {
	select {
	case w <- struct{}{}:
	default:
	}
	return len(p), nil
}

// checkSandbox returns the sandbox of the setup and the verification. They run
// the agent's code, which must not swap the outputs that were just checked.
func (s *session) checkSandbox() gate.Setup {
	setup := s.setup
	setup.Mounts = slices.Clone(setup.Mounts)
	for i := range setup.Mounts {
		setup.Mounts[i].ReadOnly = true
	}
	return setup
}

// recordCheck takes in the record of the setup or the verification, and notes that it is not the agent's.
func (s *session) recordCheck(ctx context.Context, rec *record.Record) {
	s.mu.Lock()
	s.report.CheckRecords = append(s.report.CheckRecords, rec.ID)
	s.mu.Unlock()
	s.recorded(ctx, rec)
}

// runVerify returns the record of the verify command, or that of the setup if that did not succeed.
func (s *session) runVerify(ctx context.Context) (_ *record.Record, output *tail, err error) {
	g := s.gate
	if s.parent == nil && s.VerifyIn != nil {
		dir, err := s.VerifyIn(ctx)
		if err != nil {
			return nil, nil, err
		}
		if g, err = g.InWorktree(dir); err != nil {
			return nil, nil, err
		}
	}
	err = s.runSetup(ctx, g)
	if failed, ok := errors.AsType[setupError](err); ok {
		return failed.rec, failed.output, nil
	} else if err != nil {
		return nil, nil, err
	}
	s.emit(Event{Kind: "verify", Text: s.def.Verify})
	setup, output := s.checkSandbox(), &tail{max: maxShown}
	if s.def.Setup == "" {
		setup.Alone = true // There are no services to reach, and the agent's own /tmp and servers are not for the check.
	}
	a := action.FromScript(s.def.Verify)
	a.Cwd = g.Workspace
	rec, err := g.WithAllTools().Run(ctx, a, gate.Streams{Stdout: output, Stderr: output, Setup: setup, Asking: s.Asking})
	if err == nil {
		s.recordCheck(ctx, rec)
	}
	return rec, output, err
}
