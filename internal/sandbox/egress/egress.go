// Package egress is the host's side of a sandbox's only way out.
//
// Call [New]. Give [Egress.ServeDNS] the sandbox's DNS socket, so that every
// name gets a made-up address. For each TCP connection that the command starts,
// call [Egress.Open] and then [Link.Serve]. [Publish] is the way in.
//
// A link is served in one of three ways. Most are relayed unread. Plain HTTP for
// the user's upstream proxy is forwarded request by request. For a host with a
// [Guard], an inspector opens the TLS, judges each request, and passes it on.
package egress

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/sandbox/egress/hosts"
)

// drainTime bounds how long Close waits for written bytes to leave.
const drainTime = time.Second

// routeProbe is where Chromium points a UDP socket to learn whether IPv6 has a route. It sends nothing.
const routeProbe = "[2001:4860:4860::8888]:443"

// ErrBlocked marks a connection that the policy does not permit.
var ErrBlocked = errors.New("blocked by the sandbox")

// Config sets up an [Egress]. The zero Config blocks everything.
type Config struct {
	Hosts hosts.List
	// Forbid returns the restriction that blocks a host and port even if it is
	// listed, or "". resolved marks an address behind a name. Nil forbids nothing.
	Forbid func(hostport string, resolved bool) string
	// Ask, if set, reports whether a person opens a host and port that is only blocked for not being listed.
	Ask func(ctx context.Context, hostport string) bool
	// Inspect names the hosts whose requests are limited, or get a secret.
	Inspect Inspection
	// Getenv supplies the user's HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and
	// NO_PROXY. The lower-case name wins. Nil means no proxy.
	Getenv func(string) string
	// Blocked hears of each blocked attempt, one call at a time.
	Blocked func(record.Block)
	// Lookup resolves a listed name. Nil means the host's resolver.
	Lookup func(ctx context.Context, name string) ([]netip.Addr, error)
	// Dial connects to a checked address or to the proxy. Nil means a [net.Dialer].
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// An Egress decides on one command's connections, and carries those it permits.
type Egress struct {
	config   Config
	proxies  proxies
	names    nameTable
	servers  serverTable
	attempts attempts
	ownAddrs func() ([]net.Addr, error)
	// proxyRoots vouch for an https proxy. Nil means the system's roots.
	proxyRoots *x509.CertPool
	// lifetime ends with Close, and stops the dials in progress.
	lifetime context.Context
	end      context.CancelFunc

	reporting sync.Mutex
	answers   answers

	mu     sync.Mutex
	links  map[*Link]struct{}
	closed bool
}

// New makes no system call. It refuses an unusable proxy setting, unless no
// host is listed and so no proxy is needed.
func New(config Config) (*Egress, error) {
	e := &Egress{config: config, ownAddrs: net.InterfaceAddrs, links: map[*Link]struct{}{}}
	if (len(config.Hosts) > 0 || config.Ask != nil) && config.Getenv != nil {
		var err error
		if e.proxies, err = readProxies(config.Getenv); err != nil {
			return nil, err
		}
	}
	if config.Lookup == nil {
		e.config.Lookup = func(ctx context.Context, name string) ([]netip.Addr, error) {
			return net.DefaultResolver.LookupNetIP(ctx, "ip", name)
		}
	}
	if config.Forbid == nil {
		e.config.Forbid = func(string, bool) string { return "" }
	}
	if config.Dial == nil {
		e.config.Dial = new(net.Dialer).DialContext
	}
	e.lifetime, e.end = context.WithCancel(context.Background())
	return e, nil
}

// Check refuses, as [Egress.Open] would, what can be refused without dialling.
func (e *Egress) Check(dest netip.AddrPort) error {
	if err := e.check(e.target(dest)); err != nil {
		return withErrno(err)
	}
	return nil
}

// Open decides on a connection to dest and dials it; ctx bounds only that.
// The caller must Serve or Close the Link. An error is [ErrBlocked], already
// reported, or else holds the [syscall.Errno] for the command.
//
// For a guarded host, and where the route depends on whether the command speaks
// plain HTTP, dialling waits for its first bytes, and a failure reaches it as a
// reset or a 502.
func (e *Egress) Open(ctx context.Context, dest netip.AddrPort) (*Link, error) {
	if err := e.Check(dest); err != nil {
		return nil, err
	}
	to := e.target(dest)
	l := &Link{egress: e, to: to, route: e.proxies.route(to), guards: e.guardsOf(to), sent: make(chan struct{})}
	l.lifetime, l.end = context.WithCancel(e.lifetime)
	if l.guards == nil && !l.route.dependsOnProtocol(to) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(l.lifetime, cancel)()
		conn, err := e.dial(ctx, to, l.route.tunnel)
		if err != nil {
			l.Close()
			return nil, withErrno(err)
		}
		l.outside = conn
	}
	if !e.track(l) {
		l.Close()
		return nil, fmt.Errorf("the sandbox's network is closed: %w", syscall.ENETDOWN)
	}
	return l, nil
}

// RefuseDatagram records that the command tried to send UDP to dest.
func (e *Egress) RefuseDatagram(dest netip.AddrPort) {
	if dest.String() == routeProbe {
		return
	}
	e.report(record.Block{
		Kind:        record.Network,
		Target:      e.target(dest).String(),
		Restriction: "UDP never leaves the sandbox; sandbox.hosts permits only TCP",
	})
}

// Recheck cuts the links that [Config.Forbid] has come to forbid since they were opened.
func (e *Egress) Recheck() {
	e.mu.Lock()
	links := slices.Collect(maps.Keys(e.links))
	e.mu.Unlock()
	for _, l := range links {
		if e.config.Forbid(l.to.String(), false) != "" {
			l.finish(reset)
		}
	}
}

// Close gives what the command already wrote up to a second to leave, then
// ends every link. Call it once the command's processes are gone.
func (e *Egress) Close() {
	defer e.end()
	e.mu.Lock()
	e.closed = true
	links := slices.Collect(maps.Keys(e.links))
	e.mu.Unlock()
	if len(links) == 0 {
		return
	}
	drain, cancel := context.WithTimeout(context.Background(), drainTime)
	defer cancel()
	for _, l := range links {
		select {
		case <-l.sent:
		case <-drain.Done():
		}
	}
	for _, l := range links {
		select {
		case <-l.sent:
			l.Close()
		default:
			// A clean close would pass off a cut upload as whole.
			l.finish(reset)
		}
	}
}

func (e *Egress) track(l *Link) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.closed {
		e.links[l] = struct{}{}
	}
	return !e.closed
}

func (e *Egress) forget(l *Link) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.links, l)
}

func (e *Egress) block(to target, restriction, need string) error {
	e.report(record.Block{Kind: record.Network, Target: to.String(), Restriction: restriction, Need: need})
	return fmt.Errorf("%s is %w: %s", to, ErrBlocked, restriction)
}

func (e *Egress) report(b record.Block) {
	if e.config.Blocked == nil {
		return
	}
	b.Count = 1
	e.reporting.Lock()
	defer e.reporting.Unlock()
	e.config.Blocked(b)
}
