package forge

import (
	"fmt"
	"strings"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/base/safetext"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/gate/undo"
)

// maxQuote bounds each of a report's quotations, in characters, so that all stay below GitHub's 65,536.
const maxQuote = 8000

// A Report is what a pull request says of its work.
type Report struct {
	Task  api.Task
	Work  api.Work
	Files []undo.FileDiff
	// Approval is nil if nobody reviewed the work.
	Approval *api.Review
	// Blocked has a line for each action that remit stopped, in any attempt.
	Blocked []string
	// Issue, if set, is closed by the merge.
	Issue           int
	Commit, PageURL string
}

// Markdown keeps remit's own findings apart from what an agent wrote, which it only quotes.
func (r Report) Markdown() string {
	var text strings.Builder
	say := func(format string, args ...any) { fmt.Fprintf(&text, format+"\n\n", args...) }
	quote := func(about string, lines ...string) {
		if body := strings.TrimSpace(strings.Join(lines, "\n")); body != "" {
			say("%s\n\n%s", about, Quote(body))
		}
	}
	say("## What changed")
	if r.Issue != 0 {
		say("Closes #%d.", r.Issue)
	}
	var files []string
	for _, f := range r.Files {
		files = append(files, strings.TrimSpace(fmt.Sprintf("%s %s +%d -%d %s", f.Change, undo.Quote(f.Path), f.Added, f.Removed, f.Note)))
	}
	quote("The files, as remit measured them:", files...)
	quote("The agent's own words on its last attempt, which nothing has checked:", r.Work.Result)

	say("## What remit verified")
	switch v := r.Work.Verification; {
	case v.Command == "":
		say("Nothing: the agent has no `verify` command.")
	case v.Status == agent.Passed:
		quote("This passed on a fresh checkout of the files of "+r.Commit+":", v.Command)
	default:
		quote("This **did not pass** on the files of "+r.Commit+":", v.Command, v.Reason)
	}
	switch {
	case r.Approval == nil:
		say("Nobody has reviewed the work.")
	case r.Approval.Human:
		quote("A person approved the work:", r.Approval.By, r.Approval.Notes)
	default:
		quote("A reviewing agent approved the work:", r.Approval.By, r.Approval.Notes)
	}

	say("## What was blocked")
	if len(r.Blocked) == 0 {
		say("Nothing.")
	}
	quote("remit stopped this, or left it out:", r.Blocked...)

	say("## Cost")
	estimate := ""
	if r.Task.EstimatedUSD > 0 {
		estimate = fmt.Sprintf(", of which $%.2f is an estimate", r.Task.EstimatedUSD)
	}
	say("$%.2f for all attempts and reviews%s. [The task](%s) has the records.", r.Task.CostUSD, estimate, r.PageURL)
	return text.String()
}

// Quote makes text an indented block of code, in which nothing is a link, a mention, a heading or a command.
func Quote(text string) string {
	var block strings.Builder
	for line := range strings.Lines(text) {
		fmt.Fprintln(&block, "   ", safetext.Line(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    ")))
	}
	quoted := strings.TrimRight(block.String(), " \n")
	if cut := fmt.Sprintf("%.*s", maxQuote, quoted); cut != quoted {
		return cut + "\n    [the rest is left out]"
	}
	return quoted
}
