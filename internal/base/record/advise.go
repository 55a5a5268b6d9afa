package record

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/remit/remit/internal/base/safetext"
)

const (
	// maxAdvised is the most entries of one kind that a piece of advice names.
	maxAdvised = 5
	// maxRerun is the longest command that advice repeats.
	maxRerun = 2000
	// stuckAfter is the attempt from which repeating an action is called futile.
	stuckAfter = 3
)

// Advise returns what the caller can do after r, for its Next field. flags are
// those of remit run that lead to the same gate. A run that ended by itself,
// with no block or difference, gets no advice.
func Advise(r *Record, flags ...string) []string {
	var next []string
	if r.Attempts >= stuckAfter {
		next = append(next, fmt.Sprintf("change the plan: this same action has been stopped %d times in a row, and repeating it will not help", r.Attempts))
	}
	switch r.Outcome {
	case TimedOut:
		next = append(next, "run a shorter command, or raise sandbox.limits.timeout in your policy")
	case Denied:
		next = append(next, "do the work without this command: no approval can lift a deny",
			"or ask the policy's owner to change "+ruleOf(r.Decision))
	case Refused:
		next = append(next, "do the work without this command: the refusal stands for this session, and nobody will be asked again",
			"or ask the person who refused it what to do instead")
	case ApprovalUnavailable:
		if r.Approval != nil {
			next = append(next, fmt.Sprintf("a person can read the request with `remit approvals %s` and grant it with `remit approve %[1]s`; then run the same command again", r.Approval.Request))
		}
		next = append(next, "meanwhile, go on with other work, or add --wait 10m to wait for the answer")
	}
	next = slices.Concat(next, adviseOnHeld(r), adviseOnFindings(r, flags))
	if len(r.Changes) > 0 && !r.PutBack && (r.Outcome == Blocked || r.Outcome == TimedOut) {
		next = append(next, adviseOnChanges(r))
	}
	for i := range next {
		next[i] = safetext.Line(next[i])
	}
	return next
}

func adviseOnChanges(r *Record) string {
	advice := fmt.Sprintf("nothing was rolled back: `remit diff %s` shows the changes, and `remit undo %[1]s` puts them back", r.ID)
	switch {
	case r.Undo == nil || r.Undo.Status == "none":
		return "check the changed files before you run it again: nothing was rolled back"
	case r.Undo.Status == "partial":
		return advice + " in part"
	}
	return advice
}

func ruleOf(d Decision) string {
	rule := "the policy's default"
	if d.Rule != "" && d.Rule != "default" {
		rule = "rule " + strconv.Quote(d.Rule)
	}
	if d.Source != "" {
		rule += " (" + d.Source + ")"
	}
	return rule
}
