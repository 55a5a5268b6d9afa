package record

import (
	"fmt"
	"slices"
	"strings"
)

// maxHeldLines is how much of the diff of held changes follows a run.
const maxHeldLines = 40

// waits reports whether r has held changes that nobody has approved.
func (r *Record) waits() bool {
	return len(r.Held) > 0 && (r.Approval == nil || r.Approval.Scope == "")
}

// Untabbed returns the lines of a diff with spaces for tabs, which would otherwise be shown as escapes.
func Untabbed(diff []string) (lines []string) {
	for _, line := range diff {
		lines = append(lines, strings.ReplaceAll(line, "\t", "    "))
	}
	return lines
}

// tellHeld says what waits for a person, and whether the run was put back.
func tellHeld(p *printer, r *Record) {
	if r.waits() && r.Outcome != Held {
		p.line("held for a person: %s", listChanges(r.Held))
	}
	a := r.Approval
	if r.waits() && a != nil {
		for _, line := range Untabbed(a.Diff[:min(len(a.Diff), maxHeldLines)]) {
			p.line("| %s", shorten(line, maxSummaryText))
		}
		more := len(a.Diff) - maxHeldLines
		if more > 0 {
			p.line("| and %s", Plural(more, "more line"))
		}
		p.line("%s", describeApproval(r))
	}
	if r.PutBack {
		p.line("the whole run was put back, as git would be half-way without that change; what went over the network stays done")
	}
}

func adviseOnHeld(r *Record) []string {
	switch {
	case r.waits() && r.Approval != nil && r.Approval.By != "":
		return []string{"a person has refused the change: do the work without it"}
	case r.waits() && r.Approval != nil && r.PutBack:
		return []string{fmt.Sprintf("a person can read the change with `remit approvals %s`, and `remit approve %[1]s` brings the whole run back with it", r.Approval.Request)}
	case r.waits() && r.Approval != nil:
		return []string{fmt.Sprintf("a person can read the change with `remit approvals %s` and apply it with `remit approve %[1]s`; the command need not run again", r.Approval.Request)}
	case r.waits() && slices.ContainsFunc(r.Differences, func(d Difference) bool { return d.Kind == Stale }):
		return []string{fmt.Sprintf("git is half-way: take the run back with `remit undo %s`, and then run the command again", r.ID)}
	case r.waits():
		return []string{"run the command again, so that a person can be asked about its changes to protected paths"}
	case r.PutBack:
		return []string{fmt.Sprintf("a person can run the command outside remit; `remit redo %s` brings back the half of it that was done", r.ID)}
	}
	return nil
}
