package policy

import (
	"path"
	"slices"

	"github.com/remit/remit/internal/action"
	"github.com/remit/remit/internal/record"
)

// Decide returns what the rules say of a.
//
// It matches the words of one command. It does not look into what that command
// starts, so a rule for git says nothing of "env git" or "sh -c git".
func (p *Policy) Decide(a action.Action) record.Decision {
	if a.Script == "" {
		return p.decideCommand(a.Argv)
	}
	if argv, ok := literalCommand(a.Script); ok {
		return p.decideCommand(argv)
	}
	return p.decideUnknown()
}

func (p *Policy) decideCommand(argv []string) record.Decision {
	byBaseName := slices.Clone(argv)
	if len(argv) > 0 {
		byBaseName[0] = path.Base(argv[0])
	}
	var decision record.Decision
	for _, l := range p.layers {
		for _, r := range slices.Backward(l.rules) {
			// An allow for git must not cover a workspace file named ./git.
			if r.run.matches(argv) || r.decision.Effect != record.Allow && r.run.matches(byBaseName) {
				decision = stricter(decision, r.decision)
				break
			}
		}
	}
	if decision.Effect == "" {
		return p.fallback()
	}
	return decision
}

// decideUnknown judges a script that could hold any command. It never turns a
// default of deny into an ask.
func (p *Policy) decideUnknown() record.Decision {
	fallback := p.fallback()
	for _, l := range p.layers {
		for _, r := range l.rules {
			if r.decision.Effect != record.Allow {
				ask := r.decision
				ask.Effect = record.Ask
				ask.Reason = "the script is more than one plain command, so it may run what this rule restricts"
				return stricter(ask, fallback)
			}
		}
	}
	return fallback
}

// fallback returns the strictest default that a layer sets.
func (p *Policy) fallback() record.Decision {
	var decision record.Decision
	for _, l := range p.layers {
		decision = stricter(decision, l.fallback)
	}
	return stricter(decision, defaultDecision("built-in"))
}

func defaultDecision(source string) record.Decision {
	return record.Decision{Effect: record.Allow, Rule: "default", Source: source, Reason: "no rule matches"}
}

// stricter returns a unless b is stricter. Any effect is stricter than none.
func stricter(a, b record.Decision) record.Decision {
	order := []record.Effect{record.Allow, record.Ask, record.Deny}
	if slices.Index(order, b.Effect) > slices.Index(order, a.Effect) {
		return b
	}
	return a
}
