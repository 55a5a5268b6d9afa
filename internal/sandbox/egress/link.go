package egress

import (
	"context"
	"net"
	"sync"
)

// A Link is one permitted connection out of the sandbox.
type Link struct {
	egress   *Egress
	to       target
	route    route
	guards   []Guard
	lifetime context.Context
	end      context.CancelFunc
	// sent is closed once nothing more will go outward.
	sent     chan struct{}
	sentOnce sync.Once

	mu              sync.Mutex
	inside, outside net.Conn
}

// Serve relays between the command's connection and the destination until both
// directions end, passing on half-closes and resets. It closes both.
func (l *Link) Serve(inside net.Conn) {
	defer l.Close()
	if !l.hold(&l.inside, inside) {
		return
	}
	if l.guards != nil {
		l.inspect(inside)
		return
	}
	if !l.route.dependsOnProtocol(l.to) {
		relay(side{conn: inside}, side{conn: l.outside}, l.markSent)
		return
	}
	client := newHeadReader(inside)
	proxy := l.route.tunnel
	if speaksHTTP(inside, client.Reader, l.to.port) {
		proxy = l.route.web
		if proxy != nil && !isSOCKS(proxy) {
			l.forwardRequests(client)
			return
		}
	} else if l.to.port == 80 && atEnd(client.Reader) {
		return
	}
	outside, err := l.egress.dial(l.lifetime, l.to, proxy)
	if err != nil {
		l.finish(reset)
		return
	}
	if l.hold(&l.outside, outside) {
		relay(sideAfter(inside, client.Reader), side{conn: outside}, l.markSent)
	}
}

// Close ends the link at once. It may be called again, and during Serve.
func (l *Link) Close() { l.finish(closeSocket) }

func (l *Link) finish(closeConn func(net.Conn)) {
	l.mu.Lock()
	l.end()
	for _, conn := range []net.Conn{l.outside, l.inside} {
		if conn != nil {
			closeConn(conn)
		}
	}
	l.mu.Unlock()
	l.markSent()
	l.egress.forget(l)
}

// hold puts conn where finish finds it, or resets it if the link has ended.
func (l *Link) hold(place *net.Conn, conn net.Conn) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.lifetime.Err() != nil {
		reset(conn)
		return false
	}
	*place = conn
	return true
}

func (l *Link) markSent() { l.sentOnce.Do(func() { close(l.sent) }) }
