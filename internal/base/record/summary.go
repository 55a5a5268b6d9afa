package record

import (
	"fmt"
	"io"
	"slices"
	"strings"
)

const (
	// maxSummarized is the most lines that a summary gives to one list.
	maxSummarized = 5
	// maxSummaryText is the most characters that it gives to one path or reason.
	maxSummaryText = 300
)

// Summary prints the few lines that follow a run on standard error, with the
// advice in r.Next. It prints nothing for a command that succeeded, failed or
// was interrupted with no block or difference, and one line for an error.
func Summary(w io.Writer, r *Record) {
	p := printer{prefix: "remit: "}
	defer p.flush(w)
	if r.Outcome == Error {
		p.line("%s", r.Error)
		return
	}
	found := findings(r)
	for _, f := range firstFew(found) {
		p.line("%s", describeFinding(f, "blocked"))
	}
	more := len(found) - maxSummarized
	if more > 0 {
		p.line("and %d more", more)
	}
	if r.BlockedOmitted > 0 {
		p.line("blocked %s, not listed", Plural(r.BlockedOmitted, "further attempt"))
	}
	quiet := r.Outcome == Succeeded || r.Outcome == Failed || r.Outcome == Interrupted
	if quiet && len(r.Blocked)+r.BlockedOmitted == 0 && !r.waits() {
		printNext(&p, r)
		return
	}
	p.line("%s", Headline(r))
	a := r.Approval
	if r.Outcome == ApprovalUnavailable && a != nil {
		p.line("%s", describeApproval(r))
		if len(a.Changed) > 0 {
			p.line("an earlier approval no longer covers it: %s", listFew(a.Changed))
		}
	}
	tellHeld(&p, r)
	if r.Outcome.started() && !r.PutBack {
		p.line("%s", summarizeChanges(r.Changes))
	}
	printNext(&p, r)
	p.line("details: remit show %s", r.ID)
}

func printNext(p *printer, r *Record) {
	label := "next:"
	for _, advice := range r.Next {
		p.line("%-5s %s", label, advice)
		label = ""
	}
}

// Headline says how the action ended. It never names a block as the cause,
// which remit cannot know.
func Headline(r *Record) string {
	why := ruleOf(r.Decision)
	if r.Decision.Reason != "" {
		why += ": " + shorten(r.Decision.Reason, maxSummaryText)
	}
	ending := fmt.Sprintf("exited with status %d", r.ExitCode)
	if r.Signal != "" {
		ending = "was killed by " + r.Signal
	}
	switch r.Outcome {
	case Succeeded:
		return "the command succeeded"
	case Failed:
		return "the command " + ending
	case Blocked:
		return "the command " + ending + "; what the sandbox blocked may or may not be the cause"
	case Held:
		return "its changes to protected paths are not made until a person approves: " + listChanges(r.Held)
	case TimedOut:
		return "the command timed out and was stopped after " + r.elapsed()
	case Interrupted:
		return "the command was interrupted"
	case Error:
		return r.Error
	case Denied:
		return "not started: denied by " + why + DeniedParts(r.Decision)
	case Refused:
		if r.Approval == nil {
			return "not started: a person refused it"
		}
		return "not started: " + describeApproval(r)
	case ApprovalUnavailable:
		return "not started: nobody gave the approval required by " + why
	}
	return "the outcome is " + string(r.Outcome)
}

// DeniedParts names what d denies in a script that does more than that, as the
// end of a sentence. It is empty if there is nothing to tell apart.
func DeniedParts(d Decision) string {
	var denied []string
	for _, part := range d.Parts {
		text := "`" + shorten(part.Text, maxSummaryText/2) + "`"
		if part.Effect == Deny && !slices.Contains(denied, text) {
			denied = append(denied, text)
		}
	}
	if len(denied) == 0 || !slices.ContainsFunc(d.Parts, func(part Part) bool { return part.Text != d.Parts[0].Text }) {
		return ""
	}
	return "; what is denied is " + listFew(denied)
}

// describeApproval says where the request of r, which must have one, stood.
func describeApproval(r *Record) string {
	a := r.Approval
	text := "request " + a.Request
	switch {
	case a.Scope != "":
		text += fmt.Sprintf(" was approved (%s) by %s", a.Scope, a.By)
	case a.By != "":
		text += " was refused by " + a.By
	default:
		text += " is unanswered"
	}
	if a.Note != "" {
		text += ": " + shorten(a.Note, maxSummaryText)
	}
	return text
}

func (o Outcome) started() bool {
	return o != Error && o != Denied && o != Refused && o != ApprovalUnavailable
}

func describeBlock(b Block) string {
	text := string(b.Kind) + " " + b.Target
	if b.Count > 1 {
		text += fmt.Sprintf(" (%d times)", b.Count)
	}
	if b.Restriction != "" {
		text += ": " + b.Restriction
	}
	return text
}

func summarizeChanges(changes []Change) string {
	if len(changes) == 0 {
		return "no files changed"
	}
	return "changed already: " + NameChanges(changes)
}

// NameChanges names the first changes. Git's own files would crowd out the ones
// that matter, so it only counts them.
func NameChanges(changes []Change) string {
	named := slices.DeleteFunc(slices.Clone(changes), func(c Change) bool { return InGit(c.Path) })
	var groups []string
	if len(named) > 0 {
		groups = append(groups, listChanges(named))
	}
	inGit := len(changes) - len(named)
	if inGit > 0 {
		groups = append(groups, Plural(inGit, "path")+" in .git")
	}
	return strings.Join(groups, "; ")
}

func listChanges(changes []Change) string {
	var few []string
	for _, c := range firstFew(changes) {
		few = append(few, fmt.Sprintf("%s (%s)", shorten(c.Path, maxSummaryText), c.Change))
	}
	return strings.Join(few, ", ") + andMore(len(changes)-len(few))
}

// InGit reports whether a relative path lies in a repository's own folder.
func InGit(path string) bool { return strings.Contains("/"+path, "/.git/") }
