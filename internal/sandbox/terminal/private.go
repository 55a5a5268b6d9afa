//go:build linux

// Package terminal gives a command a terminal of its own, so that it can
// neither type into the user's nor keep it after the run.
//
// The sandbox's init calls [Private], and the host passes the master to [NewRelay].
package terminal

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
)

func isTerminal(fd int) bool {
	_, err := unix.IoctlGetTermios(fd, unix.TCGETS)
	return err == nil
}

// Private returns the command's standard descriptors. If any of the caller's
// is a terminal, a new one stands in for it and becomes the caller's
// controlling terminal; otherwise master and tty are -1.
func Private() (master, tty int, stdio []uintptr, err error) {
	master, tty, stdio = -1, -1, []uintptr{0, 1, 2}
	for fd := range stdio {
		var st unix.Stat_t
		if unix.Fstat(fd, &st) == nil && st.Mode&unix.S_IFMT == unix.S_IFDIR {
			return -1, -1, nil, fmt.Errorf("descriptor %d is a folder, which would lead out of the sandbox", fd)
		}
		if !isTerminal(fd) {
			continue
		}
		if tty < 0 {
			if master, tty, err = openLike(fd); err != nil {
				return -1, -1, nil, err
			}
		}
		stdio[fd] = uintptr(tty)
	}
	return master, tty, stdio, nil
}

func openLike(model int) (master, tty int, err error) {
	const flags = unix.O_RDWR | unix.O_NOCTTY | unix.O_CLOEXEC
	if master, err = unix.Open("/dev/ptmx", flags, 0); err != nil {
		return -1, -1, err
	}
	if err := unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0); err != nil {
		return -1, -1, err
	}
	peer, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(master), unix.TIOCGPTPEER, flags)
	if errno != 0 {
		return -1, -1, errno
	}
	tty = int(peer)
	modes, err := unix.IoctlGetTermios(model, unix.TCGETS)
	if err != nil {
		return -1, -1, err
	}
	if !isTerminal(0) || !isTerminal(1) {
		// Others in the pipeline share the user's terminal, so it goes on translating newlines.
		modes.Oflag &^= unix.OPOST
	}
	return master, tty, errors.Join(unix.IoctlSetTermios(tty, unix.TCSETS, modes), copySize(model, tty), unix.IoctlSetInt(tty, unix.TIOCSCTTY, 0))
}

func copySize(from, to int) error {
	size, err := unix.IoctlGetWinsize(from, unix.TIOCGWINSZ)
	if err != nil {
		return err
	}
	return unix.IoctlSetWinsize(to, unix.TIOCSWINSZ, size)
}
