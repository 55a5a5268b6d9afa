package agent

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/remit/remit/internal/agent/definition"
	"github.com/remit/remit/internal/agent/tools"
	"github.com/remit/remit/internal/base/record"
)

const giveUpTool = "give_up"

func giveUpSpec() tools.Spec {
	return tools.Spec{
		Name: giveUpTool,
		Description: "Declare that you give up: you cannot finish the task, or can only finish a part of it. " +
			"The run is then reported as incomplete, and not as done. Call it before your last answer.",
		Schema: json.RawMessage(`{"type": "object", "required": ["reason"], "properties": {
			"reason": {"type": "string", "description": "What is left undone, and what you would need"}}}`),
	}
}

// readGiveUp takes any input, as a malformed call still says that the work is not done.
func readGiveUp(input json.RawMessage) string {
	var in struct{ Reason string }
	_ = json.Unmarshal(input, &in)
	return fmt.Sprintf("the agent gave up, saying %.500q", cmp.Or(in.Reason, string(input)))
}

// noteLastAction keeps a record if its action was not let through. The caller holds s.mu.
func (s *session) noteLastAction(rec *record.Record) {
	// A server's end is no action of the agent's, and neither is that of a job that remit stopped.
	if rec.Decision.Source == tools.ServerSource || rec.Outcome == record.Interrupted {
		return
	}
	switch rec.Outcome {
	case record.Succeeded, record.Failed, record.TimedOut:
		s.stoppedOn = nil
	default:
		s.stoppedOn = rec
	}
}

// noteAllowedCall takes in a call that leaves no record. Reading is a way round a stopped read, and nothing else.
func (s *session) noteAllowedCall(tool string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.stoppedOn == nil, tool == "TodoWrite", tool == "StructuredOutput":
	case !tools.IsReader(tool), s.stoppedOn.Action.Tool != nil && tools.IsReader(s.stoppedOn.Action.Tool.Name):
		s.stoppedOn = nil
	}
}

// whyIncomplete returns "" unless an agent that ended its turn has left its work undone.
func (s *session) whyIncomplete(said answer) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	rec := s.stoppedOn
	// A reviewer's work is its verdict.
	if said.incomplete != "" || rec == nil || s.report.Verification.Status != NotRun || s.def.Role == definition.RoleReviewer {
		return said.incomplete
	}
	why := record.Headline(rec)
	if len(rec.Blocked) > 0 {
		why = fmt.Sprintf("%s %s", rec.Blocked[0].Kind, rec.Blocked[0].Target)
	}
	return fmt.Sprintf("the agent stopped at %.80q, with nothing verified: %s: %s", rec.Action.String(), rec.Outcome, why)
}
