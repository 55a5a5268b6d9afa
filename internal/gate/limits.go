package gate

import (
	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/policy"
	"github.com/remit/remit/internal/policy/importer"
)

// WithTools returns the same gate for an agent with these lists of tools. It
// denies the calls that their patterns, such as Bash(npm test:*), rule out.
func (g *Gate) WithTools(allowed, disallowed []string) (*Gate, error) {
	limits, err := importer.NewToolLimits(allowed, disallowed, policy.Options{Workspace: g.anchor, Home: g.getenv("HOME")})
	other := *g
	other.tools = limits
	return &other, err
}

// WithAllTools undoes [Gate.WithTools], for a command that the agent did not choose.
func (g *Gate) WithAllTools() *Gate {
	other := *g
	other.tools = nil
	return &other
}

// limit tightens d, the policy's decision on a, by the agent's tool patterns.
func (g *Gate) limit(a action.Action, d record.Decision) (record.Decision, error) {
	own, err := g.tools.Decide(a, g.shellEnv(a))
	switch {
	case err != nil || d.Effect == record.Deny:
		return d, err
	case own.Effect == record.Deny:
		return own, nil
	case own.Effect == record.Ask && d.Effect == record.Allow:
		own.Needs = d.Needs
		return own, nil
	}
	return d, nil
}
