package agent

import (
	"fmt"
	"io"
	"slices"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/safetext"
)

// maxNamed bounds each list of a summary.
const maxNamed = 8

// Summary prints the report in a few lines, for people. It leaves out the
// agent's own words, which its caller shows apart.
func (r *Report) Summary(w io.Writer) {
	r.describe(w, "remit: ")
	var leftOut, inPart []string
	for _, i := range r.Instructions {
		if i.Note != "" && i.Passed {
			inPart = append(inPart, "used "+i.Source+" "+i.Note)
		} else if i.Note != "" {
			leftOut = append(leftOut, "left out "+i.Source+": "+i.Note)
		}
	}
	for _, line := range firstFew(append(leftOut, inPart...)) {
		fmt.Fprintf(w, "remit: %s\n", safetext.Line(line))
	}
	fmt.Fprintf(w, "remit: the transcript is %s\n", safetext.Line(r.Transcript))
	if r.firstChange != "" && len(r.Changes) > 0 {
		fmt.Fprintf(w, "remit: take this run back: remit undo --since %s\n", r.firstChange)
	}
}

func (r *Report) describe(w io.Writer, prefix string) {
	line := func(format string, args ...any) { fmt.Fprintln(w, prefix+safetext.Line(fmt.Sprintf(format, args...))) }
	line("%s: %s", r.Outcome, r.Verdict)
	if r.Error != "" {
		line("it ended because %s", r.Error)
	}
	if len(r.Changes) > 0 {
		line("changed: %s", record.NameChanges(r.Changes))
	}
	if r.Sharing != nil && r.Sharing.Worktree != "" {
		line("its changes are in the worktree %s, not in the workspace", r.Sharing.Worktree)
	}
	v := r.Verification
	switch {
	case v.Status == Passed:
		line("checked by remit: %q passed", v.Command)
	case v.Command != "":
		line("checked by remit: %q: %s: %s", v.Command, v.Status, v.Reason)
	default:
		line("not checked: %s", v.Reason)
	}
	var approved []string
	for _, rec := range r.Records {
		if a := rec.Approval; a != nil && a.Scope != "" {
			approved = append(approved, fmt.Sprintf("%.80q, %s, by %s", rec.Action.String(), a.Scope, a.By))
		}
	}
	for _, grant := range firstFew(slices.Compact(approved)) {
		line("approved: %s", grant)
	}
	for _, gap := range firstFew(r.Gaps) {
		line("in the way: %s", gap)
	}
	for _, output := range firstFew(r.Outputs) {
		line("output: %s", output)
	}
	for _, sub := range r.Subagents {
		line("subagent %s (%s): %s, $%.4f", sub.Type, sub.Sharing.Mode, sub.Outcome, sub.CostUSD)
		if sub.Sharing.Worktree != "" {
			line("its changes are in the worktree %s", sub.Sharing.Worktree)
		}
	}
	line("cost: $%.4f", r.CostUSD)
}

func firstFew(items []string) []string {
	if len(items) <= maxNamed {
		return items
	}
	return append(items[:maxNamed:maxNamed], fmt.Sprintf("and %d more", len(items)-maxNamed))
}
