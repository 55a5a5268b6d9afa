package policy

import (
	"slices"

	"github.com/remit/remit/internal/base/dotenv"
	"github.com/remit/remit/internal/base/fspath"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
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
		key     string
		values  []string
		asked   *[]string
		gives   func(scope, string) bool
		forbids func(string) verdict
	}{
		{"hosts", all.Hosts, &widening.Hosts, scope.givesHost, p.forbidHost},
		{"write", all.Write, &widening.Write, scope.givesWrite, func(path string) verdict { return p.forbidNeed(Edit, plain.locate(path)) }},
		{"read", all.Read, &widening.Read, p.givesRead, func(path string) verdict { return p.forbidNeed(Read, plain.locate(path)) }},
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
			findings = append(findings, finding{text: text, kind: "need", verdict: stricter(v, list.forbids(value))})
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

func (p *Policy) forbidNeed(kind Kind, at location) verdict {
	all := layerSet(p.Layers)
	return stricter(stricter(all.forbidPath(kind, at), all.forbidPath(Read, at)), p.sandboxDenies(kind, at))
}

func (p *Policy) beyondCeiling(key, value string) verdict {
	if p.ceiling.permits(key, value) {
		return verdict{}
	}
	return verdict{Effect: record.Deny, Rule: "ceiling", Source: p.ceiling.Source, Reason: value + " is beyond the administrator's ceiling"}
}
