package hook

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/remit/remit/internal/agent/tools"
	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/safetext"
	"github.com/remit/remit/internal/gate/approval"
	"github.com/remit/remit/internal/policy/shell"
)

// maxCommand stays below the kernel's limit on one argument.
const maxCommand = 100 << 10

// shell wraps every command that may go ahead, even one that looks wrapped already.
func (h *Hook) shell(ctx context.Context, call *Call) (Answer, error) {
	script := call.fields.text("command")
	switch {
	case strings.TrimSpace(script) == "":
		return Answer{}, fmt.Errorf("%s: command is missing: give a bash command", call.Tool)
	case len(script) > maxCommand || strings.ContainsRune(script, 0):
		return Answer{}, fmt.Errorf("%s: command is over %d KiB or holds a NUL: write it to a file, and run that", call.Tool, maxCommand>>10)
	case call.fields["ws"] != nil:
		return Answer{}, fmt.Errorf("%s: ws would connect outside the sandbox: give a command alone", call.Tool)
	}
	a, err := scriptAction(script, call.Cwd)
	if err != nil {
		return Answer{}, fmt.Errorf("%s: %w", call.Tool, err)
	}
	byClaude, err := h.judgeByClaudeRules(a)
	if err != nil || byClaude.Effect == record.Deny {
		return byClaude, err
	}
	answer, asked, err := h.judgeScript(ctx, call, a)
	if err != nil || answer.Effect == record.Deny {
		return answer, err
	}
	named, err := h.judgeShellTool(ctx, call)
	if err != nil || named.Effect == record.Deny {
		return named, err
	}
	held := heldRequest(h.Gate, script)
	if held != nil {
		answer, asked = h.offerHeld(call, held), held.Action.Digest
	}
	if answer.Effect == record.Deny {
		return answer, nil
	}
	answer = answer.and(named).and(byClaude)
	command, err := h.wrap(call, a, asked, answer.Effect == record.Ask || call.Mode == "plan")
	if err != nil {
		return Answer{}, err
	}
	answer.Input = maps.Clone(call.fields)
	if call.fields.text("description") == "" {
		// Claude Code would name the call by the rewritten command.
		answer.Input["description"], _ = json.Marshal(safetext.Line(fmt.Sprintf("%.200s", script)))
	}
	answer.Input["command"], err = json.Marshal(command)
	return answer, err
}

// judgeScript leaves grants and approvers to the run. With a question, it
// returns the digest of what the person is shown.
func (h *Hook) judgeScript(ctx context.Context, call *Call, a action.Action) (_ Answer, asked string, err error) {
	d, err := h.Gate.Check(a)
	if err != nil {
		return Answer{}, "", err
	}
	if d.Effect == record.Ask {
		req, err := h.Gate.PeekRequest(a)
		switch {
		case err != nil:
			return Answer{}, "", err
		case h.canPrompt(call, req):
			return question(req), req.Action.Digest, nil
		case req.State == approval.Granted:
			return granted(d, req.ID), "", nil
		case req.State == approval.Pending && len(h.Gate.Policy.Approvals.Command) > 0:
			return Answer{Effect: record.Allow, Reason: answerOf(d).Reason + "; the policy's approver is asked before it starts"}, "", nil
		}
	}
	answer, err := h.permit(ctx, call, a, d)
	return answer, "", err
}

// judgeShellTool applies a tool rule for the call's tool or else for Bash, which it is a form of.
func (h *Hook) judgeShellTool(ctx context.Context, call *Call) (Answer, error) {
	var strictest record.Decision
	var by action.Action
	for _, name := range []string{call.Tool, "Bash"} {
		a := tools.Named(name, call.Input)
		d, err := h.Gate.Check(a)
		if err != nil {
			return Answer{}, err
		}
		if !d.ByDefault && d.Effect != record.Allow && strictest.Effect != record.Deny {
			strictest, by = d, a
		}
	}
	if by.Tool == nil {
		return Answer{}, nil
	}
	return h.askOrPermit(ctx, call, by, strictest)
}

// wrap returns the command that Claude Code is to run in place of a's. Its
// prompt can show no other, so one that may be shown holds as little else as it can.
func (h *Hook) wrap(call *Call, a action.Action, asked string, shown bool) (string, error) {
	store, err := openTickets(h.getenv)
	if err != nil {
		return "", err
	}
	t := ticket{
		Workspace: h.project, Folders: h.folders, Policy: h.Options.PolicyFile, Session: h.Options.Session, Path: h.getenv("PATH"),
		Cwd: a.Cwd, Needs: a.Needs, Sum: a.Sum(), Asked: asked, ReadOnly: isReadOnlySubagent(call.Subagent),
		FollowCd: call.Tool == "Bash" && string(call.fields["run_in_background"]) != "true" && (!shown || h.mayChangeFolder(a)),
	}
	argv := []string{h.Remit, "hook", "run"}
	id := impliedID(h.getenv, a.Cwd, a.Script)
	if !shown || store.holdsOther(id, t) {
		id = rand.Text()
		argv = append(argv, id)
	}
	command := safetext.Command(argv) + " " + quoteLines(a.Script)
	if t.FollowCd {
		// A user's cd function may run files of the folder, here outside the sandbox.
		command += " && " + safetext.Command([]string{"builtin", "cd", "-P", string(store)}) + "/$$"
	}
	return command, store.issue(id, t)
}

func (h *Hook) mayChangeFolder(a action.Action) bool {
	parts, err := h.Gate.Policy.Analyze(a, shell.Env{})
	return err != nil || slices.ContainsFunc(parts, func(p shell.Part) bool { return p.Kind == shell.Chdir || p.Kind == shell.Unknown })
}

// quoteLines makes one word of a script, and keeps its lines as lines.
func quoteLines(script string) string {
	flat := strings.NewReplacer("\n", " ", "\t", " ").Replace(script)
	if safetext.Line(flat) != flat {
		return safetext.Command([]string{script})
	}
	if strings.Contains(script, "'") && !strings.ContainsAny(script, "$`\\\"!") {
		return `"` + script + `"`
	}
	return "'" + strings.ReplaceAll(script, "'", `'\''`) + "'"
}
