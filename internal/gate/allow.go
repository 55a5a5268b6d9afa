package gate

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/safetext"
	"github.com/remit/remit/internal/gate/approval"
	"github.com/remit/remit/internal/policy"
	"github.com/remit/remit/internal/sandbox/home"
	"github.com/remit/remit/internal/sandbox/layout"
)

// Allow gives an access grant, for the gate's session or its workspace. It
// refuses one that the policy forbids, or that would open nothing.
func (g *Gate) Allow(access action.Access, answer approval.Answer) (*approval.Request, error) {
	grant := policy.AccessGrant{Access: access, ID: "refused", Scope: string(answer.Scope), ByAdmin: answer.Admin}
	if err := g.Policy.CheckGrant(grant); err != nil {
		return nil, err
	}
	if err := g.tryGrant(grant); err != nil {
		return nil, err
	}
	err := g.dirs.Ensure()
	var session string
	if err == nil && answer.Scope == approval.Session {
		session, err = g.Session()
	}
	if err != nil {
		return nil, err
	}
	granted, err := g.Approvals().Allow(g.top().anchor, session, access, answer)
	if err == nil {
		g.withdrawNeedless(session)
	}
	return granted, err
}

// tryGrant works out the sandbox that grant would give, and says what it would still lack.
func (g *Gate) tryGrant(grant policy.AccessGrant) error {
	trial := *g
	trial.Policy = g.Policy.WithGrants([]policy.AccessGrant{grant})
	spec, err := trial.spec(action.Action{Argv: []string{"true"}, Cwd: g.Dir}, action.Needs{}, Setup{})
	if err != nil {
		return err
	}
	for _, path := range slices.Concat(grant.Write, grant.Read) {
		if _, err := os.Stat(path); err != nil {
			return fmt.Errorf("cannot allow %s (%w): to let commands create a path, allow its folder", path, errors.Unwrap(err))
		}
		zone := spec.Layout.At(path)
		if zone.Access == layout.Hidden || slices.Contains(grant.Write, path) && zone.Access != layout.Writable {
			return fmt.Errorf("no grant can open %s: %s", path, zone.Why)
		}
	}
	for _, name := range grant.Env {
		isSecret := func(e policy.HTTPEntry) bool { return e.Secret != nil && e.Secret.Env == name }
		if home.Withheld(name) || slices.ContainsFunc(g.httpEntries(), isSecret) {
			return fmt.Errorf("no grant can pass on %s: remit keeps that secret from every command", name)
		}
	}
	return nil
}

// withdrawNeedless ends the requests that only asked for access which is now
// granted, so that a run which waits for one goes on. An empty session means all.
func (g *Gate) withdrawNeedless(session string) {
	store := g.Approvals()
	requests, _, _ := store.List() // A request that is missed waits for its own answer.
	for _, r := range requests {
		if r.State != approval.Pending || r.Wider == "" || r.Workspace != g.Workspace || session != "" && r.Session != session {
			continue
		}
		if d, err := g.InSession(r.Session).Check(r.Action); err == nil && d.Effect == record.Allow && r.Decision.Rule == policy.NeedsRule {
			_, _ = store.Revoke(r.ID)
		}
	}
}

// withGrants returns a copy of the gate, whose policy has the access grants that hold now.
func (g *Gate) withGrants() *Gate {
	other := *g
	if g.opts.TrustWorkspace {
		return &other // A policy is tested as it is written.
	}
	session := sync.OnceValue(func() string { return g.dirs.CurrentSession(g.Workspace, g.opts.Session) })
	grants := slices.Clone(g.access)
	for _, r := range g.Approvals().AccessGrants(g.top().anchor, session) {
		grants = append(grants, policy.AccessGrant{Access: *r.Access, ID: r.ID, Scope: string(r.Scope), ByAdmin: r.ByAdmin()})
	}
	other.Policy = g.Policy.WithGrants(grants)
	return &other
}

// Approvals returns the user's requests and grants.
func (g *Gate) Approvals() *approval.Store { return OpenApprovals(g.dirs, g.getenv("HOME")) }

// widerGrant returns the command that would give all of rec's session what its action needs, if the policy lets it.
func (g *Gate) widerGrant(rec *record.Record) string {
	access := action.Access{Needs: rec.Decision.Needs}
	if access.IsZero() || g.Policy.CheckGrant(policy.AccessGrant{Access: access, Scope: string(approval.Session)}) != nil {
		return ""
	}
	return safetext.Command(slices.Concat([]string{"remit", "allow"}, access.Flags(), []string{"--workspace", g.top().anchor, "--session", rec.Session}))
}
