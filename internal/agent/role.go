package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/remit/remit/internal/agent/definition"
	"github.com/remit/remit/internal/agent/routing"
	"github.com/remit/remit/internal/agent/tools"
	"github.com/remit/remit/internal/base/record"
)

// rolePreamble tells a conductor or a worker what it is, and where code work goes.
func (s *session) rolePreamble() string {
	// No list is cut short, as the model has no other way to learn these.
	list := func(items []string) string {
		if len(items) == 0 {
			return "none"
		}
		return fmt.Sprintf("%q", items)
	}
	return fmt.Sprintf(`You run unattended under remit, as a task of role %s. You have no checkout, no shell and no file tools.
- The agents that you may start: %s
- The repositories that you may start projects on: %s

%s`, s.def.Role, list(s.def.Delegates), list(s.def.Repos), routing.Rule())
}

// withheldTools returns every name by which a supervisor's model may reach for a tool that its role lacks.
func (s *session) withheldTools() []string {
	if !s.def.Supervises() {
		return nil
	}
	names := slices.DeleteFunc(append(definition.BuiltinTools(), "Task"), func(name string) bool { return name == "TodoWrite" })
	for _, spec := range append(tools.Specs(), s.agentTool(), skillSpec()) {
		names = append(names, definition.DispatchTool(spec.Name))
	}
	for _, name := range []string{"read", "glob", "grep"} {
		names = append(names, definition.DispatchTool(name))
	}
	if s.def.Role == definition.RoleWorker {
		names = append(names, definition.DispatchTool("create_task"))
	}
	return names
}

// denyByRole records a call of a withheld tool, and returns what the model is to read.
func (h *toolHost) denyByRole(ctx context.Context, tool string, input json.RawMessage) string {
	lacks := "no checkout, no shell and no file tools"
	if strings.HasSuffix(tool, "create_task") {
		lacks = "no tasks to give but projects"
	}
	reason := fmt.Sprintf("a %s has %s: send code work to a project, with %s", h.def.Role, lacks, definition.DispatchTool("create_project"))
	if err := h.tools.Deny(ctx, tool, input, record.Decision{Rule: "role", Source: h.def.Source, Reason: reason}); err != nil {
		h.Warn(fmt.Errorf("cannot record a denied call: %w", err))
	}
	return fmt.Sprintf("denied: nothing ran, because %s. Do not try it again in other words or through another tool.", reason)
}
