package egress

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// acceptPause is the wait after a failed accept, as when descriptors run out.
const acceptPause = 50 * time.Millisecond

// Published is a port on the host's 127.0.0.1 that leads to a port in the sandbox.
type Published struct {
	listener net.Listener
	inside   uint16
	lifetime context.Context
	end      context.CancelFunc
}

// Publish listens as spec says: "PORT", or "HOSTPORT:PORT" where the two differ.
func Publish(spec string) (*Published, error) {
	first, second, both := strings.Cut(spec, ":")
	if !both {
		second = first
	}
	hostPort, hostOK := parsePort(first)
	inside, insideOK := parsePort(second)
	if !hostOK || !insideOK {
		return nil, fmt.Errorf("cannot publish %.40q: write PORT or HOSTPORT:PORT, each from 1 to 65535", spec)
	}
	addr := netip.AddrPortFrom(loopback4(), hostPort)
	listener, err := net.ListenTCP("tcp4", net.TCPAddrFromAddrPort(addr))
	if err != nil {
		if errno, ok := errors.AsType[syscall.Errno](err); ok {
			err = errno
		}
		return nil, fmt.Errorf("cannot publish on %s: %w: choose another port with HOSTPORT:%d", addr, err, inside)
	}
	p := &Published{listener: listener, inside: inside}
	p.lifetime, p.end = context.WithCancel(context.Background())
	return p, nil
}

func parsePort(digits string) (uint16, bool) {
	n, err := strconv.ParseUint(digits, 10, 16)
	return uint16(n), err == nil && n != 0
}

// Serve carries each connection into the sandbox until Close. It may call
// dialInside concurrently. If that fails, the client gets a reset.
func (p *Published) Serve(dialInside func(port uint16) (net.Conn, error)) {
	for {
		client, err := p.listener.Accept()
		if err == nil {
			go p.relayClient(client, dialInside)
			continue
		}
		select {
		case <-p.lifetime.Done():
			return
		case <-time.After(acceptPause):
		}
	}
}

func (p *Published) relayClient(client net.Conn, dialInside func(port uint16) (net.Conn, error)) {
	defer client.Close()
	defer context.AfterFunc(p.lifetime, func() { client.Close() })()
	inside, err := dialInside(p.inside)
	if err != nil {
		reset(client)
		return
	}
	defer inside.Close()
	defer context.AfterFunc(p.lifetime, func() { inside.Close() })()
	relay(side{conn: inside}, side{conn: client}, func() {})
}

// Close frees the host's port and ends its connections.
func (p *Published) Close() {
	p.end()
	p.listener.Close()
}
