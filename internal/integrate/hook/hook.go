// Package hook puts an interactive Claude Code's tool calls to the policy.
//
// For each call, [ReadCall] and then [Hook.Decide]. A shell command that may go
// ahead is rewritten so that it reaches [Run], which takes it through the gate.
package hook

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/remit/remit/internal/agent/tools"
	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/safetext"
	"github.com/remit/remit/internal/gate"
	"github.com/remit/remit/internal/gate/approval"
	"github.com/remit/remit/internal/policy/source"
	"github.com/remit/remit/internal/sandbox/egress/hosts"
)

// A Hook decides on one call of Claude Code's.
type Hook struct {
	Gate *gate.Gate
	// Options opened Gate. Its paths are absolute, as [Run] opens it again from elsewhere.
	Options gate.Options
	// Remit is the absolute path of the program that serves [Run].
	Remit string

	// project is the workspace that Options name. Gate's may be a worktree of it.
	project string
	folders folders
}

const builtIn = "built-in"

// Decide answers a call. After an error the call must not run.
func (h *Hook) Decide(ctx context.Context, call *Call) (_ Answer, err error) {
	h.project, h.folders = h.Gate.Workspace, h.findFolders(call)
	h.Gate, err = h.folders.enter(h.Gate)
	if err != nil {
		return Answer{}, err
	}
	answer, err := h.decide(ctx, call)
	if answer.Effect == record.Allow && call.Mode == "plan" {
		answer.Effect = "" // An allow would lift the mode's own limits.
	}
	answer.Warning = h.policyWarning(call)
	return answer, err
}

// policyWarning returns the policy's warnings, once for each session of Claude Code's.
func (h *Hook) policyWarning(call *Call) string {
	text := safetext.Line(strings.Join(h.Gate.Policy.Warnings(), ". "))
	if text == "" || !source.FirstNotice(h.Gate.Dirs().State, h.Gate.Workspace+"#warnings", source.Digest([]byte(call.Session+text))) {
		return ""
	}
	return "remit: " + text
}

func (h *Hook) decide(ctx context.Context, call *Call) (Answer, error) {
	switch call.Tool {
	case "Bash", "Monitor":
		return h.shell(ctx, call)
	case "PowerShell", "REPL":
		return h.denyTool(call, "bash-only", "remit can judge and confine only bash: use the Bash tool")
	case "Agent", "Task":
		return h.subagent(ctx, call)
	case "mcp__remit__run", "mcp__remit__agent":
		if h.folders.Worktree != "" {
			return h.denyTool(call, "other-folder", "this tool works in "+h.project+", and not in the worktree: use the Bash tool. To ask for access, "+howToAsk(`{"hosts": [HOST]}`))
		}
	}
	a, err := tools.Native(call.Tool, call.Input, call.Cwd)
	if err != nil {
		return Answer{}, fmt.Errorf("%s: %w", call.Tool, err)
	}
	if a.Tool.Kind == "edit" && isReadOnlySubagent(call.Subagent) {
		return h.denyTool(call, "read-only", "this type of subagent may change nothing")
	}
	if call.Tool == "Grep" {
		return h.grep(ctx, call, a)
	}
	if a.Tool.Kind == "read" || a.Tool.Kind == "edit" {
		return h.file(ctx, call, a)
	}
	limit := h.limitOn(a)
	if limit != "" {
		return h.deny(a, record.Decision{Rule: "limited-host", Source: limit,
			Reason: "sandbox.http limits this host by path, and WebFetch would go round it: use curl in the shell"})
	}
	if call.Tool != "mcp__remit__run" {
		return h.tool(ctx, call, a)
	}
	return h.runTool(ctx, call, a)
}

// subagent lets the built-in types that change nothing start. Their calls reach the hook too.
func (h *Hook) subagent(ctx context.Context, call *Call) (Answer, error) {
	if isReadOnlySubagent(call.fields.text("subagent_type")) && call.fields["isolation"] == nil {
		return h.tool(ctx, call, tools.Named("Agent", call.Input))
	}
	remedy := "call mcp__remit__agent with the same prompt, or else do the work yourself"
	if h.folders.Worktree != "" {
		remedy = "do the work yourself"
	}
	return h.denyTool(call, "isolated-agent", "a built-in subagent runs outside the sandbox, so only the read-only types Explore and Plan may start: "+remedy)
}

// runTool keeps remit's own shell from being a way round Claude Code's Bash rules.
func (h *Hook) runTool(ctx context.Context, call *Call, a action.Action) (Answer, error) {
	var byClaude Answer
	for key := range call.fields {
		if !strings.EqualFold(key, "command") { // The server takes the name in any case.
			continue
		}
		script := action.FromScript(call.fields.text(key))
		script.Cwd = call.Cwd
		said, err := h.judgeByClaudeRules(script)
		if err != nil || said.Effect == record.Deny {
			return said, err
		} else if said.Effect == record.Ask {
			byClaude = said
		}
	}
	answer, err := h.tool(ctx, call, a)
	// The server would start the command at the top of the workspace, not where the shell is.
	if err == nil && answer.Effect != record.Deny && call.fields["cwd"] == nil && call.Cwd != h.project {
		answer.Input = maps.Clone(call.fields)
		answer.Input["cwd"], err = json.Marshal(call.Cwd)
	}
	return answer.and(byClaude), err
}

// limitOn returns the place of an entry that keeps some GET from the host that
// a fetches. The port does not count, as WebFetch turns http into https.
func (h *Hook) limitOn(a action.Action) string {
	host, err := hosts.Parse(a.Tool.Subject)
	if a.Tool.Kind != "fetch" || err != nil {
		return ""
	}
	for _, e := range h.Gate.Policy.Sandbox.HTTP {
		if e.Allow != nil && e.Host.WithPort(0) == host.WithPort(0) && !e.Allow.PermitsEveryGet() {
			return e.Source
		}
	}
	return ""
}

// tool answers for a call that is judged by its name or host.
func (h *Hook) tool(ctx context.Context, call *Call, a action.Action) (Answer, error) {
	d, err := h.Gate.Check(a)
	switch {
	case err != nil:
		return Answer{}, err
	case d.ByDefault && isOwnTool(call.Tool):
		return answerOf(record.Decision{Effect: record.Allow, Rule: "own-tool", Source: builtIn, Reason: "the tool applies the policy itself"}), nil
	case d.Effect == record.Allow && d.Source == builtIn && a.Tool.Kind == "" && !isOwnTool(call.Tool):
		// The built-in allow counts on a sandbox, and this tool has none.
		return Answer{Reason: "remit: no rule names " + call.Tool + ", so Claude Code's own permissions decide"}, nil
	}
	return h.askOrPermit(ctx, call, a, d)
}

// isOwnTool leaves out the dispatcher's tools, whose tasks have other workspaces and policies.
func isOwnTool(tool string) bool {
	return tool == "mcp__remit__run" || tool == "mcp__remit__check" || tool == "mcp__remit__agent"
}

// askOrPermit answers for an action that Claude Code carries out, so nothing checks it after the hook.
func (h *Hook) askOrPermit(ctx context.Context, call *Call, a action.Action, d record.Decision) (Answer, error) {
	if d.Effect == record.Ask {
		req, err := h.Gate.PeekRequest(a)
		if err != nil {
			return Answer{}, err
		}
		if h.canPrompt(call, req) {
			return question(req), nil
		}
	}
	return h.permit(ctx, call, a, d)
}

// canPrompt reports whether a yes at Claude Code's prompt would be a person's, and would count.
func (h *Hook) canPrompt(call *Call, req *approval.Request) bool {
	return req.State == approval.Pending && call.attended() && len(h.Gate.Policy.Approvals.Command) == 0 &&
		!req.AdminOnly && slices.Contains(req.Scopes, approval.Once)
}

// permit takes an action through the gate without a prompt, and records a denial.
func (h *Hook) permit(ctx context.Context, call *Call, a action.Action, d record.Decision) (Answer, error) {
	var streams gate.Streams
	if a.Tool != nil {
		const mostShown = 16 << 10
		streams.Input = fmt.Sprintf("%.*s", mostShown, call.Input)
		more := len(call.Input) - len(streams.Input)
		if more > 0 {
			streams.Input += fmt.Sprintf(" [and %d more bytes]", more)
		}
	}
	rec, err := h.Gate.Permit(ctx, a, streams)
	switch {
	case err != nil:
		return Answer{}, err
	case rec == nil:
		return answerOf(d), nil
	case rec.Outcome == record.Succeeded:
		return granted(rec.Decision, rec.Approval.Request), nil
	}
	answer := Answer{Effect: record.Deny, Reason: record.TellWith(rec, howToAsk)}
	if rec.Outcome == record.ApprovalUnavailable {
		answer.Reason += "\nA yes at Claude Code's prompt would not count here. A person can answer in another terminal: remit approve " + rec.Approval.Request
	}
	return answer, nil
}

func (h *Hook) denyTool(call *Call, rule, reason string) (Answer, error) {
	return h.deny(tools.Named(call.Tool, call.Input), record.Decision{Rule: rule, Source: builtIn, Reason: reason})
}

// deny records a denial by the hook itself.
func (h *Hook) deny(a action.Action, d record.Decision) (Answer, error) {
	d.Effect = record.Deny
	_, err := h.Gate.Deny(a, d)
	return answerOf(d), err
}
