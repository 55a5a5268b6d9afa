package sandbox

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"runtime/debug"
	"syscall"

	"github.com/remit/remit/internal/sandbox/spawn"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/journal"
	"github.com/remit/remit/internal/sandbox/guard"
	"github.com/remit/remit/internal/sandbox/hold"
	"github.com/remit/remit/internal/sandbox/mounts"
	"github.com/remit/remit/internal/sandbox/terminal"
	"github.com/remit/remit/internal/sandbox/watch"
	"github.com/remit/remit/internal/sandbox/wire"
)

// Init does a sandbox's work and exits if this process is the init of one.
// Otherwise it returns at once.
func Init() {
	bare := os.Args[0] == spawn.BareName
	if !bare && (os.Args[0] != spawn.Name || os.Getpid() != 1) {
		return
	}
	ch, err := newChannel(spawn.ChannelFD)
	if err != nil {
		os.Exit(1)
	}
	in := &inside{host: hostLink{channel: ch}, failed: make(chan error, 2), gaps: watch.Gaps{Namespaces: bare}}
	var end exit
	end.Result, err = in.run()
	if err = errors.Join(err, in.removePrivate()); err != nil && !errors.As(err, &end.NotStart) {
		end.Failure = err.Error()
		_, end.Unfit = errors.AsType[unfitError](err)
	}
	_ = ch.send(message{Kind: msgExit, Exit: &end}) // If the host is gone, the journal has it all.
	// Under the race detector, os.Exit would keep the host waiting for a second.
	syscall.Exit(0)
}

// inside is the state of init.
type inside struct {
	Spec Spec
	launch
	host hostLink
	// cgroups are the files through which the command joins its cgroups.
	cgroups  []int
	hostRoot int
	landlock int
	table    *mounts.Table
	journal  *journal.Writer
	guard    *guard.Guard
	held     *hold.Set
	// tty is the command's terminal, or -1; stdio is what it inherits.
	tty   int
	stdio []uintptr
	// failed gets the reason why the watcher or the guard gave up.
	failed chan error
	// taskLimit is RLIMIT_NPROC, where that holds the process limit.
	taskLimit int
	// gaps are what a reduced sandbox lacks. Without namespaces table is nil,
	// and private is the folder on disk that holds the home and TMPDIR.
	gaps    watch.Gaps
	private string
}

func (in *inside) run() (Result, error) {
	if err := in.prepare(); err != nil {
		if _, unfit := errors.AsType[unfitError](err); unfit || errors.Is(err, mounts.ErrRefused) {
			return Result{}, unfitError{fmt.Errorf("cannot set up the sandbox: %w", err)}
		}
		return Result{}, fmt.Errorf("cannot set up the sandbox: %w; remit doctor checks this machine", err)
	}
	if sig := in.awaitLease(); sig != 0 {
		return Result{Status: 128 + int(sig), Interrupted: true}, errors.Join(in.table.Wait(), in.guard.Finish())
	}
	var err error
	if in.gaps.Listener {
		// With no watcher, nothing could let go of a file that the command itself changes.
		in.guard.Unwatched()
		_, err = hold.Take(nil, in.Spec.Hold)
	} else {
		in.held, err = hold.Take(in.table, in.Spec.Hold)
	}
	if err != nil {
		return Result{}, errors.Join(err, in.guard.Finish())
	}
	watcher := &watch.Watcher{
		Layout: in.Spec.Layout, Journal: in.journal, Guard: in.guard, Held: in.held, Egress: &in.host,
		HostRoot: in.hostRoot, ProxyConnect: in.landlock < landlockUnixSockets, Unmounted: in.unmounted(),
		FirstExec: func(pid int) error { return errors.Join(in.table.Wait(), in.limit(pid)) },
	}
	var result Result
	pid, err := in.startCommand(watcher)
	started := err == nil
	if started {
		debug.SetGCPercent(100)
		go func() { in.failed <- in.guard.Run() }()
		result, err = in.supervise(pid)
		result.EndDir = watcher.Dir()
	}
	if in.tty >= 0 {
		unix.Close(in.tty)
	}
	err = errors.Join(err, in.guard.Finish(), in.journal.Flush())
	if started {
		result.Isolation = in.isolation()
	}
	return result, err
}

// mapOwnIDs gives the user the same uid and gid in the new user namespace.
func mapOwnIDs(uid, gid string) error {
	for _, file := range [][2]string{{"uid_map", uid + " " + uid + " 1"}, {"setgroups", "deny"}, {"gid_map", gid + " " + gid + " 1"}} {
		if err := writeSetting("/proc/self/"+file[0], file[1]); err != nil {
			return unfitError{fmt.Errorf("map the user's ids: %w", err)}
		}
	}
	return nil
}

func writeSetting(path, value string) error {
	fd, err := unix.Open(path, unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err == nil {
		defer unix.Close(fd)
		_, err = unix.Write(fd, []byte(value))
	}
	if err != nil {
		return &os.PathError{Op: "write", Path: path, Err: err}
	}
	return nil
}

func (in *inside) prepare() (err error) {
	if !in.gaps.Namespaces {
		if err := mapOwnIDs(os.Args[1], os.Args[2]); err != nil {
			return err
		}
	}
	// The command must inherit no descriptor, and must not reach init's through /proc.
	err = errors.Join(unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC), unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0))
	if err != nil {
		return err
	}
	var ready []int
	if !in.gaps.Namespaces {
		dns, err := setUpNetwork()
		if err != nil {
			return networkError(err)
		}
		defer unix.Close(dns)
		ready = []int{dns}
	}
	if err := in.receiveSpec(); err != nil {
		return err
	}
	if in.landlock, err = landlockABI(in.Spec.MaxLandlock); err != nil {
		return err
	}
	if err := in.findGaps(); err != nil {
		return err
	}
	if err := in.furnish(); err != nil {
		return err
	}
	if err := unix.Chdir(in.Spec.Dir); err != nil {
		return fmt.Errorf("enter %s: %w", in.Spec.Dir, err)
	}
	if err := in.receiveLaunch(); err != nil {
		return err
	}
	if in.guard, err = guard.New(in.Spec.Layout, in.table, in.journal); err != nil {
		return err
	}
	if in.table != nil {
		ready = append(ready, in.table.Scratch)
	}
	var master int
	if master, in.tty, in.stdio, err = terminal.Private(); err != nil {
		return fmt.Errorf("open a terminal: %w", err)
	} else if in.tty >= 0 {
		defer unix.Close(master)
		ready = append(ready, master)
	}
	m := message{Kind: msgReady}
	if in.Spec.Reduced {
		if err := in.table.Wait(); err != nil {
			return err
		}
		m.Isolation = new(in.isolation())
	}
	return in.host.channel.send(m, ready...)
}

func (in *inside) furnish() (err error) {
	// The command's umask must not shape the mounts.
	defer unix.Umask(unix.Umask(0))
	if in.gaps.Namespaces {
		return in.furnishOnDisk()
	}
	in.table, err = mounts.Build(mounts.Plan{
		Layout: in.Spec.Layout, Home: in.Spec.Home, CacheDir: in.Spec.CacheDir,
		Files: networkFiles(), ScratchSize: in.Spec.Limits.Memory,
	})
	return err
}

// expect receives a message that comes with at least so many descriptors.
func (in *inside) expect(descriptors int) (message, []int, error) {
	m, fds, err := in.host.channel.receive()
	if err == nil && len(fds) < descriptors {
		err = unix.EMFILE
	}
	return m, fds, err
}

func (in *inside) receiveSpec() error {
	_, fds, err := in.expect(2)
	if err != nil {
		return err
	}
	file := fds[0]
	defer unix.Close(file)
	in.hostRoot = fds[1]
	size, err := unix.Seek(file, 0, io.SeekEnd)
	if err != nil {
		return err
	}
	data := make([]byte, size)
	if _, err := unix.Pread(file, data, 0); err != nil {
		return err
	}
	return wire.Unmarshal(data, &in.Spec)
}

func (in *inside) receiveLaunch() error {
	m, fds, err := in.expect(startFDs)
	if err != nil {
		return err
	}
	if in.launch = *m.Launch; in.gaps.Namespaces && in.Publishes {
		return errors.New("at the reduced level a server is on the host's loopback already, so leave out --publish")
	}
	in.cgroups = fds[startFDs:]
	in.journal = journal.NewWriter(os.NewFile(uintptr(fds[journalFD]), "journal"), os.NewFile(uintptr(fds[packFD]), "pack"))
	for std, fd := range fds[stdinFD : stderrFD+1] {
		if err := errors.Join(unix.Dup3(fd, std, 0), unix.Close(fd)); err != nil {
			return err
		}
	}
	return nil
}
