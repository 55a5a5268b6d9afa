//go:build linux

package inside

import (
	"cmp"
	"errors"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/sandbox/approved"
	"github.com/remit/remit/internal/sandbox/wire"
)

// A supervision is init's watch over a started command.
type supervision struct {
	*state
	pid    int
	result wire.Result
	// grace fires when a command that was told to end has had its time.
	grace <-chan time.Time
	// freeze fires when the lease runs out, and again and again while the command is frozen.
	freeze <-chan time.Time
	frozen bool
	// killAgain fires where one kill may have missed a process.
	killAgain <-chan time.Time
}

// supervise returns when the command has ended and nothing else is left in the
// namespace. The time limit is kept here, as the host can be suspended.
func (in *state) supervise(pid int) (wire.Result, error) {
	if in.landlock < landlockScopes || in.bare {
		// Without Landlock's scope the command can signal init, and Go would exit.
		ignoreSignals()
	}
	s := &supervision{state: in, pid: pid}
	exited := make(chan unix.WaitStatus)
	go s.reap(exited)
	orders := make(chan wire.Message)
	go in.host.serve(orders)
	if in.Leased {
		s.renew(in.Until)
	}

	var timeout, count, recheck <-chan time.Time
	if limit := in.Spec.Limits.Timeout; limit > 0 {
		timeout = time.After(limit)
	}
	if in.taskLimit > 0 {
		count = time.Tick(in.countInterval())
	}
	if in.approved != nil {
		recheck = time.Tick(approved.Interval)
	}
	var failure error
	for {
		select {
		case status := <-exited:
			s.countTasks()
			s.result.LeftBehind = s.grace == nil && (!s.bare || hasChildren()) && s.signalAll(0)
			s.killRest(exited)
			s.result.Status = status.ExitStatus()
			if status.Signaled() {
				s.result.Status, s.result.Signal = 128+int(status.Signal()), unix.SignalName(status.Signal())
			}
			return s.result, cmp.Or(failure, in.approved.Check())
		case order, ok := <-orders:
			switch {
			case !ok: // The host is gone.
				orders = nil
				s.killAll()
			case order.Kind == wire.MsgLease:
				s.renew(order.Until)
			default:
				s.result.Interrupted = s.result.Interrupted || slices.Contains(wire.Ending(), order.Signal)
				s.signal(order.Signal)
			}
		case <-s.killAgain:
			s.killAll()
		case <-s.freeze:
			s.stopAll()
		case <-timeout:
			s.reached(wire.Timeout)
			s.signal(unix.SIGTERM)
		case <-count:
			s.countTasks()
		case <-recheck:
			if in.approved.Check() != nil {
				s.killAll()
			}
		case <-s.grace:
			s.killAll()
		case failure = <-in.failed:
			s.killAll()
		}
	}
}

// reap sends the command's status, and closes exited once init has no child left.
func (s *supervision) reap(exited chan<- unix.WaitStatus) {
	defer close(exited)
	for command := s.pid; ; {
		var status unix.WaitStatus
		switch pid, err := unix.Wait4(-1, &status, unix.WUNTRACED|unix.WALL, nil); {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return
		case pid == command && status.Stopped():
			if !s.Leased { // The host would take a freeze for Ctrl-Z.
				s.host.tell(wire.Message{Kind: wire.MsgStopped})
			}
		case pid == command:
			command = 0
			exited <- status
		}
	}
}

// signal reaches the command's process group, as a terminal's would.
func (s *supervision) signal(sig syscall.Signal) {
	// A frozen command may not run, not even to clean up.
	if sig == unix.SIGKILL || s.frozen && slices.Contains(wire.Ending(), sig) {
		s.killAll()
		return
	}
	if s.frozen && sig == unix.SIGCONT {
		return
	}
	// Each kill fails only for a process that has just ended.
	if sig == unix.SIGUSR1 || sig == unix.SIGUSR2 || unix.Kill(-s.pid, sig) != nil {
		_ = unix.Kill(s.pid, sig)
	}
	if slices.Contains(wire.Ending(), sig) && s.grace == nil {
		_ = unix.Kill(-s.pid, unix.SIGCONT)
		s.grace = time.After(wire.Grace)
	}
}

func (s *supervision) reached(limit string) {
	if !slices.Contains(s.result.Reached, limit) {
		s.result.Reached = append(s.result.Reached, limit)
	}
}

// killAll ends every process of the command. In a PID namespace that is one atomic step.
func (s *supervision) killAll() {
	if !s.bare {
		s.signalAll(unix.SIGKILL)
		return
	}
	if hasChildren() {
		s.signalAll(unix.SIGKILL)
	}
	s.killAgain = time.After(time.Millisecond)
}

// killRest returns once exited is closed.
func (s *supervision) killRest(exited <-chan unix.WaitStatus) {
	for {
		s.killAll()
		select {
		case <-exited:
			return
		case <-s.killAgain:
		}
	}
}
