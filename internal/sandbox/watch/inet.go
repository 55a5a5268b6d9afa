//go:build linux

package watch

import (
	"net/netip"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/sandbox/wire"
)

func unmapped(dest netip.AddrPort) netip.AddrPort {
	return netip.AddrPortFrom(dest.Addr().Unmap(), dest.Port())
}

// isLocal reports whether dest means this machine, or the sandbox's own address.
func isLocal(dest netip.AddrPort) bool {
	ip := dest.Addr().Unmap()
	return ip.IsLoopback() || ip.IsUnspecified() || ip.String() == wire.Resolver
}

func (w *Watcher) servedInside(dest netip.AddrPort) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.ports[dest.Port()] && isLocal(dest)
}

func (w *Watcher) noteServer(port uint16) {
	w.mu.Lock()
	w.ports[port] = true
	w.mu.Unlock()
	w.Egress.Listening(port)
}

// connectOut connects the command's socket to a listener of its own, which the
// egress accepts from if it lets the connection out. The socket stays in the
// sandbox's namespace, so the command can do nothing else with it.
func (w *Watcher) connectOut(socket int, addr address, dest netip.AddrPort) error {
	kind, _ := unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_TYPE)
	_, notConnected := unix.Getpeername(socket)
	switch {
	// In the host's namespace, the address that the command gave is never dialled.
	case w.Unmounted != nil && notConnected == nil:
		return unix.EISCONN
	case w.Unmounted != nil:
	case kind != unix.SOCK_STREAM && !isLocal(dest):
		w.Egress.Datagram(unmapped(dest))
		return unix.ENETUNREACH
	case kind != unix.SOCK_STREAM, notConnected == nil, dest.Addr().Unmap().String() == wire.Resolver:
		return addr.connect(socket)
	}
	ip := dest.Addr().Unmap()
	if w.Unmounted != nil && ip.Is4() {
		ip = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	listener, err := listenFor(ip)
	if err != nil {
		return err
	}
	local := localAddress(listener)
	errno := w.Egress.Open(unmapped(dest), listener)
	unix.Close(listener)
	switch {
	case errno != 0 && isLocal(dest) && w.Unmounted != nil:
		return unix.ECONNREFUSED
	case errno != 0 && isLocal(dest):
		return addr.connect(socket) // The kernel refuses it, unless a server has just come up.
	case errno != 0:
		return errno
	case dest.Addr().Is4():
		return unix.Connect(socket, &unix.SockaddrInet4{Addr: local.Addr().As4(), Port: int(local.Port())})
	}
	return unix.Connect(socket, &unix.SockaddrInet6{Addr: local.Addr().As16(), Port: int(local.Port())})
}

// listenFor listens on ip itself where that is local, so that the command sees
// the peer that it asked for, and otherwise on loopback.
func listenFor(ip netip.Addr) (int, error) {
	family, candidates := unix.AF_INET6, []unix.Sockaddr{&unix.SockaddrInet6{Addr: netip.IPv6Loopback().As16()}}
	if ip.Is4() {
		family, candidates = unix.AF_INET, []unix.Sockaddr{&unix.SockaddrInet4{Addr: ip.As4()}, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}}
	}
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	// Where the machine's default is BBR, its pacing on loopback costs as much as the transfer.
	_ = unix.SetsockoptString(fd, unix.IPPROTO_TCP, unix.TCP_CONGESTION, "reno")
	for _, candidate := range candidates {
		if err = unix.Bind(fd, candidate); err == nil {
			err = unix.Listen(fd, 1)
			break
		}
	}
	if err != nil {
		unix.Close(fd)
		return -1, err
	}
	return fd, nil
}

func localAddress(socket int) netip.AddrPort {
	switch sa, _ := unix.Getsockname(socket); sa := sa.(type) {
	case *unix.SockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4(sa.Addr), uint16(sa.Port))
	case *unix.SockaddrInet6:
		return netip.AddrPortFrom(netip.AddrFrom16(sa.Addr), uint16(sa.Port))
	}
	return netip.AddrPortFrom(netip.IPv4Unspecified(), 0)
}
