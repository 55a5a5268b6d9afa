//go:build linux

package watch

import (
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Without a network namespace the command's sockets are the host's. So the
// watcher makes each itself, tied to loopback in a way that only a capability
// undoes, and never leaves a TCP connect to the kernel.

func (w *Watcher) socket(c *call) answer {
	fd, err := w.loopbackSocket(int(int32(c.args[0])), int(c.args[1])&unix.SOCK_NONBLOCK)
	if err != nil {
		return result(err)
	}
	return w.inject(c, fd, c.args[1]&unix.SOCK_CLOEXEC != 0)
}

func (w *Watcher) loopbackSocket(family, flags int) (int, error) {
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|flags, 0)
	if err != nil || family == unix.AF_UNIX {
		return fd, err
	}
	var st unix.Stat_t
	if err := errors.Join(unix.BindToDevice(fd, "lo"), unix.Fstat(fd, &st)); err != nil {
		unix.Close(fd)
		return -1, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.handedOut[st.Ino] = true
	return fd, nil
}

// socketOf returns the socket that c connects. Where a container's profile
// forbids borrowing it, a new one takes its place, without its options.
func (w *Watcher) socketOf(c *call, family uint16) (int, error) {
	number := int(int32(c.args[0]))
	socket, err := w.borrow(c, number)
	if w.Unmounted == nil || !errors.Is(err, unix.EPERM) && !errors.Is(err, unix.ENOSYS) {
		return socket, err
	}
	if family != unix.AF_INET && family != unix.AF_INET6 && family != unix.AF_UNIX {
		return -1, unix.EAFNOSUPPORT
	}
	info, err := os.ReadFile(fmt.Sprintf("/proc/%d/fdinfo/%d", c.tid, number))
	if err != nil {
		return -1, unix.EBADF
	}
	var flags int
	_, rest, _ := strings.Cut(string(info), "flags:")
	if _, err := fmt.Sscanf(rest, "%o", &flags); err != nil {
		return -1, err
	}
	if socket, err = w.loopbackSocket(int(family), flags&unix.O_NONBLOCK); err != nil {
		return -1, err
	}
	if _, err := w.addDescriptor(c, socket, number, flags&unix.O_CLOEXEC != 0); err != nil {
		unix.Close(socket)
		return -1, err
	}
	return socket, nil
}

// connectOnHost answers a connect to anything but a path.
func (w *Watcher) connectOnHost(c *call, addr address) answer {
	dest, isIP := addr.ip()
	switch {
	case isIP:
		return w.onBehalf(c, addr, func(socket int) error {
			if isLocalhost(dest) && w.listened.Load() && w.onlyServedInside(dest.Port()) {
				return addr.connect(socket)
			}
			return w.connectOut(socket, addr, dest)
		})
	case !w.Filter.UnixSockets:
		return proceed // This Landlock stops TCP, and every Unix socket of the host.
	case addr.family() == unix.AF_UNSPEC:
		return w.onBehalf(c, addr, addr.connect)
	}
	return answer{errno: unix.EACCES}
}

// isLocalhost leaves out the rest of 127.0.0.0/8, where Docker diverts an address to its resolver.
func isLocalhost(dest netip.AddrPort) bool {
	ip := dest.Addr().Unmap()
	return ip == netip.AddrFrom4([4]byte{127, 0, 0, 1}) || ip == netip.IPv6Loopback() || ip.IsUnspecified()
}

// onlyServedInside reports whether port has servers, and all are the command's.
func (w *Watcher) onlyServedInside(port uint16) bool {
	const local, state, inode, listening = 1, 3, 9, "0A"
	suffix, found := fmt.Sprintf(":%04X", port), false
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		text, err := os.ReadFile(table)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return false
		}
		for line := range strings.Lines(string(text)) {
			fields := strings.Fields(line)
			if len(fields) <= inode || fields[state] != listening || !strings.HasSuffix(fields[local], suffix) {
				continue
			}
			number, _ := strconv.ParseUint(fields[inode], 10, 64) // No socket has the number 0.
			w.mu.Lock()
			found = w.handedOut[number]
			w.mu.Unlock()
			if !found {
				return false
			}
		}
	}
	return found
}
