package sandbox

import (
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/sandbox/cgroup"
	"github.com/remit/remit/internal/sandbox/guard"
	"github.com/remit/remit/internal/sandbox/inside"
	"github.com/remit/remit/internal/sandbox/spawn"
	"github.com/remit/remit/internal/sandbox/wire"
)

// ErrUnsupported is nil where remit can confine commands.
var ErrUnsupported error

// Init does a sandbox's work and exits if this process is the init of one.
// Otherwise it returns at once.
func Init() {
	if bare := os.Args[0] == spawn.BareName; bare || os.Args[0] == spawn.Name && os.Getpid() == 1 {
		inside.Main(bare)
	}
}

// A Sandbox is a set of namespaces, for one command.
type Sandbox struct {
	// starting is init, until connect has set pid and channel, or err.
	starting *spawn.Process
	pid      int
	channel  *wire.Channel
	err      error

	spec   Spec
	cgroup *cgroup.Group
	// warm is set for a sandbox that has waited among the spares of [KeepWarm].
	warm bool
	// bare is set for a sandbox without namespaces.
	bare bool
}

// DiscardSpare ends the init that [spawn.Prepare] began, if no command needed it.
func DiscardSpare() {
	if unused := spawn.Spare(); unused != nil {
		(&Sandbox{starting: unused}).Close()
	}
}

// Start begins to make a sandbox and returns at once, so that the caller can
// work out its [Spec] meanwhile. The caller must close it.
func Start() *Sandbox {
	if spare := spawn.Spare(); spare != nil {
		return &Sandbox{starting: spare}
	}
	if s := takeWarm(); s != nil {
		return s
	}
	return &Sandbox{starting: spawn.Begin(false)}
}

// restart replaces a sandbox whose command has not run.
func (s *Sandbox) restart(bare bool) {
	s.Close()
	*s = Sandbox{starting: spawn.Begin(bare), bare: bare, spec: s.spec}
	s.err = s.sendSpec()
}

// connect waits until init has been started.
func (s *Sandbox) connect() error {
	if s.starting == nil {
		return s.err
	}
	pid, fd, err := s.starting.Wait()
	s.starting, s.pid = nil, pid
	switch {
	case err == nil:
		s.channel, s.err = wire.NewChannel(fd)
	case s.bare, errors.Is(err, unix.EAGAIN), errors.Is(err, unix.ENOMEM), errors.Is(err, unix.EMFILE), errors.Is(err, unix.ENFILE):
		s.err = fmt.Errorf("cannot start the sandbox (%w): free some memory, processes or open files, and run it again", err)
	default:
		s.err = namespaceError(err)
	}
	return s.err
}

func namespaceError(err error) error {
	return wire.UnfitError{Err: fmt.Errorf("cannot create the sandbox's namespaces (%w)", err)}
}

// Close ends the sandbox, and waits until the kernel has taken it down.
func (s *Sandbox) Close() {
	if _ = s.connect(); s.channel != nil {
		s.channel.Close()
	}
	s.wait()
	s.cgroup.Remove()
}

// wait returns when init is gone, and with it every process of its namespace.
func (s *Sandbox) wait() {
	for s.pid > 0 {
		if _, err := unix.Wait4(s.pid, nil, 0, nil); !errors.Is(err, unix.EINTR) {
			s.pid = 0
		}
	}
}

// Quarantine moves aside the protected paths that a run's journal suspects.
func Quarantine(paths []string, until time.Time) ([]record.Quarantined, error) {
	return guard.Quarantine(paths, until)
}
