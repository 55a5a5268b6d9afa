package policy

import (
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/dotenv"
	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/sandbox/egress/hosts"
	"github.com/remit/remit/internal/sandbox/layout"
)

// NeedsRule names the built-in rule that asks about access beyond the sandbox.
const NeedsRule = "needs"

// judgeNeeds judges the needs that an action states, and those that its rules
// grant. It returns what widens the sandbox, which leaves out a stated need
// that asks nothing, so that no error in that judgement can open anything.
func (p *Policy) judgeNeeds(stated, granted action.Needs) (findings []finding, widening action.Needs) {
	if p.within != "" {
		// The command may well run without what its rule grants in the rest of the workspace.
		granted.Write = slices.DeleteFunc(slices.Clone(granted.Write), func(path string) bool { return p.outsideTaskFolder(resolve(path)) })
	}
	all := stated.With(granted)
	if all.IsZero() {
		return nil, all
	}
	plain := p.scope("")
	widened := plain.with(granted)
	for _, list := range []struct {
		key    string
		values []string
		asked  *[]string
		gives  func(scope, string) bool
	}{
		{"hosts", all.Hosts, &widening.Hosts, scope.givesHost},
		{"write", all.Write, &widening.Write, scope.givesWrite},
		{"read", all.Read, &widening.Read, p.givesRead},
	} {
		for _, value := range list.values {
			text, v := list.key+": "+value, builtInAllow(NeedsRule, "the policy grants it")
			if !list.gives(widened, value) {
				v = verdict{Effect: record.Ask, Rule: NeedsRule, Source: builtIn, Reason: "the action needs more than its sandbox gives (" + text + ")"}
				*list.asked = append(*list.asked, value)
			}
			if !list.gives(plain, value) {
				v = stricter(v, p.beyondCeiling(list.key, value))
				v.reserved = p.reservesNeed(list.key, value, plain)
			}
			findings = append(findings, finding{text: text, kind: "need", verdict: stricter(v, p.forbidNeed(list.key, value, plain))})
		}
	}
	return findings, widening.With(granted)
}

func (s scope) givesHost(host string) bool { return hostListed(s.hosts, host) }

// givesWrite is false for a path whose built-in protection the need would lift.
func (s scope) givesWrite(path string) bool {
	target := s.resolve(path)
	if dotenv.Named(path) || dotenv.Named(target) {
		return slices.Contains(s.writable, target)
	}
	return slices.ContainsFunc(s.writable, func(dir string) bool {
		return fspath.Within(target, dir) && !layout.MayBeProtected(target, dir)
	})
}

func (p *Policy) givesRead(s scope, path string) bool {
	target := s.resolve(path)
	if dotenv.Named(path) || dotenv.Named(target) {
		return slices.Contains(s.writable, target) || slices.Contains(s.readable, target)
	}
	return fspath.WithinAny(target, s.writable) || fspath.WithinAny(target, s.readable) || layout.AlwaysReadable(target, s.resolve(p.base.home))
}

// forbidNeed returns the denial of a value for the sandbox's list called key, if there is one.
func (p *Policy) forbidNeed(key, value string, in scope) verdict {
	if key == "hosts" {
		return p.forbidHost(value)
	}
	all, at := layerSet(p.Layers), in.locate(value)
	if key == "read" {
		return stricter(all.forbidPath(Read, at), p.sandboxDenies(Read, at))
	}
	byRule := stricter(all.forbidPath(Edit, at), all.forbidPath(Read, at))
	return stricter(byRule, p.sandboxDenies(Edit, at))
}

func (p *Policy) beyondCeiling(key, value string) verdict {
	if p.ceiling.permits(key, value) {
		return verdict{}
	}
	return verdict{Effect: record.Deny, Rule: "ceiling", Source: p.ceiling.Source, Reason: value + " is beyond the administrator's ceiling"}
}

// ReservesAll reports whether the administrator reserves every ask.
func (p *Policy) ReservesAll() bool { return len(p.Layers) > 0 && p.Layers[0].Approvals.AdminOnly }

// reservesNeed reports whether a need opens something that a reserved rule is about.
func (p *Policy) reservesNeed(key, value string, in scope) bool {
	if len(p.Layers) == 0 || p.Layers[0].Name != AdminLayer {
		return false
	}
	admin := p.Layers[0]
	if key == "hosts" {
		want, _ := hosts.Parse(value)
		return admin.matchHost(want).reserved ||
			slices.ContainsFunc(admin.Rules, func(r Rule) bool { return r.AdminOnly && r.Kind == Fetch && want.Covers(r.host) })
	}
	at := in.locate(value)
	return admin.matchPath(Read, at).reserved || key == "write" && admin.matchPath(Edit, at).reserved ||
		slices.ContainsFunc(admin.Rules, func(r Rule) bool {
			if !r.AdminOnly || r.Kind != Read && (r.Kind != Edit || key != "write") {
				return false
			}
			base, rest := splitGlob(at.resolveGlob(r.glob))
			return fspath.Within(base, at.target) || strings.Contains(rest, "/") && fspath.Within(at.target, base)
		})
}
