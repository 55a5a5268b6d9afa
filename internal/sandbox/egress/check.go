package egress

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"syscall"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/sandbox/egress/hosts"
)

const notListed = "not in sandbox.hosts"

// check decides all that can be decided without a lookup.
func (e *Egress) check(to target) error {
	if to.port == 0 || to.addr == netip.MustParseAddr(Resolver) {
		return refused(to)
	}
	// An unlisted port on loopback is most often a closed one, and no block.
	if !to.addr.IsLoopback() || e.config.Hosts.Spells(netip.AddrPortFrom(to.addr, to.port)) {
		if restriction := e.config.Forbid(to.String(), false); restriction != "" {
			return e.block(to, restriction, "")
		}
	}
	if to.name != "" {
		if !e.config.Hosts.AllowsName(to.name, to.port) && !e.answers.opened(to) {
			return e.block(to, notListed, to.String())
		}
		return nil
	}
	dest := netip.AddrPortFrom(to.addr, to.port)
	switch {
	case e.config.Hosts.Spells(dest):
		return nil
	case to.addr.IsLoopback():
		return e.refuseLoopback(to)
	case !hosts.Public(to.addr):
		return e.block(to, mustSpell("a private or reserved address", dest), dest.String())
	case !e.config.Hosts.AllowsAddr(dest) && !e.answers.opened(to):
		return e.block(to, notListed, dest.String())
	}
	own, err := e.listOwnAddrs()
	if err != nil {
		return err
	}
	if slices.Contains(own, hosts.Carried(to.addr)) {
		return e.block(to, mustSpell("this machine's address", dest), dest.String())
	}
	return nil
}

// refuseLoopback calls it a block only where the sandbox made the difference:
// programs probe closed ports all the time, and try both of localhost's addresses.
func (e *Egress) refuseLoopback(to target) error {
	var twin netip.Addr
	switch to.addr {
	case loopback4():
		twin = netip.IPv6Loopback()
	case netip.IPv6Loopback():
		twin = loopback4()
	}
	dest := netip.AddrPortFrom(to.addr, to.port)
	if e.config.Hosts.Spells(netip.AddrPortFrom(twin, to.port)) {
		return refused(to)
	}
	if !hostListens(dest) {
		e.attempts.note(to, record.NoServer, "has no server, in this session or on this machine")
		return refused(to)
	}
	e.attempts.note(to, "", "") // The block says it.
	return e.block(to, mustSpell("the host's loopback address", dest), dest.String())
}

// checkResolved keeps those addresses of a listed name that may be dialled.
// It takes at least one, and reports a block if none is left.
func (e *Egress) checkResolved(to target, addrs []netip.Addr) ([]netip.Addr, error) {
	own, err := e.listOwnAddrs()
	if err != nil {
		return nil, err
	}
	var permitted []netip.Addr
	for _, addr := range addrs {
		if restriction := e.config.Forbid(netip.AddrPortFrom(addr.WithZone(""), to.port).String(), true); restriction != "" {
			return nil, e.block(to, restriction, "")
		}
		open := hosts.Public(addr) && !slices.Contains(own, hosts.Carried(addr))
		if open || e.config.Hosts.Spells(netip.AddrPortFrom(addr, to.port)) {
			permitted = append(permitted, addr)
		}
	}
	if len(permitted) == 0 {
		dest := netip.AddrPortFrom(addrs[0].WithZone(""), to.port)
		return nil, e.block(to, mustSpell("resolves to a local or private address", dest), dest.String())
	}
	return permitted, nil
}

func (e *Egress) listOwnAddrs() ([]netip.Addr, error) {
	addrs, err := e.ownAddrs()
	if err != nil {
		return nil, fmt.Errorf("list this machine's addresses: %w", err)
	}
	var own []netip.Addr
	for _, a := range addrs {
		if network, ok := a.(*net.IPNet); ok {
			addr, _ := netip.AddrFromSlice(network.IP)
			own = append(own, hosts.Carried(addr))
		}
	}
	return own, nil
}

func mustSpell(what string, dest netip.AddrPort) string {
	return fmt.Sprintf("%s, which sandbox.hosts must spell as %s", what, dest)
}

func refused(to target) error {
	return fmt.Errorf("connect to %s: %w", to, syscall.ECONNREFUSED)
}
