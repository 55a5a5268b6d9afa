package gate

import (
	"context"
	"fmt"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/policy"
	"github.com/remit/remit/internal/policy/source"
	"github.com/remit/remit/internal/sandbox/egress/hosts"
	"github.com/remit/remit/internal/sandbox/layout"
)

// Reach returns the sandbox that a would get once permitted: its files, and
// whether it may connect to a host. An action without a command gets the
// sandbox that all share.
func (g *Gate) Reach(a action.Action) (*layout.Layout, func(hostport string) bool, error) {
	g = g.withGrants()
	needs := a.Needs
	if len(a.Argv) == 0 {
		a.Argv = []string{"true"}
	} else {
		d, err := g.Check(a)
		if err != nil {
			return nil, nil, err
		}
		needs = d.Needs
	}
	spec, err := g.spec(g.place(a), needs, Setup{})
	if err != nil {
		return nil, nil, err
	}
	listed, err := g.hosts(needs)
	if err != nil {
		return nil, nil, err
	}
	return spec.Layout, func(hostport string) bool {
		want, err := hosts.Parse(hostport)
		return err == nil && listed.Covers(want) && g.forbidHost(hostport, false) == ""
	}, nil
}

func (g *Gate) hosts(needs action.Needs) (hosts.List, error) {
	return hosts.ParseList(append(policy.Values(g.Policy.Sandbox.Hosts), needs.Hosts...))
}

// forbidHost is the egress's view of the fetch rules.
func (g *Gate) forbidHost(hostport string, resolved bool) string {
	forbids := g.Policy.ForbidsHost
	if resolved {
		forbids = g.Policy.ForbidsResolved
	}
	if d, forbidden := forbids(hostport); forbidden {
		return fmt.Sprintf("denied by the fetch rule %q (%s)", d.Rule, d.Source)
	}
	return ""
}

// forbidOnceDone is [Gate.forbidHost] for an action that loses its further hosts when script is done.
func (g *Gate) forbidOnceDone(script context.Context, open hosts.List) (func(string, bool) string, error) {
	lasting, err := g.hosts(action.Needs{})
	return func(hostport string, resolved bool) string {
		want, err := hosts.Parse(hostport)
		if err == nil && !resolved && script.Err() != nil && open.Covers(want) && !lasting.Covers(want) {
			return "it was open only while the setup script ran: a service needs it in sandbox.hosts"
		}
		return g.forbidHost(hostport, resolved)
	}, err
}

// NewlyLeftOut returns the entries of an untrusted workspace file that are ignored, the
// first time that it is called for the file's content.
func (g *Gate) NewlyLeftOut() []policy.Entry {
	l := g.Policy.Untrusted()
	if l == nil || len(l.LeftOut) == 0 || !source.FirstNotice(g.dirs.State, g.anchor, l.Digest) {
		return nil
	}
	return l.LeftOut
}
