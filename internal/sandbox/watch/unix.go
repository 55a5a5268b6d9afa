//go:build linux

package watch

import (
	"errors"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/sandbox/layout"
)

// A fileID names a socket file. Its birth tells it from a later one with the same inode.
type fileID struct {
	major, minor uint32
	inode        uint64
	born         unix.StatxTimestamp
}

func identify(fd int) (id fileID, isSocket bool) {
	var st unix.Statx_t
	err := unix.Statx(fd, "", unix.AT_EMPTY_PATH, unix.STATX_TYPE|unix.STATX_INO|unix.STATX_BTIME, &st)
	return fileID{st.Dev_major, st.Dev_minor, st.Ino, st.Btime}, err == nil && st.Mode&unix.S_IFMT == unix.S_IFSOCK
}

// noteUnixServer asks the socket itself for its file, which no rename can confuse.
func (w *Watcher) noteUnixServer(socket int) {
	const siocUnixFile = unix.SIOCPROTOPRIVATE
	file, err := unix.IoctlRetInt(socket, siocUnixFile)
	if err != nil {
		return // It is abstract or unbound.
	}
	defer unix.Close(file)
	if id, ok := identify(file); ok {
		w.sockets[id] = true
	}
}

// bindToPath makes a socket's file.
func (w *Watcher) bindToPath(c *call, addr address, name string) answer {
	t := w.find(c, unix.AT_FDCWD, name, entry)
	if t.Exists {
		return answer{errno: unix.EADDRINUSE}
	}
	a := w.create(c, t, func() error {
		socket, err := w.own(w.socketOf(c, unix.AF_UNIX))
		if err != nil {
			return err
		}
		// The socket keeps the name as it was spelled. That is safe where only the watcher can change its meaning.
		if !t.plain || strings.Contains(name, "..") {
			addr = append(addr[:2:2], t.name...)
			err = unix.Fchdir(t.dir)
		} else if !filepath.IsAbs(name) {
			err = unix.Chdir(strings.TrimSuffix(t.Path, filepath.Clean(name)))
		}
		if err != nil {
			return err
		}
		return addr.pass(unix.SYS_BIND, socket)
	})
	if access := w.Layout.At(t.Path).Access; a.errno == 0 && (access == layout.Writable || access == layout.Private) {
		w.bound[t.Path] = true
	}
	return a
}

func (w *Watcher) connectUnix(c *call, name string) answer {
	p, err := w.resolve(c, unix.AT_FDCWD, name, true)
	if err != nil {
		return result(err)
	}
	if !w.Filter.UnixSockets {
		if w.bound[p.path] {
			return proceed
		}
		return w.judgeSocket(p)
	}
	socket, err := w.socketOf(c, unix.AF_UNIX)
	if err != nil {
		return result(err)
	}
	// A datagram server never listens, so only its path says that it is inside.
	// Without a capability, the same goes for every server.
	kind, _ := unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_TYPE)
	file, a := w.openSocket(p, (kind == unix.SOCK_DGRAM || w.Unmounted != nil) && w.bound[p.path])
	if file < 0 {
		unix.Close(socket)
		return a
	}
	// The file that was checked is the one that is reached.
	return w.answerLater(c, socket, func(socket int) error {
		defer unix.Close(file)
		return connectToFile(socket, file)
	})
}

func connectToFile(socket, file int) error {
	return unix.Connect(socket, &unix.SockaddrUnix{Name: self(file)})
}

func (w *Watcher) judgeSocket(p place) answer {
	file, a := w.openSocket(p, false)
	if file < 0 {
		return a
	}
	unix.Close(file)
	return proceed
}

// openSocket returns the socket file at p if the command may use it, and otherwise the refusal.
func (w *Watcher) openSocket(p place, boundInside bool) (int, answer) {
	zone := w.Layout.At(p.path)
	file, err := unix.Openat2(unix.AT_FDCWD, p.path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err == nil {
		id, isSocket := identify(file)
		listed := fspath.WithinAny(p.path, w.Layout.Sockets)
		if isSocket && (listed || boundInside || w.sockets[id] || zone.Access == layout.Private) {
			return file, answer{}
		}
		unix.Close(file)
		err = unix.ECONNREFUSED
	}
	if w.bound[p.path] || isAmbient(p.path) || !w.servedOnHost(p.path) {
		return -1, result(err)
	}
	if zone.Access == layout.Hidden {
		w.block(record.Socket, p.path, zone.Why, "")
	} else {
		w.block(record.Socket, p.path, "a socket of the host that is not in sandbox.sockets", p.path)
	}
	return -1, answer{errno: unix.EACCES}
}

// servedOnHost tells a socket of the host from the file that a dead server
// left. A datagram socket's connect shows that, and no server notices it.
func (w *Watcher) servedOnHost(path string) bool {
	file, err := unix.Openat2(w.HostRoot, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT})
	if err != nil {
		return false
	}
	defer unix.Close(file)
	if _, isSocket := identify(file); !isSocket {
		return false
	}
	socket, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return true // In doubt, the block is named.
	}
	defer unix.Close(socket)
	return !errors.Is(connectToFile(socket, file), unix.ECONNREFUSED)
}
