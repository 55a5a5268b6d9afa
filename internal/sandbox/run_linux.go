package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/record"
	"github.com/remit/remit/internal/sandbox/cgroup"
	"github.com/remit/remit/internal/sandbox/machine"
	"github.com/remit/remit/internal/sandbox/terminal"
	"github.com/remit/remit/internal/sandbox/wire"
)

// A launch is what init needs beside the spec, to start the command.
type launch struct {
	Cgroup cgroup.Info
	// Leased is set if the command may run only until Until, which the host renews.
	Leased bool
	Until  instant
	// Publishes is set if the host shows ports of the sandbox.
	Publishes bool
}

// A run is the host's side of a running command.
type run struct {
	*Sandbox
	Host
	terminal *terminal.Relay
	scratch  *os.File
	// ready is set once the command may have started.
	ready bool
	// confined is what is known of the isolation before init's last word.
	confined record.Isolation
	// offers withdraws the command's servers from Ports.
	offers []func()
}

// Furnish tells the sandbox what to mount and run, and returns at once, so that
// the caller can get the [Host] ready meanwhile.
func (s *Sandbox) Furnish(spec Spec) error {
	for _, cache := range spec.Home.Caches {
		if err := os.MkdirAll(filepath.Join(spec.CacheDir, cache.Name), 0o700); err != nil {
			return fmt.Errorf("cannot keep the sandbox's caches: %w: set XDG_CACHE_HOME to a writable folder", err)
		}
	}
	s.spec = spec
	s.sendSpec()
	return nil
}

// sendSpec leaves a failure for Run, which may try another init. The spec
// travels in a file, as it can outgrow a message.
func (s *Sandbox) sendSpec() {
	data := wire.Marshal(&s.spec)
	if s.connect() != nil {
		return
	}
	file, err := unix.MemfdCreate("spec", unix.MFD_CLOEXEC)
	if s.err = err; err != nil {
		return
	}
	defer unix.Close(file)
	root, err := unix.Open("/", unix.O_PATH|unix.O_CLOEXEC, 0)
	if s.err = err; err != nil {
		return
	}
	defer unix.Close(root)
	if _, s.err = unix.Write(file, data); s.err == nil {
		s.err = s.order(message{Kind: msgSpec}, file, root)
	}
}

// order sends what init waits for. If init has failed already, its last message says why.
func (s *Sandbox) order(m message, fds ...int) error {
	if err := s.channel.send(m, fds...); !errors.Is(err, unix.EPIPE) && !errors.Is(err, unix.ECONNRESET) {
		return err
	}
	return nil
}

// Run runs the command of a furnished sandbox, and returns when all its
// processes are dead. Cancelling ctx ends it as SIGTERM does. The error is a
// [*StartError] if the program could not be started.
func (s *Sandbox) Run(ctx context.Context, host Host) (Result, error) {
	r := &run{Sandbox: s, Host: host}
	end, err := r.launchAndServe(ctx)
	if err != nil && s.warm && !r.ready {
		// The spare was dead. Its init never got ready, so the command has not run.
		s.restart(false)
		end, err = r.launchAndServe(ctx)
	}
	if _, unfit := errors.AsType[unfitError](err); unfit && s.spec.Reduced && !r.ready {
		s.restart(true)
		end, err = r.launchAndServe(ctx)
	}
	if _, unfit := errors.AsType[unfitError](err); unfit {
		err = fmt.Errorf("%w%s%s; or %s; remit doctor checks this machine", err, FixFollows, machine.Read().Fix(err.Error()), machine.Alternative)
	}
	for _, withdraw := range r.offers {
		withdraw()
	}
	r.terminal.Close()
	r.Egress.Close()
	if r.scratch != nil {
		saveCaches(r.scratch, s.spec)
		r.scratch.Close()
	}
	switch {
	case err != nil:
		return Result{Isolation: r.confined}, err
	case end.NotStart != nil:
		return Result{}, end.NotStart
	case end.Failure != "":
		err = errors.New(end.Failure)
	}
	// The private terminal turns Ctrl-C into a signal that init never sees.
	if r.terminal.Interrupted() && end.Result.Status != 0 {
		end.Result.Interrupted = true
	}
	if s.cgroup.ProcessesReached() {
		end.Result.Reached = append(end.Result.Reached, Processes)
	}
	if s.cgroup.MemoryReached() {
		end.Result.Reached = append(end.Result.Reached, Memory)
	}
	s.cgroup.Remove() // The kernel is taking init down meanwhile.
	return end.Result, err
}

func (r *run) launchAndServe(ctx context.Context) (*exit, error) {
	if err := r.launch(); err != nil {
		return nil, err
	}
	end, err := r.serve(ctx)
	if err == nil && end.Unfit {
		return nil, unfitError{errors.New(end.Failure)}
	}
	return end, err
}

func (r *run) launch() error {
	if r.err != nil {
		return r.err
	}
	r.cgroup = cgroup.New(r.spec.Limits.Processes, r.spec.Limits.Memory)
	orders := launch{Cgroup: r.cgroup.Info, Leased: r.Lease != nil, Publishes: len(r.Publish) > 0}
	if orders.Leased {
		orders.Until = leaseEnd(r.Lease)
	}
	fds := []int{
		stdinFD: int(r.Stdin.Fd()), stdoutFD: int(r.Stdout.Fd()), stderrFD: int(r.Stderr.Fd()),
		journalFD: int(r.Journal.Fd()), packFD: int(r.Pack.Fd()),
	}
	return r.order(message{Kind: msgStart, Launch: &orders}, append(fds, r.cgroup.Entrances...)...)
}

type received struct {
	message
	fds []int
}

func (r *run) serve(ctx context.Context) (*exit, error) {
	messages := make(chan received)
	done := make(chan struct{})
	defer close(done)
	go func(from *channel) {
		defer close(messages)
		for {
			m, fds, err := from.receive()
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
	for cancelled, renew := ctx.Done(), r.tellLease(); ; {
		select {
		case <-renew:
			renew = r.tellLease()
		case <-cancelled:
			// A command whose lease is lost gets no time to clean up.
			cancelled, renew = nil, r.tellLease()
			r.signal(syscall.SIGTERM)
		case sig := <-r.Signals:
			r.forward(sig.(syscall.Signal))
		case m, ok := <-messages:
			if !ok {
				return nil, r.lost()
			}
			if m.Kind == msgExit {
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
	case msgReady:
		return r.begun(m)
	case msgOpen:
		go r.open(ctx, m)
	case msgDatagram:
		r.Egress.RefuseDatagram(netip.MustParseAddrPort(m.Dest))
	case msgListening:
		r.Listening(m.Port)
		r.offers = append(r.offers, r.Ports.Offer(m.Port, func() (net.Conn, error) { return r.dialInside(m.Port) }))
	case msgStopped:
		if r.terminal != nil {
			r.terminal.Suspend()
			r.signal(syscall.SIGCONT)
		}
	}
	return nil
}

func (r *run) begun(m received) (err error) {
	r.ready, r.confined = true, record.Isolation{Level: record.Full}
	if m.Isolation != nil && r.Confined != nil {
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
		r.terminal, err = terminal.NewRelay(terminals[0], r.Stdin, r.Stdout, r.Stderr)
	}
	if err != nil || r.bare {
		return err
	}
	return r.serveNetwork(m.fds[0])
}

func (r *run) kill() error {
	defer r.wait()
	if r.bare {
		return r.channel.file.Close() // Only init can end the command, and it then does.
	}
	return unix.Kill(r.pid, unix.SIGKILL)
}

func (r *run) lost() error {
	_ = r.kill() // It is dead already, unless only the channel broke.
	if r.bare {
		return errors.New("the sandbox's init process died, and at the reduced level the command's processes may live on: look for them, then run it again")
	}
	return errors.New("the sandbox's init process died, and the command with it: check the machine's memory, then run it again")
}
