package approval

import (
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func ownedBy(info fs.FileInfo, uid int) bool {
	st, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(st.Uid) == uid
}

// openTerminal returns the controlling terminal, if remit is its foreground job.
func openTerminal() *os.File {
	fd, err := unix.Open("/dev/tty", unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	if group, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP); err != nil || group != unix.Getpgrp() {
		unix.Close(fd)
		return nil
	}
	return os.NewFile(uintptr(fd), "/dev/tty")
}

// readsLines discards what was typed so far, which an earlier command could
// have made the terminal type. It reports whether the terminal is in line mode:
// if not, a full-screen program has it, and a prompt would steal its keys.
func readsLines(tty *os.File) (ok bool) {
	raw, err := tty.SyscallConn()
	return err == nil && raw.Control(func(fd uintptr) {
		modes, err := unix.IoctlGetTermios(int(fd), unix.TCGETS)
		ok = err == nil && modes.Lflag&unix.ICANON != 0 && unix.IoctlSetInt(int(fd), unix.TCFLSH, unix.TCIFLUSH) == nil
	}) == nil && ok
}

// ownSession keeps an approver command off the terminal, and lets one signal end all of it.
func ownSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func killSession(pid int) error { return unix.Kill(-pid, unix.SIGKILL) }

func ownerOf(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Uid) }
