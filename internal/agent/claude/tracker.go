package claude

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// A tracker follows each tool call from the model's request to its result, to
// notice one that goes around the host.
type tracker struct {
	options Options

	mu    sync.Mutex
	calls map[string]*entry
}

type entry struct {
	tool    string // as the CLI names it
	written string // as the model did
	input   json.RawMessage
	stage   stage
}

type stage int

const (
	proposed stage = iota
	asked          // the host has refused, or not answered yet
	permitted
	started
)

func newTracker(o Options) *tracker { return &tracker{options: o, calls: map[string]*entry{}} }

// call names a use of a tool as the host knows it.
func (o Options) call(id, tool string, input json.RawMessage) Call {
	for _, t := range o.HostTools {
		if tool != t.wireName() {
			continue
		}
		if t.Alias != "" {
			return Call{ID: id, Tool: t.Alias, Input: input, Hosted: true}
		}
		return Call{ID: id, Tool: t.Name, Input: input, Hosted: true}
	}
	return Call{ID: id, Tool: tool, Input: input}
}

// builtinName undoes the CLI's habit of listing Agent under its former name.
func builtinName(tool string) string {
	if tool == "Task" {
		return "Agent"
	}
	return tool
}

func (o Options) offers(tool string) bool {
	return slices.Contains(o.Tools, builtinName(tool)) ||
		tool == outputTool && len(o.Schema) > 0 ||
		o.call("", tool, nil).Hosted || o.isWithheld(tool) ||
		slices.ContainsFunc(o.Servers, func(s Server) bool { return strings.HasPrefix(tool, serverPrefix(s.Name)) })
}

func (o Options) isWithheld(tool string) bool {
	return len(o.Withheld) > 0 && tool == serverPrefix(hostServer)+withheldTool
}

func (o Options) replaces(tool string) bool {
	return slices.ContainsFunc(o.HostTools, func(t Tool) bool { return t.Alias == builtinName(tool) })
}

func (t *tracker) propose(id, tool string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.calls[id] == nil {
		t.calls[id] = &entry{tool: tool, written: tool}
	}
}

func (t *tracker) ask(id, tool string, input json.RawMessage) (*entry, error) {
	switch {
	case id == "" || tool == "":
		return nil, violation("it asked about a call without a tool or an id")
	case t.options.replaces(tool):
		return nil, violation("it would run %.80q itself instead of leaving it to remit", tool)
	case !t.options.offers(tool):
		return nil, violation("it would run %.80q, which the session does not have", tool)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	e := &entry{tool: tool, written: tool, input: input, stage: asked}
	if proposal := t.calls[id]; proposal != nil {
		e.written = proposal.written
	}
	t.calls[id] = e
	return e, nil
}

func (t *tracker) permit(e *entry) {
	t.mu.Lock()
	defer t.mu.Unlock()
	e.stage = permitted
}

// start spends a permission, which covers one run of one tool with one input.
// It returns the input as the host saw it.
func (t *tracker) start(id, server, tool string, input json.RawMessage) (json.RawMessage, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	e := t.calls[id]
	if e == nil || e.stage != permitted || e.tool != serverPrefix(server)+ToolSpelling(tool) || !sameJSON(e.input, input) {
		return nil, violation("it called %.80q on the MCP server %q without permission", tool, server)
	}
	e.stage = started
	return e.input, nil
}

// finish checks a result, and returns the name of its tool.
func (t *tracker) finish(id, text string, isError, notRun bool) (string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	e := t.calls[id]
	if e == nil {
		e = &entry{}
	}
	delete(t.calls, id)
	switch {
	case e.stage == proposed && (!isError || !notRun):
		return e.tool, violation("it ran %.80q without asking, with the result %.80q", e.tool, text)
	case e.stage == asked && !isError:
		return e.tool, violation("it ran %.80q without permission", e.tool)
	case e.stage == permitted && !isError && t.options.call(id, e.tool, nil).Hosted:
		return e.tool, violation("it ran %.80q itself instead of leaving it to remit", e.tool)
	case t.options.isWithheld(e.tool):
		return e.written, nil
	}
	return e.tool, nil
}

// isInputError recognises the CLI's answer to a call that it did not try to run.
func isInputError(text string) bool {
	return strings.HasPrefix(text, "<tool_use_error>")
}

// ToolSpelling is an MCP tool's name as the CLI shows it to the model.
func ToolSpelling(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || isAlphanumeric(r) {
			return r
		}
		return '_'
	}, name)
}

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

func sameJSON(a, b json.RawMessage) bool {
	var x, y any
	return json.Unmarshal(a, &x) == nil && json.Unmarshal(b, &y) == nil && reflect.DeepEqual(x, y)
}
