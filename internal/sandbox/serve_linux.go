package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/sandbox/terminal"
	"github.com/remit/remit/internal/sandbox/wire"
)

type received struct {
	wire.Message
	fds []int
}

// serve passes signals and the lease in, and answers init, until that says how the command ended.
func (r *run) serve(ctx context.Context) (*wire.Exit, error) {
	messages := make(chan received)
	done := make(chan struct{})
	defer close(done)
	go func(from *wire.Channel) {
		defer close(messages)
		for {
			m, fds, err := from.Receive()
			if err != nil {
				return
			}
			select {
			case messages <- received{m, fds}:
			case <-done:
				for _, fd := range fds {
					unix.Close(fd)
				}
				return
			}
		}
	}(r.channel)
	// What is still being dialled when the command ends is given up.
	dials, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	for cancelled, renew := ctx.Done(), r.sendLease(); ; {
		select {
		case <-renew:
			renew = r.sendLease()
		case <-cancelled:
			// A command whose lease is lost gets no time to clean up.
			cancelled, renew = nil, r.sendLease()
			r.signal(syscall.SIGTERM)
		case sig := <-r.Signals:
			r.forward(sig.(syscall.Signal))
		case m, ok := <-messages:
			if !ok {
				return nil, r.initDied()
			}
			if m.Kind == wire.MsgExit {
				return m.Exit, nil
			}
			if err := r.handle(dials, m); err != nil {
				return nil, errors.Join(err, r.kill())
			}
		}
	}
}

func (r *run) handle(ctx context.Context, m received) error {
	switch m.Kind {
	case wire.MsgReady:
		return r.onReady(m)
	case wire.MsgOpen:
		go r.open(ctx, m)
	case wire.MsgEdit:
		go r.permitEdit(ctx, m)
	case wire.MsgDatagram:
		r.Egress.RefuseDatagram(netip.MustParseAddrPort(m.Dest))
	case wire.MsgListening:
		r.Listening(m.Port)
		r.Egress.Served(m.Port)
		if err := r.session.offer(m.Port); err != nil {
			return fmt.Errorf("cannot offer port %d to the session: %w: set XDG_CACHE_HOME to a local folder with free space", m.Port, err)
		}
	case wire.MsgStopped:
		if r.terminal != nil {
			r.terminal.Suspend()
			r.signal(syscall.SIGCONT)
		}
	}
	return nil
}

func (r *run) onReady(m received) (err error) {
	r.ready, r.confined = true, record.Isolation{Level: record.Full}
	if m.Isolation != nil {
		r.confined = *m.Isolation
		r.Confined(r.confined)
	}
	terminals := m.fds
	if !r.bare {
		if len(m.fds) < 2 {
			return unix.EMFILE
		}
		r.scratch, terminals = os.NewFile(uintptr(m.fds[1]), "scratch"), m.fds[2:]
	}
	if len(terminals) > 0 {
		r.terminal, err = terminal.NewRelay(terminals[0], r.Stdin, r.Stdout, r.Stderr, r.Lend != nil)
		if err == nil && r.Lend != nil {
			r.Lend(r.terminal)
		}
	}
	if err != nil || r.bare {
		return err
	}
	return r.serveNetwork(m.fds[0])
}

func (r *run) kill() error {
	defer r.wait()
	if r.bare {
		return r.channel.Close() // Only init can end the command, and it then does.
	}
	return unix.Kill(r.pid, unix.SIGKILL)
}

func (r *run) initDied() error {
	_ = r.kill() // It is dead already, unless only the channel broke.
	if r.bare {
		return errors.New("the sandbox's init process died, and at the reduced level the command's processes may live on: look for them, then run it again")
	}
	return errors.New("the sandbox's init process died, and the command with it: check the machine's memory, then run it again")
}
