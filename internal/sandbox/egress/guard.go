package egress

import (
	"context"
	"crypto/x509"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/remit/remit/internal/sandbox/egress/authority"
	"github.com/remit/remit/internal/sandbox/egress/hosts"
	"github.com/remit/remit/internal/sandbox/egress/mask"
	"github.com/remit/remit/internal/sandbox/egress/requests"
)

// aliasTime bounds the lookup of a limited name on behalf of another connection.
const aliasTime = 4 * time.Second

// Inspection names the hosts whose requests are read, not relayed.
type Inspection struct {
	Guards []Guard
	// Authority vouches for each guarded host that is listed.
	Authority *authority.Authority
	// Roots vouch for the real servers. It is called for each TLS connection.
	Roots func() (*x509.CertPool, error)
	// Secrets are kept out of the responses.
	Secrets mask.Set
}

// A Guard limits the requests to a host, or adds a header to them, or both.
type Guard struct {
	// Host is one name or address. Without a port, Allow binds every port, and
	// the header goes to port 443, and with Plain to port 80.
	Host hosts.Pattern
	// Source is the place in the policy.
	Source string
	// Trusted is false if the guard may only take away.
	Trusted bool
	// Allow is nil if there is no limit.
	Allow requests.Limit
	// Header is empty if there is none to add.
	Header, Value string
	// Plain lets the header travel without TLS beyond loopback.
	Plain bool
}

func (g Guard) signs(to target) bool {
	return g.Header != "" && (g.Host.Port() != 0 || to.port == 443 || to.port == 80 && g.Plain)
}

// guardsOf returns the guards that have a say on requests to a target.
func (e *Egress) guardsOf(to target) []Guard {
	var guards []Guard
	for _, g := range e.config.Inspect.Guards {
		if g.Host.Covers(to.pattern()) && (g.Allow != nil || g.signs(to)) {
			guards = append(guards, g)
		}
	}
	return guards
}

// checkAlias blocks a target whose addresses lead to a limited host's server,
// unless a trusted guard of its own holds its requests to its own name.
func (e *Egress) checkAlias(ctx context.Context, to target, addrs ...netip.Addr) error {
	own := e.guardsOf(to)
	if len(own) > 0 && to.name != "" {
		e.servers.add(to.name, addrs)
	}
	if slices.ContainsFunc(own, func(g Guard) bool { return g.Trusted }) {
		return nil
	}
	for _, g := range e.config.Inspect.Guards {
		switch {
		case g.Allow == nil, g.Host.Covers(to.pattern()), g.Host.Port() != 0 && g.Host.Port() != to.port:
		case !g.Trusted && (len(own) > 0 || !e.config.Hosts.Opens(g.Host)): // Such a file cannot cause a lookup.
		case sameMachine(addrs, e.addrsOf(ctx, g.Host)):
			return e.block(to, fmt.Sprintf("shares its address with %s, which sandbox.http limits (%s); use that host, or give this one an entry too", g.Host, g.Source), "")
		}
	}
	return nil
}

func (e *Egress) addrsOf(ctx context.Context, host hosts.Pattern) []netip.Addr {
	name, addr, _ := host.Single()
	if name == "" {
		return []netip.Addr{addr}
	}
	if addrs, known := e.servers.get(name); known {
		return addrs
	}
	bounded, cancel := context.WithTimeout(ctx, aliasTime)
	defer cancel()
	// A name that does not resolve, as outside its VPN, must not close every other host.
	addrs, _ := e.lookup(bounded, name)
	if ctx.Err() == nil {
		e.servers.add(name, addrs)
	}
	return addrs
}

func sameMachine(these, those []netip.Addr) bool {
	for _, a := range these {
		for _, b := range those {
			if hosts.Carried(a.WithZone("")) == hosts.Carried(b.WithZone("")) || a.IsLoopback() && b.IsLoopback() {
				return true
			}
		}
	}
	return false
}

// A serverTable holds every address that a guarded name has had during the run.
type serverTable struct {
	mu    sync.Mutex
	addrs map[string][]netip.Addr
}

func (t *serverTable) add(name string, addrs []netip.Addr) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.addrs == nil {
		t.addrs = map[string][]netip.Addr{}
	}
	all := slices.Concat(t.addrs[name], addrs)
	slices.SortFunc(all, netip.Addr.Compare)
	t.addrs[name] = slices.Compact(all)
}

func (t *serverTable) get(name string) ([]netip.Addr, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	addrs, known := t.addrs[name]
	return addrs, known
}
