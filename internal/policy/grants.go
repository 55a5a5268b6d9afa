package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
)

// An AccessGrant is access that a person gave with remit allow.
type AccessGrant struct {
	action.Access
	ID, Scope string
	// ByAdmin is set if an administrator gave it.
	ByAdmin bool
}

// CheckGrant says why the policy does not let grant stand.
func (p *Policy) CheckGrant(grant AccessGrant) error {
	if !slices.Contains(p.Approvals.Scopes, grant.Scope) {
		return fmt.Errorf("approvals.scopes leaves only %s, so no grant can have the scope %s", strings.Join(p.Approvals.Scopes, ", "), grant.Scope)
	}
	return p.checkAccess(grant.Access, grant.ByAdmin)
}

// Denies reports whether nobody could grant access.
func (p *Policy) Denies(access action.Access) bool { return p.checkAccess(access, true) != nil }

func (p *Policy) checkAccess(grant action.Access, byAdmin bool) error {
	plain := p.scope("")
	reserved := p.ReservesAll()
	for _, list := range []struct {
		key    string
		values []string
	}{{"hosts", grant.Hosts}, {"write", grant.Write}, {"read", grant.Read}} {
		for _, value := range list.values {
			v := stricter(p.beyondCeiling(list.key, value), p.forbidNeed(list.key, value, plain))
			if v.Effect == record.Deny {
				return fmt.Errorf("no grant can open %s: it is denied by %q (%s)%s", value, v.Rule, v.Source, strings.TrimSuffix(": "+v.Reason, ": "))
			}
			if list.key != "hosts" && resolve(value) != value {
				return fmt.Errorf("%s now leads to %s: allow that instead", value, resolve(value))
			}
			reserved = reserved || p.reservesNeed(list.key, value, plain)
		}
	}
	for _, name := range grant.Env {
		if _, err := checkEnvName(name); err != nil {
			return fmt.Errorf("--env: %w", err)
		}
	}
	if reserved && !byAdmin {
		return fmt.Errorf("%s reserves this for an administrator: root can allow it, with XDG_STATE_HOME set to yours", p.Layers[0].Path)
	}
	return nil
}

// WithGrants returns the policy whose sandbox is widened by grants, in place of
// any earlier ones. It leaves out those that [Policy.CheckGrant] refuses, as the
// files may have changed since they were given.
func (p *Policy) WithGrants(grants []AccessGrant) *Policy {
	if len(grants)+len(p.Grants) == 0 {
		return p
	}
	plain := *p
	plain.Sandbox, plain.Grants = mergeSandboxes(p.Layers), nil
	widened := plain
	s := &widened.Sandbox
	for _, grant := range grants {
		if plain.CheckGrant(grant) != nil {
			continue
		}
		add := func(list *[]Entry, values []string) {
			for _, value := range values {
				*list = append(*list, Entry{Value: value, Source: "access grant " + grant.ID})
			}
		}
		add(&s.Hosts, grant.Hosts)
		add(&s.Write, grant.Write)
		add(&s.Read, grant.Read)
		add(&s.Env, grant.Env)
		s.Sign = s.Sign || grant.Sign
		widened.Grants = append(widened.Grants, grant.ID)
	}
	return &widened
}
