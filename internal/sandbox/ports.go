package sandbox

import (
	"net"
	"slices"
	"sync"
)

// Ports makes servers appear on the loopback of every sandbox that shares it.
// The zero value is empty, and a nil one stays so.
type Ports struct {
	mu      sync.Mutex
	servers []*server
}

type server struct {
	port uint16
	dial func() (net.Conn, error)
}

// Offer serves port through dial, ahead of any earlier offer, until withdraw is called.
func (p *Ports) Offer(port uint16, dial func() (net.Conn, error)) (withdraw func()) {
	if p == nil {
		return func() {}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	s := &server{port, dial}
	p.servers = append(p.servers, s)
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.servers = slices.DeleteFunc(p.servers, func(other *server) bool { return other == s })
	}
}

// Dialer returns the way to the server on port, or nil.
func (p *Ports) Dialer(port uint16) func() (net.Conn, error) {
	if p == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range slices.Backward(p.servers) {
		if s.port == port {
			return s.dial
		}
	}
	return nil
}
