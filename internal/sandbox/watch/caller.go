//go:build linux

package watch

import (
	"bytes"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// read copies len(buf) bytes from the caller's memory.
func (c *call) read(addr uint64, buf []byte) error {
	if len(buf) == 0 {
		return nil
	}
	local := []unix.Iovec{{Base: &buf[0]}}
	local[0].SetLen(len(buf))
	n, err := unix.ProcessVMReadv(int(c.tid), local, []unix.RemoteIovec{{Base: uintptr(addr), Len: len(buf)}}, 0)
	if err == nil && n < len(buf) {
		return unix.EFAULT
	}
	return err
}

// write copies buf, which is not empty, to the caller's memory.
func (c *call) write(addr uint64, buf []byte) error {
	local := []unix.Iovec{{Base: &buf[0]}}
	local[0].SetLen(len(buf))
	n, err := unix.ProcessVMWritev(int(c.tid), local, []unix.RemoteIovec{{Base: uintptr(addr), Len: len(buf)}}, 0)
	if err == nil && n < len(buf) {
		return unix.EFAULT
	}
	return err
}

// readString never reads across a page's end, as the next may be unmapped.
func (c *call) readString(addr uint64, buf []byte) (string, error) {
	const chunk = 256
	for have := 0; have < len(buf); {
		from := addr + uint64(have)
		part := buf[have:min(len(buf), have+chunk, have+4096-int(from%4096))]
		if err := c.read(from, part); err != nil {
			return "", err
		}
		if end := bytes.IndexByte(part, 0); end >= 0 {
			return string(buf[:have+end]), nil
		}
		have += len(part)
	}
	return "", unix.ENAMETOOLONG
}

// pathOf returns the path of one of the caller's descriptors, or of its directory.
func (w *Watcher) pathOf(c *call, fd int) (string, error) {
	name := strconv.Itoa(int(c.tid)) + "/cwd"
	if fd != unix.AT_FDCWD {
		name = strconv.Itoa(int(c.tid)) + "/fd/" + strconv.Itoa(fd)
	}
	n, err := unix.Readlinkat(w.proc, name, c.buf[:])
	if err == nil {
		return string(c.buf[:n]), nil
	}
	if fd == unix.AT_FDCWD {
		return "", err
	}
	// A process that is not dumpable closes its fd folder even to init.
	borrowed, err := w.borrow(c, fd)
	if err != nil {
		return "", err
	}
	defer unix.Close(borrowed)
	return os.Readlink(self(borrowed))
}

// borrow returns a duplicate of one of the caller's descriptors.
func (w *Watcher) borrow(c *call, fd int) (int, error) {
	const pidfdThread = unix.O_EXCL
	pidfd, err := unix.PidfdOpen(int(c.tid), pidfdThread)
	if err != nil { // Before Linux 6.9 only a whole process has a pidfd.
		pidfd, err = unix.PidfdOpen(processOf(int(c.tid)), 0)
	}
	if err != nil {
		return -1, err
	}
	defer unix.Close(pidfd)
	if !waiting(w.listener, c.id) {
		return -1, unix.ESRCH
	}
	return unix.PidfdGetfd(pidfd, fd, 0)
}

// self returns the path by which the watcher reaches one of its own descriptors.
func self(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// A status is the text of a thread's status file. It is empty if the thread is gone.
type status []byte

func statusOf(tid int) status {
	text, _ := os.ReadFile("/proc/" + strconv.Itoa(tid) + "/status")
	return text
}

func (s status) number(field string, base int) (uint64, bool) {
	_, rest, _ := bytes.Cut(s, []byte("\n"+field+":\t"))
	digits, _, _ := bytes.Cut(rest, []byte("\n"))
	n, err := strconv.ParseUint(string(digits), base, 64)
	return n, err == nil
}

func processOf(tid int) int {
	pid, _ := statusOf(tid).number("Tgid", 10) // pidfd_open refuses 0.
	return int(pid)
}
