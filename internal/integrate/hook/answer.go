package hook

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/safetext"
	"github.com/remit/remit/internal/gate/approval"
)

const preToolUse = "PreToolUse"

// An Answer is the hook's decision on a call.
type Answer struct {
	// Effect is empty where Claude Code's own permissions are to decide.
	Effect record.Effect `json:"permissionDecision,omitempty"`
	// Reason reaches the model for a deny, and the person for an ask.
	Reason string `json:"permissionDecisionReason"`
	// Input, if set, replaces the call's.
	Input object `json:"updatedInput,omitempty"`
	// Context reaches the model beside the call's result.
	Context string `json:"additionalContext,omitempty"`
	// Warning is shown to the person, and not to the model.
	Warning string `json:"-"`
}

// Write sends the answer as Claude Code reads it.
func (a Answer) Write(w io.Writer) error {
	type output struct {
		Event string `json:"hookEventName"`
		Answer
	}
	whole := struct {
		Output  output `json:"hookSpecificOutput"`
		Warning string `json:"systemMessage,omitempty"`
	}{output{preToolUse, a}, a.Warning}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(whole)
}

// and joins another's ask to a, so that the person is asked once.
func (a Answer) and(other Answer) Answer {
	if other.Effect == record.Ask && a.Effect != record.Deny {
		a.Effect, a.Reason = record.Ask, other.Reason+"\n"+a.Reason
	}
	return a
}

func answerOf(d record.Decision) Answer {
	reason := fmt.Sprintf("remit: %s by rule %q (%s)", d.Effect, d.Rule, d.Source)
	if d.Reason != "" {
		reason += ": " + d.Reason
	}
	if d.Effect == record.Deny {
		reason += record.DeniedParts(d)
	}
	return Answer{Effect: d.Effect, Reason: safetext.Line(reason)}
}

func granted(d record.Decision, request string) Answer {
	return Answer{Effect: record.Allow, Reason: answerOf(d).Reason + "; grant " + request + " covers it"}
}

// question adds to the prompt what Claude Code cannot show by itself.
func question(req *approval.Request) Answer {
	answer := answerOf(req.Decision)
	for _, part := range req.Decision.Parts {
		if part.Effect == record.Ask && part.Source != req.Decision.Source {
			answer.Reason += safetext.Line(fmt.Sprintf("; also by rule %q (%s) for %.200s", part.Rule, part.Source, part.Text))
		}
	}
	labels := []string{"extra hosts", "extra writes", "extra reads", "note", "changed", "warning"}
	for _, field := range req.Fields() {
		if slices.Contains(labels, field.Label) {
			answer.Reason += "\n" + field.Label + ": " + strings.Join(field.Lines, "; ")
		}
	}
	return answer
}
