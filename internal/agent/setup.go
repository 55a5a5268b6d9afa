package agent

import (
	"context"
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

// A scriptError is a script that did not succeed.
type scriptError struct {
	name   string
	rec    *record.Record
	output *tail
}

func (e scriptError) Error() string {
	why := fmt.Sprintf("%s did not succeed: %s", e.name, record.Headline(e.rec))
	if last := e.output.lastLine(); last != "" {
		why += ": " + last
	}
	return why
}

// runSetup runs the agent's setup script, if it has one, at the top of g's workspace. It
// first ends what the script left running the last time. [session.stopServices] ends the rest.
func (s *session) runSetup(ctx context.Context, g *gate.Gate, group string) error {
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
	output := &tail{max: maxShown}
	serving, ended := make(signalWriter, 1), make(chan struct{})
	script, scriptEnded := context.WithCancel(ctx)
	defer scriptEnded() // The agent can call the services, so they must not keep the hosts.
	setup := s.checkSandbox(group)
	setup.Hosts, setup.Serves = s.def.SetupHosts, script
	setup.Wrapper = slices.Concat(action.FromScript(keepServices).Argv, []string{"setup"})
	var rec *record.Record
	go func() {
		defer close(ended)
		defer stdin.Close()
		rec, err = g.WithAllTools().Run(ctx, a, gate.Streams{Stdin: stdin, Stdout: serving, Stderr: output, Setup: setup, Asking: s.Asking})
		if rec != nil {
			s.recordCheck(ctx, rec)
		}
	}()
	s.stopServices = func() {
		release.Close()
		<-ended
	}
	select {
	case <-serving:
		return nil
	case <-ended:
	}
	if err == nil && rec.Outcome != record.Succeeded {
		return scriptError{"the setup script", rec, output}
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
func (s *session) checkSandbox(group string) gate.Setup {
	setup := s.setup
	setup.Group, setup.Mounts = group, slices.Clone(setup.Mounts)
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
