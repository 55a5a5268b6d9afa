package lint

import (
	"fmt"
	"slices"

	"github.com/remit/remit/internal/policy"
	"github.com/remit/remit/internal/sandbox/egress/hosts"
	"github.com/remit/remit/internal/sandbox/egress/requests"
)

// appendHTTP adds the findings in one layer's sandbox.http.
func appendHTTP(findings []Finding, p *policy.Policy, own []policy.HTTPEntry) []Finding {
	if len(own) == 0 {
		return findings
	}
	listed := policy.Values(p.Sandbox.Hosts)
	for _, l := range p.Layers {
		for _, r := range l.Rules {
			listed = append(listed, r.Needs.Hosts...)
		}
	}
	open, _ := hosts.ParseList(listed) // The loader has checked them.
	for i, e := range own {
		add := func(kind Kind, problem, remedy string) {
			findings = append(findings, Finding{e.Source, kind, fmt.Sprintf("the sandbox.http entry for %s %s", e.Host, problem), remedy})
		}
		limited := func(host hosts.Pattern, entries []policy.HTTPEntry) bool {
			return slices.ContainsFunc(entries, func(other policy.HTTPEntry) bool {
				return other.Allow != nil && other.Host.Covers(host) && !slices.ContainsFunc(other.Allow, requests.Pattern.Everything)
			})
		}
		findings = appendLocalhost(findings, policy.Entry{Value: e.Host.String(), Source: e.Source})
		everyPort := e.Host.WithPort(0)
		switch {
		case e.Secret != nil && e.Allow == nil && !limited(e.SecretHost(), p.Sandbox.HTTP):
			add(TooBroad, "adds its secret to every request, uploads included", `add a limit such as allow: ["GET /**"], or "* /**" if you mean it`)
		case e.Allow != nil && e.Host != everyPort && open.Covers(everyPort) && !limited(everyPort, p.Sandbox.HTTP):
			add(TooBroad, "limits one port, while every port is open", "leave out the port here, or add it where the host is opened")
		case e.Allow != nil && limited(e.Host, own[:i]):
			add(Shadowed, "adds nothing to what an earlier one allows, since a request must fit both", "join their allow lists")
		}
	}
	return findings
}
