package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/base/release"
	"github.com/remit/remit/internal/sandbox/machine"
	"github.com/remit/remit/internal/sandbox/wire"
)

const namespaces = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS

// initCapabilities are what init may do in its own user namespace. The command gets none of them.
var initCapabilities = []uintptr{
	unix.CAP_DAC_OVERRIDE, unix.CAP_DAC_READ_SEARCH, unix.CAP_FOWNER, unix.CAP_SETPCAP,
	unix.CAP_NET_BIND_SERVICE, unix.CAP_NET_ADMIN, unix.CAP_SYS_PTRACE, unix.CAP_SYS_ADMIN,
}

// helloTimeout bounds the wait for a program that has init's name and is something else.
const helloTimeout = time.Minute

// openInits maps paths to open files. A program that runs on through an upgrade so keeps the init that matches it.
var openInits sync.Map

func openInit(path string) (*os.File, error) {
	if file, ok := openInits.Load(path); ok {
		return file.(*os.File), nil
	}
	if path == "" {
		return nil, fmt.Errorf("%s is neither beside this program nor on PATH, outside the folders that commands can write: install it with %s",
			InitName, release.InstallCommand(InitName))
	}
	file, err := os.OpenFile(path, unix.O_PATH, 0)
	if err == nil {
		err = unix.Access(path, unix.X_OK)
	}
	if err != nil {
		file.Close()
		return nil, fmt.Errorf("cannot run %s (%w): install it there, as it comes with remit", path, cmp.Or(errors.Unwrap(err), err))
	}
	if first, opened := openInits.LoadOrStore(path, file); opened {
		return first.(*os.File), file.Close()
	}
	return file, nil
}

// newChannel returns one end of a socket pair, and the descriptor of the other.
func newChannel() (ours *wire.Channel, theirs int, err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, -1, err
	}
	ours, err = wire.NewChannel(pair[0])
	return ours, pair[1], err
}

// spawn starts init, and sets the sandbox's pid and channel.
func (s *Sandbox) spawn() error {
	program, err := openInit(s.initPath)
	if err != nil {
		return err
	}
	self, err := os.OpenFile("/proc/self/exe", unix.O_PATH, 0)
	if err != nil {
		return s.spawnError(err)
	}
	defer self.Close()
	var theirs int
	s.channel, theirs, err = newChannel()
	if err != nil {
		return s.spawnError(err)
	}
	defer unix.Close(theirs)

	mode, attr := wire.WithoutNamespaces, &syscall.SysProcAttr{Setsid: true}
	if !s.bare {
		// A plain fork would make every page of this process fault again. As the
		// parent is then held until the exec, init has to map its own ids.
		mode, attr.Cloneflags = wire.WithNamespaces, namespaces|unix.CLONE_VM|unix.CLONE_VFORK
		attr.AmbientCaps = initCapabilities
	}
	// Once init has threads, each growth of its table of descriptors takes milliseconds. A long list has it grow now.
	files := slices.Repeat([]uintptr{^uintptr(0)}, 130)
	copy(files, []uintptr{0, 1, 2, wire.ChannelFD: uintptr(theirs), wire.InitFD: program.Fd(), wire.HostProgramFD: self.Fd()})
	argv := []string{InitName, mode, strconv.Itoa(os.Geteuid()), strconv.Itoa(os.Getegid())}
	s.pid, err = syscall.ForkExec(fmt.Sprint("/proc/self/fd/", wire.InitFD), argv, &syscall.ProcAttr{
		// The thread that starts the command waits for the watcher inside a raw
		// system call. Until then the watcher needs a processor of its own, and
		// the collector must not stop the world.
		Env:   []string{"GOMAXPROCS=2", "GOGC=off"},
		Files: files,
		Sys:   attr,
	})
	if err != nil {
		return s.spawnError(err)
	}
	return nil
}

func (s *Sandbox) spawnError(err error) error {
	errno, _ := errors.AsType[syscall.Errno](err)
	switch {
	case errno == unix.ENOEXEC, errno == unix.ENOENT, errno == unix.ETXTBSY:
		return s.wrongInit(fmt.Sprintf("does not start (%v)", err))
	case s.bare, errno == unix.EAGAIN, errno == unix.ENOMEM, errno == unix.EMFILE, errno == unix.ENFILE:
		return fmt.Errorf("cannot start the sandbox (%w): free some memory, processes or open files, and run it again", err)
	}
	return &UnfitError{
		Problem: fmt.Sprintf("cannot create the sandbox's namespaces (%v)", err),
		Cause:   machine.Cause{Step: machine.Namespaces, Errno: int(errno)},
	}
}

// checkHello reads init's first message, and refuses an init of another build.
func (s *Sandbox) checkHello() error {
	if err := s.channel.SetDeadline(time.Now().Add(helloTimeout)); err != nil {
		return err
	}
	m, _, err := s.channel.Receive()
	own := wire.OwnHello()
	switch {
	case err == nil && m.Kind == wire.MsgHello && own.Matches(m.Hello):
		return s.channel.SetDeadline(time.Time{})
	case err == nil && m.Hello.Release != "" && own.Release != "":
		err = s.wrongInit(fmt.Sprintf("is of release %.60s, and this program of %s", m.Hello.Release, own.Release))
	case err == nil:
		err = s.wrongInit("is of another build than this program")
	default:
		err = s.wrongInit("did not answer, so it is not remit's init, unless memory or processes ran out")
	}
	_ = unix.Kill(s.pid, unix.SIGKILL) // It may have ended.
	return err
}

// wrongInit also forgets the open file, so that the next run takes what is installed by then.
func (s *Sandbox) wrongInit(problem string) error {
	if !s.warm { // A spare may just have been killed, and is started again.
		openInits.Delete(s.initPath)
	}
	return fmt.Errorf("%s %s: install both from the same release, and start this program again", s.initPath, problem)
}
