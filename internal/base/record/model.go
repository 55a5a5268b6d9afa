package record

import (
	"encoding/json"
	"strings"
)

// Tell returns the note that follows an action's output for a model. It starts
// with [NoteMarker], and is empty for a clean success. Pass the output through
// [EscapeMarker], and put the note last.
func Tell(r *Record) string {
	return TellWith(r, func(needs string) string { return `make the same call with "needs": ` + needs + ` and a "why"` })
}

// TellWith is [Tell] for a tool that asks for access in another way, which
// howToAsk describes for needs in JSON.
func TellWith(r *Record, howToAsk func(needs string) string) string {
	stopped := len(r.Blocked)+r.BlockedOmitted+len(r.Differences) > 0
	if r.Outcome == Succeeded && !stopped && !r.LeftBehind {
		return ""
	}
	var p printer
	p.line("%s", NoteMarker)
	p.line("%s: %s", r.Outcome, shorten(Headline(r), 6*maxSummaryText))
	if r.Outcome == Failed && !stopped {
		p.line("The sandbox stopped nothing.")
	}
	a := r.Approval
	if a != nil && r.Outcome == ApprovalUnavailable {
		p.line("%s", describeApproval(r))
		for _, change := range firstFew(a.Changed) {
			p.line("An earlier approval no longer covers it: %s", shorten(change, maxSummaryText))
		}
	}
	tellStopped(&p, r)
	tellHeld(&p, r)
	if r.LeftBehind {
		p.line("Processes that it left running, as with &, were ended with it. To keep one alive, use run_in_background if your tool has it.")
	}
	if (r.Outcome.started() || len(r.Changes) > 0) && !r.PutBack {
		p.line("%s", summarizeChanges(r.Changes))
	}
	if r.Attempts >= stuckAfter {
		p.line("Change the plan: this same call has been stopped %d times in a row, and repeating it will not help.", r.Attempts)
	}
	choices := choicesAfter(r, howToAsk)
	if len(choices) > 0 {
		p.line("Your choices:")
		for _, choice := range choices {
			p.line("- %s", choice)
		}
	}
	return strings.TrimSuffix(p.text.String(), "\n")
}

func tellStopped(p *printer, r *Record) {
	found := findings(r)
	for _, f := range firstFew(found) {
		p.line("%s", describeFinding(f, "The sandbox stopped:"))
	}
	more := len(found) - len(firstFew(found)) + r.BlockedOmitted
	if more > 0 {
		p.line("It stopped %d more: `remit show %s` gives a person the details.", more, r.ID)
	}
}

func choicesAfter(r *Record, howToAsk func(string) string) []string {
	const (
		offline = "take a path that needs no such access, such as working offline with what is installed"
		smaller = "run a smaller check that fits within the limits"
		report  = "report the gap: say what you could not do or verify, and why"
	)
	switch r.Outcome {
	case Failed, Succeeded:
		needs := needsToAsk(r)
		if needs != "" && len(r.Blocked) == 0 {
			return []string{"ask for the access: " + howToAsk(needs), offline}
		}
		return adviseModelOnDifference(r)
	case Blocked:
		needs := needsToAsk(r)
		if needs != "" {
			return []string{offline, smaller, "ask for the access: " + howToAsk(needs), report}
		}
		return []string{offline + " (it cannot be asked for in this call)", smaller, report}
	case TimedOut:
		return []string{smaller, "give a shell command a longer timeout, or use run_in_background if your tool has it; the policy's limit still holds", report}
	case Denied:
		if DeniedParts(r.Decision) != "" {
			return []string{"run the rest without what is denied, as none of it ran: no approval lifts a deny, and it holds for every tool", smaller, report}
		}
		return []string{"do the work without this action: no approval lifts a deny, and it holds for every tool", smaller, report}
	case Refused:
		return []string{"do the work without this action: the refusal stands for this session", smaller, report}
	case Held:
		return append(adviseOnHeld(r), "go on with other work: repeating the call only makes another request", report)
	case ApprovalUnavailable:
		return []string{"go on with other work, and repeat the same call later: it runs once a person has approved the request", offline, smaller, report}
	}
	return nil
}

// needsToAsk returns, as JSON, the stated needs together with those that would
// lift the blocks. It returns "" if there is nothing more to ask for.
func needsToAsk(r *Record) string {
	tool := r.Action.Tool
	if tool != nil && tool.Kind != "edit" {
		return "" // Only the shell and the tools that edit take needs.
	}
	needs, ok := widerNeeds(r)
	data, err := json.Marshal(needs)
	if err != nil || !ok || len(data) > maxRerun {
		return ""
	}
	return string(data)
}

// adviseModelOnDifference returns the step for r's likeliest difference, which a model cannot ask to have lifted.
func adviseModelOnDifference(r *Record) []string {
	found := actionable(r)
	if len(found) == 0 || found[0].difference == nil {
		return nil
	}
	d := found[0].difference
	switch d.Kind {
	case Withheld:
		return []string{"set it in the command, to a value that is fit for a test", "report the gap: a person can pass it on with `remit allow --env " + d.Target + "`"}
	case Discarded:
		return []string{"keep the file in the workspace or /tmp, or write and use it in one command"}
	case NoServer:
		return []string{"start the server with run_in_background if your tool has it, or else in the same command as its client"}
	default:
		return []string{stepWithoutGrant(*d)}
	}
}
