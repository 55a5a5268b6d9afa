//go:build linux

package inside

import (
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/sandbox/wire"
)

// awaitLease holds back a command whose lease ran out while its sandbox was
// made. It returns the signal that ended the wait, or zero.
func (in *state) awaitLease() syscall.Signal {
	for in.Leased && in.Until.Left() <= 0 {
		m, fds, err := in.host.channel.Receive()
		for _, fd := range fds {
			unix.Close(fd) // Nothing listens yet.
		}
		switch {
		case err != nil:
			return unix.SIGKILL
		case m.Kind == wire.MsgLease:
			in.Until = m.Until
		case m.Kind == wire.MsgSignal && slices.Contains(wire.Ending(), m.Signal):
			return m.Signal
		}
	}
	return 0
}

// renew lets the command run until then.
func (s *supervision) renew(until wire.Instant) {
	left := until.Left()
	if left <= 0 {
		s.stopAll()
		return
	}
	if s.frozen {
		s.signalAll(unix.SIGCONT)
	}
	s.frozen, s.freeze = false, time.After(left)
}

// stopAll freezes the command. It is repeated, as a timer can send SIGCONT.
func (s *supervision) stopAll() {
	s.signalAll(unix.SIGSTOP)
	s.frozen, s.freeze = true, time.After(wire.LeasePoll)
}
