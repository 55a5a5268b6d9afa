package start

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/remit/remit/internal/agent/gateway"
	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/record"
)

const (
	// mostNamed bounds the items that one line of the summary names.
	mostNamed = 5
	// mostOffered bounds the diffs that one answer applies.
	mostOffered = 20
)

// A Summary is what came of a session.
type Summary struct {
	// Resume holds the arguments with which Agent goes on.
	Agent, Resume string
	// Own is the record of the agent's own process, and Records are those of its commands and edits, as they ended.
	Own     *record.Record
	Records []*record.Record
	// Pending holds the IDs of their requests that nobody has answered.
	Pending []string
	// Held lists the agent's changes to its settings.
	Held        []HeldFile
	Usage       gateway.Usage
	BudgetSpent bool
}

// Print writes the lines that follow a session.
func (s *Summary) Print(w io.Writer) {
	if s.Own.Outcome == record.Error {
		say(w, "%s", s.Own.Error)
		return
	}
	all := append(slices.Clip(s.Records), s.Own)
	var commands int
	var blocked, ownHosts, stopped, waiting []string
	for _, rec := range all {
		if rec.Action.Script != "" {
			commands++
		}
		for _, b := range rec.Blocked {
			switch {
			case rec == s.Own && b.Kind == record.Network:
				ownHosts = append(ownHosts, b.Target)
			case rec == s.Own && fspath.Within(b.Target, "/proc"): // Its runtime tunes itself, and does without.
			default:
				blocked = append(blocked, fmt.Sprintf("%s %s", b.Kind, b.Target))
			}
		}
		command := fmt.Sprintf("%.60s", rec.Action)
		if rec == s.Own {
			command = "its edits to protected paths"
		}
		switch {
		case rec.Outcome == record.Denied || rec.Outcome == record.Refused:
			stopped = append(stopped, fmt.Sprintf("%s (%s)", command, rec.Outcome))
		case rec.Approval != nil && slices.Contains(s.Pending, rec.Approval.Request):
			waiting = append(waiting, fmt.Sprintf("%s (remit approvals %s)", command, rec.Approval.Request))
		}
	}
	say(w, "%s ran %s, and made %s for $%.2f at API prices", s.Agent, record.Plural(commands, "command"), record.Plural(s.Usage.Requests, "model request"), s.Usage.CostUSD)
	if s.BudgetSpent {
		say(w, "the budget ran out: raise --max-budget-usd, and resume the conversation")
	}
	changes := netChanges(all)
	say(w, "changed: %s", cmp.Or(record.NameChanges(changes), "nothing"))
	list(w, "blocked", blocked)
	list(w, "blocked for "+s.Agent+" itself (see --agent-host)", ownHosts)
	list(w, "not permitted", stopped)
	list(w, "waiting for an answer", waiting)
	for _, h := range s.Held[:min(len(s.Held), mostNamed)] {
		say(w, "held: its change to %s, which is in %s", h.Path, h.Copy)
	}
	if len(s.Held) > mostNamed {
		say(w, "held: %s", record.Plural(len(s.Held)-mostNamed, "more file"))
	}
	if s.Usage.Requests > 0 {
		say(w, "go on: remit start %s -- %s", s.Agent, s.Resume)
	}
	if len(changes) > 0 {
		say(w, "take it all back: remit undo --since %s", s.Own.ID)
	}
}

func list(w io.Writer, label string, items []string) {
	slices.Sort(items)
	items = slices.Compact(items)
	if len(items) > mostNamed {
		items = append(items[:mostNamed], fmt.Sprintf("and %d more in remit log", len(items)-mostNamed))
	}
	if len(items) > 0 {
		say(w, "%s: %s", label, strings.Join(items, ", "))
	}
}

// netChanges joins the changes of records that are in order of time.
func netChanges(records []*record.Record) (changes []record.Change) {
	existed, exists := map[string]bool{}, map[string]bool{}
	for _, rec := range records {
		for _, c := range rec.Changes {
			_, seen := existed[c.Path]
			if !seen {
				existed[c.Path] = c.Change != record.Created
			}
			exists[c.Path] = c.Change != record.Deleted
		}
	}
	for _, path := range slices.Sorted(maps.Keys(existed)) {
		switch {
		case existed[path] && exists[path]:
			changes = append(changes, record.Change{Path: path, Change: record.Modified})
		case existed[path]:
			changes = append(changes, record.Change{Path: path, Change: record.Deleted})
		case exists[path]:
			changes = append(changes, record.Change{Path: path, Change: record.Created})
		}
	}
	return changes
}
