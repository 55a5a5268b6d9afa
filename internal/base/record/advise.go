package record

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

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
// with nothing blocked, gets no advice.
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
	next = slices.Concat(next, adviseOnHeld(r), adviseOnBlocks(r, flags))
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

func adviseOnBlocks(r *Record, flags []string) []string {
	var next, entries, limits []string
	if rerun := rerunWithNeeds(r, flags); rerun != "" {
		next = append(next, "if the command needs that access, ask for it: "+rerun)
	}
	for _, setting := range []struct {
		kind Kind
		key  string
	}{{Network, "hosts"}, {Write, "write"}, {Read, "read"}, {Socket, "sockets"}} {
		needs := needsOf(r.Blocked, setting.kind)
		var quoted []string
		for _, need := range needs[:min(len(needs), maxAdvised)] {
			quoted = append(quoted, strconv.Quote(need))
		}
		if len(needs) > 0 {
			entries = append(entries, strings.Join(quoted, ", ")+andMore(len(needs)-len(quoted))+" to sandbox."+setting.key)
		}
	}
	accesses := false
	for _, b := range r.Blocked {
		if b.Kind != Limit || !slices.Contains([]string{"timeout", "processes", "memory"}, b.Target) {
			accesses = true
		} else if b.Target != "timeout" || r.Outcome != TimedOut {
			limits = append(limits, fmt.Sprintf("stay within the %s limit, or raise sandbox.limits.%[1]s in your policy", b.Target))
		}
	}
	switch {
	case len(entries) > 0:
		next = append(next, "to give every command that access, add "+strings.Join(entries, ", and ")+" in your policy",
			"or do the work without the blocked access")
	case accesses:
		next = append(next, "do the work without the blocked access: no added policy entry would permit it")
	}
	return append(next, limits...)
}

// rerunWithNeeds returns the command line that asks for just what was blocked,
// or "" if nothing can be asked for.
func rerunWithNeeds(r *Record, flags []string) string {
	argv, asks := append([]string{"remit", "run"}, flags...), false
	for _, need := range []struct {
		kind   Kind
		flag   string
		stated []string
	}{{Network, "--need-host", r.Action.Needs.Hosts}, {Write, "--need-write", r.Action.Needs.Write}, {Read, "--need-read", r.Action.Needs.Read}} {
		added := slices.DeleteFunc(needsOf(r.Blocked, need.kind), func(value string) bool { return slices.Contains(need.stated, value) })
		asks = asks || len(added) > 0
		for _, value := range slices.Concat(need.stated, added[:min(len(added), maxAdvised)]) {
			argv = append(argv, need.flag, value)
		}
	}
	if !asks || r.Action.Tool != nil {
		return ""
	}
	command := append([]string{"--"}, r.Action.Argv...)
	if r.Action.Script != "" {
		command = []string{"-c", r.Action.Script}
	}
	if line := safetext.Command(slices.Concat(argv, command)); len(line) <= maxRerun {
		return line
	}
	return safetext.Command(argv) + ", with the same command"
}

// needsOf lists the distinct needs of one kind.
func needsOf(blocks []Block, kind Kind) []string {
	var needs []string
	for _, b := range blocks {
		if b.Kind == kind && b.Need != "" && !slices.Contains(needs, b.Need) {
			needs = append(needs, b.Need)
		}
	}
	return needs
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
