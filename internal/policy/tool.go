package policy

import (
	"path/filepath"
	"slices"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/sandbox/layout"
)

// selfJudged are the tools that do nothing, or whose every effect is judged
// by itself. A tool rule binds them, but the default does not.
var selfJudged = []string{
	"Bash", "Agent", "TodoWrite", "StructuredOutput", "job",
	"ToolSearch", "Skill", "AskUserQuestion", "EnterPlanMode", "ExitPlanMode",
	"TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "TaskOutput", "TaskStop", "BashOutput", "KillShell",
}

// decideTool judges a tool call by its name, its path or host, and its needs.
func (p *Policy) decideTool(a action.Action) record.Decision {
	t, stated := a.Tool, a.Needs
	d := builtInAllow("harmless", "it needs no rule").decision()
	add := func(other record.Decision) {
		adminOnly := d.AdminOnly || other.AdminOnly
		if rank(other.Effect) > rank(d.Effect) || other.Effect == d.Effect && d.Source == builtIn {
			d = other
		}
		d.AdminOnly = adminOnly && d.Effect == record.Ask
	}
	named := p.DecideAccess(Tool, t.Name)
	if !named.ByDefault || t.Kind == "" && !slices.Contains(selfJudged, t.Name) {
		add(named)
	}
	var granted action.Needs
	kind := Kind(t.Kind)
	switch {
	case kind == Fetch:
		// Only a rule for the host opens the network. Without one it is a need like any other.
		host := action.Needs{Hosts: []string{t.Subject}}
		access := p.DecideAccess(Fetch, t.Subject)
		if !access.ByDefault && p.trustedFetch(t.Subject) {
			add(access)
			granted = host
			break
		}
		stated = stated.With(host)
		if !access.ByDefault || access.Effect == record.Deny && !hostListed(Values(p.Sandbox.Hosts), t.Subject) {
			add(access)
		}
	case kind != "" && !fspath.Within(filepath.Clean(t.Subject), layout.OwnDir):
		add(p.DecideAccess(kind, t.Subject))
	}
	needed, needs := p.judgeNeeds(stated, granted)
	for _, f := range needed {
		f.reserved = f.reserved || p.ReservesAll()
		add(f.decision())
	}
	if d.Effect != record.Deny {
		d.Needs = needs
	}
	return d
}

// trustedFetch reports whether a trusted layer has a rule for host.
func (p *Policy) trustedFetch(host string) bool {
	return p.trusted().host(host, func(layerSet) verdict { return verdict{} }).Effect != ""
}
