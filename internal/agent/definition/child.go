package definition

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/remit/remit/internal/base/yamlfile"
)

const generalPurpose = "general-purpose"

// Types returns the subagent types by name, the built-in ones among them.
func (a Agent) Types() map[string]Agent {
	readOnly := func(description, instructions string) Agent {
		return Agent{
			Description: description, Instructions: instructions,
			Isolation: ReadOnly, DisallowedTools: []string{"Write", "Edit"},
		}
	}
	types := map[string]Agent{
		generalPurpose: {Description: "Does any task, with its parent's tools."},
		"Explore":      readOnly("Searches the workspace, and changes nothing.", "Find what you are asked for, and answer with paths and lines. The workspace is read-only."),
		"Plan":         readOnly("Plans a change, and changes nothing.", "Study the code, then answer with the steps to take and the files they touch. The workspace is read-only."),
	}
	maps.Copy(types, a.Subagents.Types)
	return types
}

// WithTypes returns a with a repository's subagent types too. Its own come first, and a read-only one stays so.
func (a Agent) WithTypes(found map[string]Agent) Agent {
	types := map[string]Agent{}
	for name, t := range found {
		if a.Types()[name].Isolation == ReadOnly {
			t.Isolation = ReadOnly
		}
		types[name] = t
	}
	maps.Copy(types, a.Subagents.Types)
	a.Subagents.Types = types
	return a
}

// Child returns the definition of a subagent, which is never wider than a.
// An empty name means general-purpose.
func (a Agent) Child(typeName string) (Agent, error) {
	if !a.Permits(agentTool) {
		return Agent{}, fmt.Errorf("this agent may not start subagents: it needs the %s tool and a subagents.max_depth above 0", agentTool)
	}
	typeName = cmp.Or(typeName, generalPurpose)
	types := a.Types()
	child, ok := types[typeName]
	if !ok {
		return Agent{}, fmt.Errorf("unknown subagent type %s; use one of %q", yamlfile.Quote(typeName), slices.Sorted(maps.Keys(types)))
	}
	if !a.lists(agentTool + "(" + typeName + ")") {
		return Agent{}, fmt.Errorf("the agent's tools rule out the subagent type %s", yamlfile.Quote(typeName))
	}
	child.Runtime, child.Command, child.Claude, child.Source = a.Runtime, a.Command, a.Claude, a.Source
	child.Workspace, child.Policy, child.MCPServers = a.Workspace, a.Policy, slices.Clone(a.MCPServers)
	child.Env = a.Env
	child.Model = cmp.Or(child.Model, a.Model)
	child.Files = overlay(a.Files, child.Files)
	child.MaxAttempts = cmp.Or(child.MaxAttempts, 1)

	child.Tools = commonTools(child.Tools, a.Tools)
	child.DisallowedTools = slices.Concat(a.DisallowedTools, child.DisallowedTools)
	child.MaxBudgetUSD = tighter(child.MaxBudgetUSD, a.MaxBudgetUSD)
	child.MaxTurns = tighter(child.MaxTurns, a.MaxTurns)
	child.Timeout = tighter(child.Timeout, a.Timeout)
	child.Subagents = Subagents{
		MaxDepth:    min(cmp.Or(child.Subagents.MaxDepth, a.Subagents.MaxDepth), a.Subagents.MaxDepth-1),
		MaxParallel: tighter(child.Subagents.MaxParallel, a.Subagents.MaxParallel),
		Types:       a.Subagents.Types,
	}
	if !child.lists(agentTool) {
		child.Subagents.MaxDepth = 0
	}
	if child.PermissionMode != ModePlan {
		child.PermissionMode = a.PermissionMode
	}
	child.Isolation = cmp.Or(child.Isolation, Shared)
	if a.Isolation == ReadOnly {
		child.Isolation = ReadOnly
	}
	return child, nil
}

func overlay(under, over []File) []File {
	return append(slices.DeleteFunc(slices.Clone(under), func(f File) bool {
		return slices.ContainsFunc(over, func(g File) bool { return f.Dest == g.Dest })
	}), over...)
}

// tighter returns the lower of two limits, of which zero is none.
func tighter[T int | Dollars | time.Duration](a, b T) T {
	return min(cmp.Or(a, b), cmp.Or(b, a))
}
