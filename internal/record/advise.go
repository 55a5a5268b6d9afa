package record

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/remit/remit/internal/safetext"
)

// maxAdvised is the most entries that one piece of advice names.
const maxAdvised = 5

// Advise returns what the caller can do after r, for its Next field. A run that
// ended by itself, with nothing blocked or quarantined, gets no advice.
func Advise(r *Record) []string {
	var next []string
	switch r.Outcome {
	case TimedOut:
		next = append(next, "run a shorter command, or raise sandbox.limits.timeout in your policy")
	case Denied:
		next = append(next, "do the work without this command, or ask the policy's owner to change "+ruleOf(r.Decision))
	case Refused:
		next = append(next, "do the work without this command, or ask the person who refused it what to do instead")
	case ApprovalUnavailable:
		next = append(next, "ask a person to permit this command, which "+ruleOf(r.Decision)+" holds back, or do the work without it")
	}
	next = append(next, adviseOnBlocks(r)...)
	if len(r.Quarantined) > 0 {
		next = append(next, "review what was quarantined before you move it back: it could run code outside the sandbox")
	}
	if len(r.Changes) > 0 && (r.Outcome == Blocked || r.Outcome == TimedOut) {
		next = append(next, "check the changed files before you run it again: nothing was rolled back")
	}
	for i := range next {
		next[i] = safetext.Line(next[i])
	}
	return next
}

func adviseOnBlocks(r *Record) []string {
	var grants []string
	for _, setting := range []struct {
		kind Kind
		key  string
	}{{Network, "hosts"}, {Write, "write"}, {Read, "read"}, {Socket, "sockets"}} {
		if entries := neededEntries(r.Blocked, setting.kind); entries != "" {
			grants = append(grants, fmt.Sprintf("add %s to sandbox.%s in your policy", entries, setting.key))
		}
	}
	var limits []string
	accesses := false
	for _, b := range r.Blocked {
		if b.Kind != Limit || !slices.Contains([]string{"timeout", "processes", "memory"}, b.Target) {
			accesses = true
		} else if b.Target != "timeout" || r.Outcome != TimedOut {
			limits = append(limits, fmt.Sprintf("stay within the %s limit, or raise sandbox.limits.%[1]s in your policy", b.Target))
		}
	}
	switch {
	case len(grants) > 0:
		grants[0] = "if the command needs that access, " + grants[0]
		grants = append(grants, "or do the work without the blocked access")
	case accesses:
		grants = append(grants, "do the work without the blocked access: no added policy entry would permit it")
	}
	return append(grants, limits...)
}

// neededEntries lists the distinct needs of one kind, quoted as YAML reads them.
func neededEntries(blocks []Block, kind Kind) string {
	var needs []string
	for _, b := range blocks {
		if b.Kind == kind && b.Need != "" && !slices.Contains(needs, b.Need) {
			needs = append(needs, b.Need)
		}
	}
	shown := needs[:min(len(needs), maxAdvised)]
	for i, need := range shown {
		shown[i] = strconv.Quote(need)
	}
	return strings.Join(shown, ", ") + andMore(len(needs)-len(shown))
}

func andMore(n int) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf(" and %d more", n)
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
