package definition

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"

	"github.com/remit/remit/internal/base/yamlfile"
)

// Narrow returns a with a task's settings, a JSON object, which may only take
// away. A relative workspace starts at a's; the caller resolves its links.
// A task that may not create projects has no repos, and if no tasks either, no delegates.
func (a Agent) Narrow(settings json.RawMessage) (Agent, error) {
	settings = bytes.TrimSpace(settings)
	if len(settings) == 0 || string(settings) == "null" {
		return a, nil
	}
	if settings[0] != '{' || !json.Valid(settings) {
		return Agent{}, errors.New(`settings: is not a JSON object; write one such as {"max_turns": 10}`)
	}
	root, err := yamlfile.Parse(settings, "settings")
	if err != nil {
		return Agent{}, err
	}
	if err := a.admit(root); err != nil {
		return Agent{}, err
	}
	task, r := a, reader{dir: a.Workspace, remote: true, places: map[place]yamlfile.Node{}}
	if err := r.mapping(&task, root, "tools", "allowed_tools", "disallowed_tools", "permission_mode",
		"max_budget_usd", "max_turns", "timeout", "workspace", "subagents", "output_schema"); err != nil {
		return Agent{}, err
	}
	added := task.DisallowedTools
	task.DisallowedTools = slices.Clone(a.DisallowedTools)
	for _, tool := range added {
		if !slices.Contains(task.DisallowedTools, tool) {
			task.DisallowedTools = append(task.DisallowedTools, tool)
		}
	}
	if !task.Permits(DispatchTool(createProject)) {
		task.Repos = nil
	}
	if !task.canDelegate() {
		task.Delegates = nil
	}
	if f := cmp.Or(task.check(), task.checkTask(a)); f != nil {
		return Agent{}, r.locate(f)
	}
	return task, nil
}

// admit refuses, before they are read, the values that an agent file may have and a task may not.
func (a Agent) admit(settings yamlfile.Node) error {
	entries, err := settings.Entries()
	for _, n := range entries {
		switch key := SnakeCase(n.Key()); {
		case key == "output_schema" && a.OutputSchema != nil:
			return n.Errorf("the agent has its own, which a task cannot replace; remove it")
		case key == "output_schema" && !n.IsMapping():
			return n.Errorf(`write the schema in place, as an object such as {"type": "object"}`)
		case key == "workspace" && a.Workspace == "":
			return n.Errorf("the agent has none for it to lie within; remove it, or give the agent a workspace")
		case key == "subagents" && (!n.IsMapping() || hasKey(n, "types")):
			return n.Errorf("write an object with no more than max_depth and max_parallel")
		}
	}
	return err
}

// hasKey reports whether n is a mapping with key, in any of its spellings.
func hasKey(n yamlfile.Node, key string) bool {
	entries, _ := n.Entries() // any other value has none
	return slices.ContainsFunc(entries, func(entry yamlfile.Node) bool { return SnakeCase(entry.Key()) == key })
}

// checkTask refuses a task that asks for more than its agent has.
func (a Agent) checkTask(agent Agent) *fault {
	// An agent's own list may hold a tool that it also disallows.
	if slices.Equal(a.Tools, agent.Tools) {
		a.Tools = nil
	}
	if rel, err := filepath.Rel(agent.Workspace, a.Workspace); err != nil || !filepath.IsLocal(rel) {
		return faultf("workspace", "%s is outside the agent's, %s; name a folder within that", yamlfile.Quote(a.Workspace), yamlfile.Quote(agent.Workspace))
	}
	return a.checkWithin(agent, "agent", "task")
}

// checkType refuses a subagent type that asks for more than its parent has.
func (a Agent) checkType(parent Agent) *fault {
	if a.Subagents.MaxDepth > max(parent.Subagents.MaxDepth-1, 0) {
		return faultf("max_depth", "%d is not below the parent's %d; lower it or raise the parent's", a.Subagents.MaxDepth, parent.Subagents.MaxDepth)
	}
	return a.checkWithin(parent, "parent", "subagent")
}

// checkWithin refuses a setting beyond outer's. Messages call the two by the given nouns.
func (a Agent) checkWithin(outer Agent, outerNoun, noun string) *fault {
	wider := func(key string, got, limit any) *fault {
		return faultf(key, "%v is more than the %s has (%v); a %s can only narrow, so lower it or raise the %[2]s's", got, outerNoun, limit, noun)
	}
	for _, tool := range a.Tools {
		if tool != outputTool && (!outer.lists(tool) || outer.Tools != nil && !covers(outer.Tools, tool)) {
			return faultf("tools", "the %s lacks %s; a %s can only narrow, so remove it or give it to the %[1]s", outerNoun, tool, noun)
		}
	}
	switch {
	case a.PermissionMode == ModeDefault && outer.PermissionMode == ModePlan:
		return wider("permission_mode", a.PermissionMode, outer.PermissionMode)
	case a.MaxBudgetUSD.isNone() && a.MaxBudgetUSD > tighter(a.MaxBudgetUSD, outer.MaxBudgetUSD):
		return wider("max_budget_usd", "none", outer.MaxBudgetUSD)
	case a.MaxBudgetUSD > tighter(a.MaxBudgetUSD, outer.MaxBudgetUSD):
		return wider("max_budget_usd", a.MaxBudgetUSD, outer.MaxBudgetUSD)
	case a.MaxTurns > tighter(a.MaxTurns, outer.MaxTurns):
		return wider("max_turns", a.MaxTurns, outer.MaxTurns)
	case a.Timeout > tighter(a.Timeout, outer.Timeout):
		return wider("timeout", a.Timeout, outer.Timeout)
	case a.Subagents.MaxDepth > outer.Subagents.MaxDepth:
		return wider("max_depth", a.Subagents.MaxDepth, outer.Subagents.MaxDepth)
	case a.Subagents.MaxParallel > outer.Subagents.MaxParallel:
		return wider("max_parallel", a.Subagents.MaxParallel, outer.Subagents.MaxParallel)
	}
	return nil
}
