//go:build linux

package terminal

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// StopSelf stops remit as Ctrl-Z would, and returns when it is continued.
func StopSelf() { stop(false) }

// stop uses SIGTSTP, not SIGSTOP, which would also stop a job that no shell
// can continue. Go cannot give a caught signal its default action back, so
// this asks the kernel.
func stop(wholeJob bool) {
	type sigaction [4]uintptr // The handler comes first: 0 is the default, 1 ignores.
	set := func(action, old *sigaction) {
		const sigsetSize = 8
		_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(unix.SIGTSTP), uintptr(unsafe.Pointer(action)), uintptr(unsafe.Pointer(old)), sigsetSize, 0, 0)
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var goHandler sigaction
	set(&sigaction{1}, &goHandler)
	if wholeJob {
		_ = unix.Kill(0, unix.SIGTSTP) // A process may always signal itself.
	}
	set(&sigaction{}, nil)
	_ = unix.Tgkill(unix.Getpid(), unix.Gettid(), unix.SIGTSTP)
	set(&goHandler, nil)
}
