// Package lint finds rules that do less, or more, than their author expects.
// Call [Check].
package lint

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/remit/remit/internal/base/yamlfile"
	"github.com/remit/remit/internal/policy"
)

// A Kind is a sort of mistake.
type Kind string

// The kinds of mistake.
const (
	Shadowed     Kind = "shadowed"
	NeverMatches Kind = "never-matches"
	Needless     Kind = "needless"
	TooBroad     Kind = "too-broad"
	TooNarrow    Kind = "too-narrow"
	WideSearch   Kind = "wide-search"
	DuplicateID  Kind = "duplicate-id"
	Expired      Kind = "expired"
	Tracked      Kind = "tracked"
)

// A Finding is one mistake.
type Finding struct {
	// Source is "file:line".
	Source  string `json:"source"`
	Kind    Kind   `json:"kind"`
	Problem string `json:"problem"`
	Remedy  string `json:"remedy"`
}

// Check returns the findings in every layer of p. It reports only what it is
// sure of, so a policy without findings may still be wrong.
func Check(p *policy.Policy) []Finding {
	findings := []Finding{}
	indexes := make([]*index, len(p.Layers))
	for i, l := range p.Layers {
		indexes[i] = newIndex(l)
	}
	workspace := p.DecideAccess(policy.Read, ".")
	for _, own := range indexes {
		for i, r := range own.Rules {
			// A rule's first finding is enough: its remedy changes the rule.
			for _, f := range []*Finding{unmatchable(r), own.shadowed(i), own.overruled(i, indexes), own.needless(i), tooBroad(r), hidesWorkspace(r, workspace), wideDeny(r)} {
				if f != nil {
					findings = append(findings, *f)
					break
				}
			}
			for _, host := range r.Needs.Hosts {
				findings = appendLocalhost(findings, policy.Entry{Value: host, Source: r.Source})
			}
		}
		for _, r := range own.Expired {
			findings = append(findings, *about(r, Expired, "expired at "+r.Expires.Format(time.RFC3339), "remove it, or give it a later time"))
		}
		for _, host := range own.Sandbox.Hosts {
			findings = appendLocalhost(findings, host)
		}
		findings = appendHTTP(findings, p, own.Sandbox.HTTP)
		findings = appendWideEntries(findings, own.Sandbox)
		findings = append(findings, duplicateIDs(own.Rules)...)
	}
	for _, miss := range p.Misses() {
		findings = append(findings, *about(miss.Rule, TooNarrow, miss.Problem, miss.Remedy))
	}
	return slices.Compact(appendTracked(findings, p))
}

// about returns a finding whose problem continues a sentence that starts with the rule.
func about(r policy.Rule, kind Kind, problem, remedy string) *Finding {
	return &Finding{Source: r.Source, Kind: kind, Problem: describe(r) + " " + problem, Remedy: remedy}
}

func describe(r policy.Rule) string {
	return fmt.Sprintf("%s %s %s", r.Effect, r.Kind, yamlfile.Quote(r.Pattern))
}

func appendLocalhost(findings []Finding, host policy.Entry) []Finding {
	name, _, _ := strings.Cut(strings.ToLower(host.Value), ":")
	if !strings.HasSuffix("."+strings.TrimSuffix(name, "."), ".localhost") {
		return findings
	}
	return append(findings, Finding{
		Source: host.Source, Kind: NeverMatches,
		Problem: fmt.Sprintf("the host %s opens nothing, since a name never leads to the machine's loopback", yamlfile.Quote(host.Value)),
		Remedy:  "write the address and port, as in 127.0.0.1:5432",
	})
}

func duplicateIDs(rules []policy.Rule) []Finding {
	var findings []Finding
	first := make(map[string]string)
	for i, r := range rules {
		earlier, seen := first[r.ID]
		switch {
		case r.ID == "":
		case !seen:
			first[r.ID] = r.Source
		case !sameEntry(rules[i-1], r):
			findings = append(findings, Finding{
				Source: r.Source, Kind: DuplicateID,
				Problem: fmt.Sprintf("the id %s is also at %s, so a record that names it is ambiguous", yamlfile.Quote(r.ID), earlier),
				Remedy:  "rename one, or give one rule a list of patterns",
			})
		}
	}
	return findings
}

// sameEntry reports whether two neighbours could come from one list of patterns, or one grant.
func sameEntry(a, b policy.Rule) bool {
	return a.ID == b.ID && (strings.HasPrefix(a.ID, policy.GrantPrefix) || a.Kind == b.Kind && a.Effect == b.Effect && a.Reason == b.Reason)
}
