package sandbox

import (
	"cmp"
	"context"
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/sandbox/cache"
	"github.com/remit/remit/internal/sandbox/cgroup"
	"github.com/remit/remit/internal/sandbox/terminal"
	"github.com/remit/remit/internal/sandbox/wire"
)

// A run is the host's side of a running command.
type run struct {
	*Sandbox
	Host
	terminal *terminal.Relay
	scratch  *os.File
	// ready is set once the command may have started.
	ready bool
	// confined is what is known of the isolation before init's last message.
	confined record.Isolation
	session  *sessionPorts
}

// Configure tells the sandbox what to mount and run, and returns at once, so that
// the caller can get the [Host] ready meanwhile.
func (s *Sandbox) Configure(spec Spec) error {
	var err error
	if s.caches, err = cache.Begin(spec.CacheDir, spec.Layout, spec.Home.Caches); err != nil {
		return err
	}
	spec.CacheDir, spec.LayerDir = s.caches.Dir, s.caches.Layers
	s.spec = spec
	s.spec.Limits = WithDefaults(spec.Limits)
	s.err = s.sendSpec() // That is for Run to report, as it may try another init.
	return nil
}

// sendSpec uses a file, as the spec can outgrow a message.
func (s *Sandbox) sendSpec() error {
	data, err := wire.Marshal(&s.spec)
	if err := cmp.Or(s.awaitSpawn(), err); err != nil {
		return err
	}
	fd, err := unix.MemfdCreate("spec", unix.MFD_CLOEXEC)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), "the sandbox's spec")
	defer file.Close()
	if _, err := file.Write(data); err != nil {
		return err
	}
	root, err := unix.Open("/", unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(root)
	return s.send(wire.Message{Kind: wire.MsgSpec}, fd, root)
}

// send sends what init waits for. If init has failed already, its last message says why.
func (s *Sandbox) send(m wire.Message, fds ...int) error {
	if err := s.channel.Send(m, fds...); !errors.Is(err, unix.EPIPE) && !errors.Is(err, unix.ECONNRESET) {
		return err
	}
	return nil
}

// Run runs the command of a configured sandbox, and returns when all its
// processes are dead. Cancelling ctx ends it as SIGTERM does. The error is a
// [*StartError] if the program could not be started.
func (s *Sandbox) Run(ctx context.Context, host Host) (Result, error) {
	r := &run{Sandbox: s, Host: host}
	session, err := openSessionPorts(host.SessionPorts, r.dialInside)
	if err != nil {
		return Result{}, err
	}
	r.session = session
	end, err := r.launchAndServe(ctx)
	if err != nil && s.warm && !r.ready {
		// The spare was dead. Its init never got ready, so the command has not run.
		s.restart(false)
		end, err = r.launchAndServe(ctx)
	}
	if _, unfit := errors.AsType[*UnfitError](err); unfit && s.spec.Reduced && !r.ready {
		s.restart(true)
		end, err = r.launchAndServe(ctx)
	}
	r.session.close()
	r.terminal.Close()
	r.Egress.Close()
	result := Result{Unanswered: r.Egress.Unanswered()}
	if r.scratch != nil {
		inspectScratch(r.scratch, s.spec, &result)
		s.caches.End(r.scratch)
		r.scratch.Close()
	}
	switch {
	case err != nil:
		return Result{Result: wire.Result{Isolation: r.confined}}, err
	case end.NotStart != nil:
		return Result{}, end.NotStart
	case end.Failure != "" && !r.ready:
		err = &SetupError{end.Failure}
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
	result.Result = end.Result
	return result, err
}

func (r *run) launchAndServe(ctx context.Context) (*wire.Exit, error) {
	if err := r.launch(); err != nil {
		return nil, err
	}
	end, err := r.serve(ctx)
	if err == nil && end.Unfit != nil {
		return nil, &UnfitError{Problem: end.Failure, Cause: *end.Unfit}
	}
	return end, err
}

func (r *run) launch() error {
	if r.err != nil {
		return r.err
	}
	if err := r.checkHello(); err != nil {
		return err
	}
	r.cgroup = cgroup.New(r.spec.Limits.Processes, r.spec.Limits.Memory)
	launch := wire.Launch{Cgroup: r.cgroup.Info, Leased: r.Lease != nil, Publishes: len(r.Publish) > 0, AsksToEdit: r.MayEdit != nil}
	if launch.Leased {
		launch.Until = wire.LeaseEnd(r.Lease)
	}
	fds := []int{
		wire.StdinFD: int(r.Stdin.Fd()), wire.StdoutFD: int(r.Stdout.Fd()), wire.StderrFD: int(r.Stderr.Fd()),
		wire.JournalFD: int(r.Journal.Fd()), wire.FolderFD: int(r.Folder.Fd()),
	}
	return r.send(wire.Message{Kind: wire.MsgStart, Launch: &launch}, append(fds, r.cgroup.JoinFiles...)...)
}
