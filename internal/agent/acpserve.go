package agent

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/coder/acp-go-sdk"

	"github.com/remit/remit/internal/agent/claude"
	"github.com/remit/remit/internal/agent/tools"
	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/safetext"
	"github.com/remit/remit/internal/gate"
)

// handle decodes a request's parameters for its handler.
func handle[P, R any](ctx context.Context, params json.RawMessage, handler func(context.Context, P) (R, error)) (any, error) {
	var p P
	if err := json.Unmarshal(params, &p); err != nil {
		return nil, acp.NewInvalidParams(err.Error())
	}
	return handler(ctx, p)
}

// serveAgent answers what an agent asks of its client.
func (a *acpRuntime) serveAgent(ctx context.Context, method string, params json.RawMessage) (any, error) {
	switch method {
	case acp.ClientMethodSessionUpdate:
		var n acp.SessionNotification
		if json.Unmarshal(params, &n) == nil {
			a.update(n)
		}
		return nil, nil
	case acp.ClientMethodSessionRequestPermission:
		return handle(ctx, params, a.answerPermission)
	case acp.ClientMethodFsReadTextFile:
		return handle(ctx, params, a.readTextFile)
	case acp.ClientMethodFsWriteTextFile:
		return handle(ctx, params, a.writeTextFile)
	case acp.ClientMethodTerminalCreate:
		return handle(ctx, params, a.createTerminal)
	case acp.ClientMethodTerminalOutput, acp.ClientMethodTerminalWaitForExit, acp.ClientMethodTerminalKill, acp.ClientMethodTerminalRelease:
		return handle(ctx, params, func(ctx context.Context, r acp.KillTerminalRequest) (any, error) {
			return a.useTerminal(ctx, method, r.TerminalId)
		})
	}
	return nil, acp.NewMethodNotFound(method)
}

// answerPermission grants nothing by allowing: whatever has an effect meets the gate when it is carried out.
// It rejects only a command that the rules deny, which the agent might otherwise try in its own sandbox.
func (a *acpRuntime) answerPermission(ctx context.Context, r permissionRequest) (response acp.RequestPermissionResponse, err error) {
	want := acp.PermissionOptionKindAllowOnce
	var input struct{ Command string }
	if json.Unmarshal(r.ToolCall.RawInput, &input) == nil && r.ToolCall.Kind == acp.ToolKindExecute && input.Command != "" {
		script := action.FromScript(input.Command)
		if d, err := a.gate.Check(script); err == nil && d.Effect == record.Deny {
			want = acp.PermissionOptionKindRejectOnce
			if rec, _ := a.gate.Permit(ctx, script, gate.Streams{}); rec != nil { // It is rejected in any case.
				a.recorded(ctx, rec)
			}
		}
	}
	response.Outcome.Cancelled = &acp.RequestPermissionOutcomeCancelled{Outcome: "cancelled"}
	if i := slices.IndexFunc(r.Options, func(o acp.PermissionOption) bool { return o.Kind == want }); i >= 0 {
		response.Outcome = acp.RequestPermissionOutcome{Selected: &acp.RequestPermissionOutcomeSelected{Outcome: "selected", OptionId: r.Options[i].OptionId}}
	}
	return response, nil
}

type permissionRequest struct {
	Options  []acp.PermissionOption
	ToolCall struct {
		Kind     acp.ToolKind
		RawInput json.RawMessage
	}
}

type fileInput struct {
	Path    string  `json:"file_path"`
	Content *string `json:"content,omitempty"`
}

func (a *acpRuntime) readTextFile(ctx context.Context, r acp.ReadTextFileRequest) (response acp.ReadTextFileResponse, err error) {
	input, _ := json.Marshal(fileInput{Path: r.Path}) // It holds only text.
	a.emit(Event{Kind: "tool_use", Tool: "Read", Input: input})
	if refusal := a.Permit(ctx, claude.Call{Tool: "Read", Input: input}); refusal != "" {
		return response, errors.New(refusal)
	}
	text, err := a.tools.ReadWhole(ctx, input)
	lines := slices.Collect(strings.Lines(text))
	if r.Line != nil {
		lines = lines[min(max(*r.Line-1, 0), int64(len(lines))):]
	}
	if r.Limit != nil {
		lines = lines[:min(max(*r.Limit, 0), int64(len(lines)))]
	}
	return acp.ReadTextFileResponse{Content: strings.Join(lines, "")}, err
}

func (a *acpRuntime) writeTextFile(ctx context.Context, r acp.WriteTextFileRequest) (response acp.WriteTextFileResponse, err error) {
	input, _ := json.Marshal(fileInput{r.Path, &r.Content}) // It holds only text.
	if text, isError := a.callTool(ctx, a.offered, "", "Write", input); isError {
		err = errors.New(text)
	}
	return response, err
}

// A terminal is a command, and the end of its output.
type terminal struct {
	tools.Command
	mu     sync.Mutex
	output tail
	exit   *acp.TerminalExitStatus
}

func (a *acpRuntime) createTerminal(_ context.Context, r acp.CreateTerminalRequest) (response acp.CreateTerminalResponse, err error) {
	call := tools.Call{Command: r.Command}
	if shell := filepath.Base(r.Command); (shell == "bash" || shell == "sh") && len(r.Args) == 2 && (r.Args[0] == "-c" || r.Args[0] == "-lc") {
		call.Command = r.Args[1]
	} else if len(r.Args) > 0 {
		call.Command = safetext.Command(append([]string{r.Command}, r.Args...))
	}
	for _, v := range r.Env { // The rules must see them.
		call.Command = safetext.Command([]string{"export", v.Name + "=" + v.Value}) + "\n" + call.Command
	}
	if r.Cwd != nil {
		call.Cwd = *r.Cwd
	}
	t := &terminal{output: tail{max: maxResult}}
	if r.OutputByteLimit != nil && *r.OutputByteLimit > 0 {
		t.output.max = int(min(*r.OutputByteLimit, maxResult))
	}
	t.Command, err = a.startCommand(a.ctx, call) // It outlasts the request.
	if err != nil {
		return response, err
	}
	response.TerminalId = acp.TerminalId(rand.Text())
	a.stateMu.Lock()
	defer a.stateMu.Unlock()
	a.terminals[response.TerminalId] = t
	return response, nil
}

func (a *acpRuntime) useTerminal(ctx context.Context, method string, id acp.TerminalId) (any, error) {
	a.stateMu.Lock()
	t := a.terminals[id]
	if method == acp.ClientMethodTerminalRelease {
		delete(a.terminals, id)
	}
	a.stateMu.Unlock()
	switch {
	case t == nil:
		return nil, fmt.Errorf("there is no terminal %.40q", id)
	case method == acp.ClientMethodTerminalOutput:
		return t.read(), nil
	case method != acp.ClientMethodTerminalWaitForExit:
		t.Stop()
		return struct{}{}, nil
	}
	select {
	case <-t.Done():
		return t.read().ExitStatus, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (t *terminal) read() acp.TerminalOutputResponse {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.exit == nil {
		result, ended := t.Take()
		if result.Text != "" {
			fmt.Fprintln(&t.output, result.Text)
		}
		if ended {
			t.exit = &acp.TerminalExitStatus{ExitCode: new(int64(result.Status))}
		}
	}
	return acp.TerminalOutputResponse{Output: strings.ToValidUTF8(string(t.output.data), ""), Truncated: t.output.cut, ExitStatus: t.exit}
}
