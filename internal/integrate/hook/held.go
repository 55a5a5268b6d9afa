package hook

import (
	"fmt"
	"io"
	"strings"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/gate"
	"github.com/remit/remit/internal/gate/approval"
)

const (
	// approveCommand, with a request's ID, is how the model puts a held change to the person.
	approveCommand = "remit approve "
	// maxPrompt bounds a diff in Claude Code's prompt, in lines.
	maxPrompt = 60
)

// heldRequest returns the held change in g's workspace that script would approve, or nil.
func heldRequest(g *gate.Gate, script string) *approval.Request {
	id, ok := strings.CutPrefix(strings.TrimSpace(script), approveCommand)
	if !ok {
		return nil
	}
	req, err := g.Approvals().Get(id)
	if err != nil || req.Held == nil || req.Workspace != g.Workspace {
		return nil
	}
	return req
}

// offerHeld asks about a held change, which the prompt for its command could not yet show.
func (h *Hook) offerHeld(call *Call, req *approval.Request) Answer {
	lines := []string{"remit: apply these changes to protected paths? They can make code run outside the sandbox."}
	for _, field := range req.Fields() {
		if field.Label == approval.HeldLabel {
			lines = append(lines, field.Lines...)
		}
	}
	if !h.canPrompt(call, req) || isReadOnlySubagent(call.Subagent) || len(lines) > maxPrompt || len(req.Held.Diff) > 100*maxPrompt {
		return Answer{Effect: record.Deny, Reason: fmt.Sprintf("remit: request %s is %s, and cannot be put to the person here. They can read it in a terminal: remit approvals %[1]s", req.ID, req.State)}
	}
	return Answer{Effect: record.Ask, Reason: strings.Join(lines, "\n")}
}

func applyHeld(g *gate.Gate, req *approval.Request, out io.Writer) error {
	_, err := g.Approvals().Answer(req.ID, approval.Answer{Scope: approval.Once, By: atThePrompt})
	if err == nil {
		fmt.Fprintln(out, "The person agreed, and the changes are applied.")
	}
	return err
}
