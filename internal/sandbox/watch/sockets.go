//go:build linux

package watch

import (
	"bytes"
	"encoding/binary"
	"net/netip"
	"unsafe"

	"golang.org/x/sys/unix"
)

// An address is the watcher's own copy of a struct sockaddr.
type address []byte

func (c *call) address(pointer, length uint64) (address, error) {
	const sockaddrStorage = 128
	if uint32(length) < 2 || uint32(length) > sockaddrStorage {
		return nil, unix.EINVAL
	}
	a := make(address, uint32(length))
	return a, c.read(pointer, a)
}

func (a address) family() uint16 { return binary.NativeEndian.Uint16(a) }

// ip returns an Internet address as written: an IPv4-mapped one stays mapped.
func (a address) ip() (netip.AddrPort, bool) {
	var ip netip.Addr
	switch {
	case a.family() == unix.AF_INET && len(a) >= 8:
		ip = netip.AddrFrom4([4]byte(a[4:8]))
	case a.family() == unix.AF_INET6 && len(a) >= 24:
		ip = netip.AddrFrom16([16]byte(a[8:24]))
	default:
		return netip.AddrPort{}, false
	}
	return netip.AddrPortFrom(ip, binary.BigEndian.Uint16(a[2:])), true
}

// path returns a Unix socket's path. An abstract one has none, and the network
// namespace confines it.
func (a address) path() (string, bool) {
	name, _, _ := bytes.Cut(a[2:], []byte{0})
	return string(name), a.family() == unix.AF_UNIX && len(name) > 0
}

func (a address) connect(socket int) error { return a.pass(unix.SYS_CONNECT, socket) }

func (a address) pass(nr uintptr, socket int) error {
	for {
		_, _, errno := unix.Syscall(nr, uintptr(socket), uintptr(unsafe.Pointer(&a[0])), uintptr(len(a)))
		if errno == 0 {
			return nil
		}
		if errno != unix.EINTR {
			return errno
		}
	}
}

func (w *Watcher) connect(c *call) answer {
	addr, err := c.address(c.args[1], c.args[2])
	if err != nil {
		return result(err)
	}
	if name, ok := addr.path(); ok {
		return w.connectUnix(c, name)
	}
	if w.Unmounted != nil {
		return w.connectOnHost(c, addr)
	}
	dest, isIP := addr.ip()
	if isIP && !w.servedInside(dest) {
		return w.onBehalf(c, addr, func(socket int) error { return w.connectOut(socket, addr, dest) })
	}
	if w.Filter.UnixSockets {
		// Left to the kernel, the address could still turn into a host socket's path.
		return w.onBehalf(c, addr, addr.connect)
	}
	return proceed
}

// onBehalf answers a call with what do makes of its socket, without holding up other calls.
func (w *Watcher) onBehalf(c *call, addr address, do func(socket int) error) answer {
	socket, err := w.socketOf(c, addr.family())
	if err != nil {
		return result(err)
	}
	return w.answerLater(c, socket, do)
}

// answerLater takes over socket.
func (w *Watcher) answerLater(c *call, socket int, do func(socket int) error) answer {
	id := c.id
	go func() {
		err := do(socket)
		unix.Close(socket)
		respond(w.listener, id, result(err))
	}()
	return answer{later: true}
}

func (w *Watcher) bind(c *call) answer {
	addr, err := c.address(c.args[1], c.args[2])
	if err != nil {
		return result(err)
	}
	name, ok := addr.path()
	if !ok {
		return proceed
	}
	return w.bindToPath(c, addr, name)
}

func (w *Watcher) listen(c *call) answer {
	if w.Unmounted != nil {
		w.listened.Store(true)
		return proceed // The socket is tied to loopback.
	}
	socket, err := w.borrow(c, int(int32(c.args[0])))
	if err != nil {
		return result(err)
	}
	defer unix.Close(socket)
	if domain, _ := unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_DOMAIN); domain == unix.AF_UNIX {
		w.noteUnixServer(socket)
		return proceed
	}
	// An unbound socket has no port until it listens.
	if err := unix.Listen(socket, int(int32(c.args[1]))); err != nil {
		return result(err)
	}
	w.noteServer(localAddress(socket).Port())
	return answer{}
}

func (w *Watcher) sendto(c *call) answer { return w.send(c, c.args[4], c.args[5]) }

func (w *Watcher) sendmsg(c *call) answer {
	var header [12]byte // msg_name and msg_namelen
	if c.read(c.args[1], header[:]) != nil {
		return proceed
	}
	return w.send(c, binary.NativeEndian.Uint64(header[:]), uint64(binary.NativeEndian.Uint32(header[8:])))
}

// send names a datagram that is addressed beyond the sandbox.
func (w *Watcher) send(c *call, pointer, length uint64) answer {
	addr, err := c.address(pointer, length)
	if err != nil {
		return proceed
	}
	if name, ok := addr.path(); ok {
		p, err := w.resolve(c, unix.AT_FDCWD, name, true)
		if err == nil && !w.bound[p.path] {
			return w.judgeSocket(p)
		}
	}
	if dest, ok := addr.ip(); ok && !isLocal(dest) {
		w.Egress.Datagram(unmapped(dest))
		return answer{errno: unix.ENETUNREACH}
	}
	return proceed
}
