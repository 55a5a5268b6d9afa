package sandbox

import "net"

// Ports makes servers of remit's own appear on a sandbox's loopback. It is
// filled before the sandbox runs. The zero value is empty, and so is a nil one.
type Ports struct {
	servers map[uint16]func() (net.Conn, error)
}

// Offer serves port through dial.
func (p *Ports) Offer(port uint16, dial func() (net.Conn, error)) {
	if p.servers == nil {
		p.servers = map[uint16]func() (net.Conn, error){}
	}
	p.servers[port] = dial
}

// Dialer returns the way to the server on port, or nil.
func (p *Ports) Dialer(port uint16) func() (net.Conn, error) {
	if p == nil {
		return nil
	}
	return p.servers[port]
}
