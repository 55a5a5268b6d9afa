package record

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/remit/remit/internal/base/safetext"
)

// maxTableCommand is the most characters of a command that a table shows.
const maxTableCommand = 72

// Show prints all of r for people.
func Show(w io.Writer, r *Record) {
	var p printer
	defer p.flush(w)
	field := func(name, value string) {
		if value != "" {
			p.line("%-10s %s", name, value)
		}
	}
	field("record", r.ID)
	field("command", r.Action.String())
	field("directory", r.Action.Cwd)
	field("workspace", r.Workspace)
	field("session", r.Session)
	field("digest", r.Action.Digest)
	field("started", r.Started.Local().Format(time.DateTime+" MST"))
	field("duration", r.elapsed())
	if r.Decision.Effect != "" {
		field("decision", fmt.Sprintf("%s, by %s", r.Decision.Effect, ruleOf(r.Decision)))
	}
	field("reason", r.Decision.Reason)
	field("access", strings.Join(r.AccessGrants, ", "))
	if r.Approval != nil {
		field("approval", describeApproval(r))
		field("changed", strings.Join(r.Approval.Changed, ", "))
	}
	field("outcome", fmt.Sprintf("%s: %s", r.Outcome, Headline(r)))
	field("exit code", fmt.Sprint(r.ExitCode))
	field("signal", r.Signal)
	if r.Outcome != Error {
		field("error", r.Error)
	}
	field("isolation", r.Isolation.Level)
	if r.Undo != nil {
		field("undo", strings.TrimSuffix(r.Undo.Status+": "+r.Undo.Reason, ": "))
	}

	asIs := func(s string) string { return s }
	section(&p, "needs hosts", r.Decision.Needs.Hosts, asIs)
	section(&p, "needs to write", r.Decision.Needs.Write, asIs)
	section(&p, "needs to read", r.Decision.Needs.Read, asIs)
	section(&p, "limits", r.Isolation.Limits, func(l EnforcedLimit) string {
		return fmt.Sprintf("%s %s, by %s", l.Name, l.Value, l.By)
	})
	section(&p, "missing from the isolation", r.Isolation.Missing, asIs)
	section(&p, "blocked", r.Blocked, func(b Block) string {
		if b.Need == "" {
			return describeBlock(b)
		}
		return fmt.Sprintf("%s; needs %q", describeBlock(b), b.Need)
	})
	if r.BlockedOmitted > 0 {
		p.line("  and %s, not listed", Plural(r.BlockedOmitted, "further attempt"))
	}
	section(&p, "not as outside", r.Differences, describeDifference)
	section(&p, "quarantined", r.Quarantined, func(q Quarantined) string { return q.Path + ": moved to " + q.MovedTo })
	change := func(c Change) string { return fmt.Sprintf("%-8s %s", c.Change, c.Path) }
	section(&p, "held", r.Held, change)
	section(&p, "changes", r.Changes, change)
	section(&p, "next", r.Next, asIs)
}

func section[T any](p *printer, title string, items []T, describe func(T) string) {
	if len(items) == 0 {
		return
	}
	p.line("")
	p.line("%s:", title)
	for _, item := range items {
		p.line("  %s", describe(item))
	}
}

// Table prints a heading and one line for each record, or nothing without any.
func Table(w io.Writer, records []*Record) {
	if len(records) == 0 {
		return
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tSTARTED\tOUTCOME\tEXIT\tBLOCKED\tCHANGED\tDECIDED BY\tCOMMAND")
	for _, r := range records {
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%d\t%d\t%s\t%s\n", safetext.Line(r.ID), r.Started.Local().Format(time.DateTime),
			safetext.Line(string(r.Outcome)), r.ExitCode, len(r.Blocked), len(r.Changes), shorten(decider(r), maxTableCommand), Command(r))
	}
	_ = table.Flush() // Output to a terminal has nobody to report its failure to.
}

// Command returns the command of r, short enough for one line and safe to print.
func Command(r *Record) string { return shorten(r.Action.String(), maxTableCommand) }

// decider names the person who answered, or else the rule.
func decider(r *Record) string {
	a := r.Approval
	switch {
	case a != nil && a.Scope != "":
		return a.By + ", " + a.Scope
	case a != nil && a.By != "":
		return a.By
	}
	return fmt.Sprintf("%s: %s (%s)", r.Decision.Effect, r.Decision.Rule, filepath.Base(r.Decision.Source))
}

func (r *Record) elapsed() string { return (time.Duration(r.Duration) * time.Millisecond).String() }
