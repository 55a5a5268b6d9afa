package egress

import (
	"context"
	"net/netip"
	"sync"

	"github.com/remit/remit/internal/sandbox/egress/hosts"
)

// maxRefusals is how many hosts may be turned down before a command's others are blocked unasked.
const maxRefusals = 2

// answers holds what a person has said of one command's unlisted hosts.
type answers struct {
	// asking is held during a question, and guards refusals.
	asking   sync.Mutex
	refusals int
	// given maps a host and port to whether it was opened.
	given sync.Map
}

func (a *answers) opened(to target) bool {
	opened, _ := a.given.Load(to.String())
	return opened == true
}

// AskAbout puts dest to [Config.Ask], once, if a yes would open it. Call it before [Egress.Check].
func (e *Egress) AskAbout(ctx context.Context, dest netip.AddrPort) {
	to := e.target(dest)
	if e.config.Ask == nil || !e.isOnlyUnlisted(to) {
		return
	}
	a := &e.answers
	a.asking.Lock()
	defer a.asking.Unlock()
	if _, answered := a.given.Load(to.String()); answered || a.refusals >= maxRefusals {
		return
	}
	opened := e.config.Ask(ctx, to.String())
	a.given.Store(to.String(), opened)
	if !opened {
		a.refusals++
	}
}

// isOnlyUnlisted leaves out a host with a guard, which needs an authority from the command's start.
func (e *Egress) isOnlyUnlisted(to target) bool {
	if to.port == 0 || e.guardsOf(to) != nil || e.config.Forbid(to.String(), false) != "" {
		return false
	}
	if to.name != "" {
		return !e.config.Hosts.AllowsName(to.name, to.port)
	}
	return hosts.Public(to.addr) && !e.config.Hosts.AllowsAddr(netip.AddrPortFrom(to.addr, to.port))
}
