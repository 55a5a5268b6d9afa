//go:build linux

// Package spawn starts this same program again, as a sandbox's init.
//
// Call [Begin], and [Process.Wait] when the process is needed. The package
// imports next to nothing, so that it works before the rest of the program is
// initialised.
package spawn

import (
	"strconv"
	"sync/atomic"
	"syscall"
)

// The argv[0] by which a process knows that it is an init, with and without
// namespaces. Its arguments are the user's uid and gid.
const (
	Name     = "remit-init"
	BareName = "remit-init-reduced"
)

// ChannelFD is init's end of the socket pair that joins it to its parent.
const ChannelFD = 3

// What init may do in its own user namespace. The command gets none of it.
const (
	capDACOverride    = 1
	capDACReadSearch  = 2
	capFowner         = 3
	capSetpcap        = 8
	capNetBindService = 10
	capNetAdmin       = 12
	capSysPtrace      = 19
	capSysAdmin       = 21
)

const namespaces = syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWNET | syscall.CLONE_NEWIPC | syscall.CLONE_NEWUTS

// A Process is an init that is being started.
type Process struct {
	done         chan struct{}
	pid, channel int
	err          error
}

// spare holds the process that [Prepare] began, until [Spare] takes it.
var spare atomic.Pointer[Process]

// Prepare begins an init before it is known to be needed.
func Prepare() { spare.Store(Begin(false)) }

// Spare takes the process that [Prepare] began, or returns nil.
func Spare() *Process { return spare.Swap(nil) }

// Begin starts an init, which has no namespaces if it is bare, and returns at once.
func Begin(bare bool) *Process {
	p := &Process{done: make(chan struct{})}
	go func() {
		defer close(p.done)
		p.pid, p.channel, p.err = start(bare)
	}()
	return p
}

// Wait returns the process's id and the parent's end of the channel, which the caller closes.
func (p *Process) Wait() (pid, channel int, err error) {
	<-p.done
	return p.pid, p.channel, p.err
}

func start(bare bool) (pid, channel int, err error) {
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_SEQPACKET|syscall.SOCK_CLOEXEC|syscall.SOCK_NONBLOCK, 0)
	if err != nil {
		return 0, 0, err
	}
	defer syscall.Close(pair[1])
	name, attr := BareName, &syscall.SysProcAttr{Setsid: true}
	if !bare {
		// A plain fork would make every page of this process fault again. As the
		// parent is then held until the exec, init has to map its own ids.
		name, attr.Cloneflags = Name, namespaces|syscall.CLONE_VM|syscall.CLONE_VFORK
		attr.AmbientCaps = []uintptr{capDACOverride, capDACReadSearch, capFowner, capSetpcap, capNetBindService, capNetAdmin, capSysPtrace, capSysAdmin}
	}
	pid, err = syscall.ForkExec("/proc/self/exe", []string{name, strconv.Itoa(syscall.Geteuid()), strconv.Itoa(syscall.Getegid())}, &syscall.ProcAttr{
		// The thread that starts the command waits for the watcher inside a raw
		// system call. Until then the watcher needs a processor of its own, and
		// the collector must not stop the world.
		Env:   []string{"GOMAXPROCS=2", "GOGC=off"},
		Files: []uintptr{0, 1, 2, ChannelFD: uintptr(pair[1])},
		Sys:   attr,
	})
	if err != nil {
		syscall.Close(pair[0])
		return 0, 0, err
	}
	return pid, pair[0], nil
}
