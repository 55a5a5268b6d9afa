package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/remit/remit/internal/agent/claude"
	"github.com/remit/remit/internal/agent/definition"
	"github.com/remit/remit/internal/agent/tools"
)

// An offeredTool is one of all the tools of a runtime that brings none of its own.
type offeredTool struct {
	// Spec has the name that the model sees as its alias.
	tools.Spec
	// call is how the host knows it.
	call claude.Call
	run  func(context.Context, claude.Call) (text string, isError bool)
}

// offer returns the host's tools, the readers, and the tools of the MCP servers that have started.
func (h *toolHost) offer(ctx context.Context) (offered []offeredTool) {
	for _, spec := range h.specs() {
		call := claude.Call{Tool: cmp.Or(spec.Alias, spec.Name), Hosted: true}
		spec.Alias = cmp.Or(spec.Alias, definition.DispatchTool(spec.Name))
		offered = append(offered, offeredTool{spec, call, h.Run})
	}
	for _, spec := range tools.ReaderSpecs() {
		offered = append(offered, offeredTool{spec, claude.Call{Tool: spec.Alias}, h.read})
	}
	for _, config := range h.servers {
		server := h.connections[config.Name]
		for _, tool := range server.Tools(ctx) {
			spec := tools.Spec{Alias: "mcp__" + config.Name + "__" + claude.ToolSpelling(tool.Name), Description: tool.Description}
			spec.Schema, _ = json.Marshal(tool.InputSchema) // It came from JSON.
			offered = append(offered, offeredTool{spec, claude.Call{Tool: spec.Alias}, func(ctx context.Context, call claude.Call) (string, bool) {
				return server.CallTool(ctx, tool.Name, call.Input)
			}})
		}
	}
	return slices.DeleteFunc(offered, func(t offeredTool) bool { return !t.call.Hosted && !h.permits(t.Alias) })
}

func (h *toolHost) read(ctx context.Context, call claude.Call) (text string, isError bool) {
	text, isError = h.tools.Read(ctx, call.Tool, call.Input)
	return h.withInstructions(call, text, isError)
}

// findTool also knows a tool by the name that it has under Claude Code.
func findTool(offered []offeredTool, name string) (tool offeredTool, ok bool) {
	i := slices.IndexFunc(offered, func(t offeredTool) bool {
		return name == t.Alias || t.Name != "" && name == definition.DispatchTool(t.Name)
	})
	if i < 0 {
		return tool, false
	}
	return offered[i], true
}

// callTool decides on a call by the name that the model used, carries it out, and reports both steps.
func (h *toolHost) callTool(ctx context.Context, offered []offeredTool, id, name string, input json.RawMessage) (text string, isError bool) {
	tool, ok := findTool(offered, name)
	call := tool.call
	if !ok {
		call = claude.Call{Tool: name, Withheld: slices.Contains(h.withheldTools(), name)}
	}
	call.ID, call.Input = id, input
	if tools.IsReader(call.Tool) {
		call.Input = h.tools.FromDir(call.Tool, input)
	}
	h.emit(Event{Kind: "tool_use", Tool: call.Tool, Input: input})
	defer func() { h.emit(Event{Kind: "tool_result", Tool: call.Tool, Text: text, IsError: isError}) }()
	if !ok && !call.Withheld && h.permits(name) {
		return fmt.Sprintf("there is no tool %.80q: use one of those that you were given", name), true
	}
	if refusal := h.Permit(ctx, call); refusal != "" {
		return refusal, true
	}
	return tool.run(ctx, call)
}
