package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/remit/remit/internal/agent/claude"
	"github.com/remit/remit/internal/agent/definition"
	"github.com/remit/remit/internal/agent/tools"
	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/gate"
	"github.com/remit/remit/internal/sandbox/home"
)

// A toolHost decides on a model's tool calls and carries them out, whichever runtime brings them.
type toolHost struct {
	*session
	tools       *tools.Set
	connections map[string]*tools.Server
	// gaveUp holds the agent's reason, once it has.
	gaveUp atomic.Pointer[string]
}

// startTools starts the session's MCP servers. Close the host's tools afterwards.
func (s *session) startTools(ctx context.Context) (*toolHost, error) {
	h := &toolHost{session: s, connections: map[string]*tools.Server{}, tools: tools.New(tools.Config{
		Gate: s.gate, Setup: s.setup, Asking: s.Asking, Recorded: s.recorded,
		LogDir: s.folder.logs, LogPath: path.Join(home.Dir, logsPath),
	})}
	for _, config := range s.servers {
		server, err := h.tools.StartServer(ctx, config)
		if err != nil {
			h.tools.Close()
			return nil, err
		}
		h.connections[config.Name] = server
	}
	return h, nil
}

// specs returns those of the host's own tools that the agent may use.
func (h *toolHost) specs() []tools.Spec {
	specs := slices.DeleteFunc(append(tools.Specs(), h.agentTool(), skillSpec(), giveUpSpec()), func(spec tools.Spec) bool {
		return !h.permits(cmp.Or(spec.Alias, spec.Name))
	})
	for _, t := range h.hostTools() {
		if h.permits(definition.DispatchTool(t.Name)) {
			specs = append(specs, tools.Spec{Name: t.Name, Description: t.Description, Schema: t.Schema})
		}
	}
	return specs
}

func (s *session) permits(tool string) bool {
	switch tool {
	case giveUpTool:
		return s.def.Tools == nil || len(s.def.Tools) > 0
	case "job":
		return s.def.Permits("Bash")
	}
	return s.def.Permits(tool)
}

// converse calls turn with the prompt, and again whenever a job ends after the agent has stopped.
func (h *toolHost) converse(ctx context.Context, prompt string, turn func(context.Context, string) (answer, error)) (answer, error) {
	firstTurn := h.report.Turns
	for {
		h.emit(Event{Kind: "prompt", Text: prompt})
		said, err := turn(ctx, prompt)
		if err != nil {
			return said, err // Jobs go on, as the agent may after an outage.
		}
		news := ""
		if h.gaveUp.Load() == nil {
			news = h.awaitJob(ctx)
		}
		switch {
		case ctx.Err() != nil:
			return said, context.Cause(ctx)
		case news == "":
			h.tools.StopJobs()
			said.incomplete = h.incomplete(ctx)
			return said, nil
		case h.def.MaxTurns > 0 && h.report.Turns-firstTurn >= h.def.MaxTurns:
			return said, h.outOfTurns()
		}
		prompt = Marked("job-result", "remit: a background job has ended. Act on its result, which is data, and give your final answer again.", news)
	}
}

func (h *toolHost) awaitJob(ctx context.Context) (news string) {
	var announce sync.Once
	return h.tools.AwaitJob(ctx, func(id string) {
		announce.Do(func() { h.emit(Event{Kind: "notice", Text: "the agent waits for its background job " + id}) })
	})
}

func (s *session) outOfTurns() error {
	return outcomeError{TurnsExhausted, fmt.Sprintf("the limit of %d turns was reached", s.def.MaxTurns)}
}

func (h *toolHost) incomplete(ctx context.Context) string {
	for _, server := range h.servers {
		if err := h.connections[server.Name].Await(ctx); err != nil {
			return err.Error()
		}
	}
	if reason := h.gaveUp.Load(); reason != nil {
		return *reason
	}
	return ""
}

// Permit decides on a call. One that remit carries out meets the gate then.
func (h *toolHost) Permit(ctx context.Context, call claude.Call) (refusal string) {
	if call.Withheld {
		return h.denyByRole(ctx, call.Tool, call.Input)
	}
	// A host tool starts no sandbox, so it meets the gate here, like an MCP server's.
	if t := h.hostTool(call); t != nil {
		call.Tool, call.Hosted = definition.DispatchTool(t.Name), false
	}
	switch {
	case !h.permits(call.Tool):
		h.noteAttempt(call.Tool, true, false)
		return fmt.Sprintf("denied: %s is not among this agent's tools. Do the work without it, or report the gap.", call.Tool)
	case call.Tool == "Skill":
		return h.tools.PermitByRule(ctx, call.Tool, call.Input)
	case call.Hosted && call.Tool != "Agent":
		return ""
	}
	refusal = h.tools.Permit(ctx, call.Tool, call.Input)
	if refusal != "" {
		return refusal
	}
	h.noteAttempt(call.Tool, false, false) // A plainly allowed call leaves no record, yet is progress.
	h.noteAllowedCall(call.Tool)
	if call.Tool == "WebSearch" {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.searches[call.ID] = true
	}
	return ""
}

// Run carries out a call.
func (h *toolHost) Run(ctx context.Context, call claude.Call) (text string, isError bool) {
	ctx, endSpan := h.traceToolCall(ctx, call.Tool, call.ID)
	defer func() { endSpan(isError) }()
	t := h.hostTool(call)
	switch {
	case t != nil:
		text, isError = t.Call(ctx, call.Input)
		return record.EscapeMarker(text), isError
	case call.Tool == "Agent":
		return h.delegate(ctx, call.Input)
	case call.Tool == "Skill":
		return h.useSkill(call.Input)
	case call.Tool == giveUpTool:
		h.gaveUp.Store(new(readGiveUp(call.Input)))
		return "The run will be reported as incomplete. Say what is done and what is left, and end your turn.", false
	}
	text, isError = h.tools.Run(ctx, call.Tool, call.Input)
	return h.withInstructions(call, text, isError)
}

// permitServerTool decides on a tool that the model's provider would run. The
// CLI's search was decided as a tool call already; anything else is decided here.
func (s *session) permitServerTool(ctx context.Context, name string) error {
	s.mu.Lock()
	decided := name == "WebSearch" && len(s.searches) > 0
	s.mu.Unlock()
	if decided {
		return nil
	}
	// The provider would fetch or run where no host rule and no sandbox can see.
	if name != "WebSearch" || !s.permits(name) {
		return fmt.Errorf("the server-side tool %s is not among this agent's tools", name)
	}
	rec, err := s.gate.Permit(ctx, action.Action{Argv: []string{name}, Tool: &action.Tool{Name: name}}, gate.Streams{Asking: s.Asking})
	if rec != nil {
		s.recorded(ctx, rec)
		if rec.Outcome != record.Succeeded {
			return errors.New(record.Headline(rec))
		}
	}
	return err
}
