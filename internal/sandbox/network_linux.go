package sandbox

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/egress"
)

// setUpNetwork brings up loopback, gives it the made-up addresses, and returns
// the socket on which the host answers DNS queries.
func setUpNetwork() (int, error) {
	dns, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	configure := func(name string, request uint, fill func(*unix.Ifreq) error) error {
		ifreq, err := unix.NewIfreq(name)
		if err != nil {
			return err
		}
		return errors.Join(fill(ifreq), unix.IoctlIfreq(dns, request, ifreq))
	}
	resolver := netip.MustParseAddr(egress.Resolver).As4()
	return dns, errors.Join(
		configure("lo", unix.SIOCSIFFLAGS, func(r *unix.Ifreq) error { r.SetUint16(unix.IFF_UP); return nil }),
		configure("lo:0", unix.SIOCSIFADDR, func(r *unix.Ifreq) error { return r.SetInet4Addr(resolver[:]) }),
		configure("lo:0", unix.SIOCSIFNETMASK, func(r *unix.Ifreq) error { return r.SetInet4Addr([]byte{255, 254, 0, 0}) }),
		unix.Bind(dns, &unix.SockaddrInet4{Addr: resolver, Port: 53}),
		// The command has no capabilities, and these ports are its own.
		writeSetting("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0"),
	)
}

// networkError tells a namespace without capabilities, or a read-only /proc, from a passing fault.
func networkError(err error) error {
	first, _, _ := strings.Cut(err.Error(), "\n")
	if brief := errors.New("set up the network: " + first); errors.Is(err, os.ErrPermission) || errors.Is(err, unix.EROFS) {
		return unfitError{brief}
	}
	return fmt.Errorf("set up the network: %w", err)
}

// networkFiles sends every name but the machine's own to the egress.
func networkFiles() map[string]string {
	hostname, _ := os.Hostname() // Without one, localhost is enough.
	return map[string]string{
		"/etc/resolv.conf": "nameserver " + egress.Resolver + "\n",
		"/etc/hosts":       "127.0.0.1 localhost " + hostname + "\n::1 localhost ip6-localhost ip6-loopback\n",
	}
}

// A hostLink is init's side of the channel, and the watcher's egress.
type hostLink struct {
	channel *channel

	mu      sync.Mutex
	lastID  int
	waiting map[int]chan syscall.Errno
}

// tell drops a message that the host is not there for: serve then ends the run.
func (h *hostLink) tell(m message) { _ = h.channel.send(m) }

func (h *hostLink) Datagram(dest netip.AddrPort) {
	h.tell(message{Kind: msgDatagram, Dest: dest.String()})
}

func (h *hostLink) Listening(port uint16) { h.tell(message{Kind: msgListening, Port: port}) }

func (h *hostLink) Open(dest netip.AddrPort, listener int) unix.Errno {
	reply := make(chan syscall.Errno, 1)
	h.mu.Lock()
	if h.waiting == nil {
		h.waiting = map[int]chan syscall.Errno{}
	}
	h.lastID++
	id := h.lastID
	h.waiting[id] = reply
	h.mu.Unlock()
	if h.channel.send(message{Kind: msgOpen, ID: id, Dest: dest.String()}, listener) != nil {
		return unix.ENETDOWN
	}
	return <-reply
}

// serve handles the host's messages, and closes orders when the host is gone.
func (h *hostLink) serve(orders chan<- message) {
	defer close(orders)
	for {
		m, fds, err := h.channel.receive()
		switch {
		case err != nil:
			return
		case m.Kind == msgSignal, m.Kind == msgLease:
			orders <- m
		case m.Kind == msgDial && len(fds) > 0:
			go relayToPort(fds[0], m.Port)
		case m.Kind == msgOpened:
			h.mu.Lock()
			h.waiting[m.ID] <- m.Errno
			delete(h.waiting, m.ID)
			h.mu.Unlock()
		}
	}
}

// relayToPort joins a published port's visitor to the server inside.
func relayToPort(fd int, port uint16) {
	visitor, err := connOf(fd)
	if err != nil {
		return
	}
	for _, ip := range []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()} {
		if server, err := net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(netip.AddrPortFrom(ip, port))); err == nil {
			egress.Relay(visitor, server)
			return
		}
	}
	visitor.Close()
}
