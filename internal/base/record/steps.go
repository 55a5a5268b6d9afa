package record

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/safetext"
)

// adviseOnFindings returns one step, for the likeliest cause. Where that step is
// an access grant, the narrower request follows it.
func adviseOnFindings(r *Record, flags []string) []string {
	found := actionable(r)
	if len(found) == 0 {
		return nil
	}
	first, request := found[0], rerunWithNeeds(r, flags)
	access, create := wantedAccess(found)
	own, _ := wantedAccess(found[:1])
	switch {
	case !own.IsZero() && r.Allowable:
		steps := []string{allowStep(r, first, flags, access, create)}
		if request != "" {
			steps = append(steps, "or ask for this command alone: "+request)
		}
		return steps
	case !own.IsZero() && request != "":
		return []string{"if the command needs that access, ask for it: " + request}
	case first.difference != nil:
		return []string{stepWithoutGrant(*first.difference)}
	}
	steps := []string{stepForBlock(*first.block)}
	if request != "" {
		steps = append(steps, "for the rest, ask: "+request)
	}
	return steps
}

// actionable returns the findings that call for a step. A time-out has its own.
func actionable(r *Record) []finding {
	return slices.DeleteFunc(findings(r), func(f finding) bool {
		d := f.difference
		if d != nil {
			return d.Kind == Unlinked || d.Kind == Unshared && r.ExitCode == 0
		}
		return f.block.Kind == Limit && f.block.Target == "timeout" && r.Outcome == TimedOut
	})
}

// allowStep ends with a line for the shell, which grants the access and runs the command again.
func allowStep(r *Record, first finding, flags []string, access action.Access, create [][]string) string {
	var commands []string
	for _, command := range append(create, slices.Concat([]string{"remit", "allow"}, flags, access.Flags())) {
		commands = append(commands, safetext.Command(command))
	}
	line := changeDir(r, flags) + strings.Join(commands, " && ")
	d := first.difference
	if d != nil && d.Run != "" {
		return fmt.Sprintf("repeat run %s and then this command, after you let the session keep such files: %s", d.Run, line)
	}
	again := safetext.Command(slices.Concat([]string{"remit", "run"}, flags, needFlags(r.Action.Needs), commandOf(r)))
	if r.Action.Tool != nil || len(again) > maxRerun {
		return "if it needs that, repeat it after you allow that for the session: " + line
	}
	return "if it needs that, allow it for the session and run it again: " + line + " && " + again
}

// wantedAccess returns what would lift the findings, and the commands that make the paths which it needs.
func wantedAccess(found []finding) (access action.Access, create [][]string) {
	add := func(list *[]string, need string) bool {
		isNew := need != "" && len(*list) < maxAdvised && !slices.Contains(*list, need)
		if isNew {
			*list = append(*list, need)
		}
		return isNew
	}
	blocks := map[Kind]*[]string{Network: &access.Hosts, Write: &access.Write, Read: &access.Read}
	differences := map[DifferenceKind]*[]string{Masked: &access.Read, Discarded: &access.Write, Withheld: &access.Env}
	for _, f := range found {
		b, d := f.block, f.difference
		switch {
		case b != nil && b.Kind == Sign:
			access.Sign = access.Sign || b.Need != ""
		case b != nil && blocks[b.Kind] != nil:
			add(blocks[b.Kind], b.Need)
		case d != nil && d.Kind == Withheld && f != found[0]:
			// A variable may hold a secret, and is only a guess. It is offered where nothing is likelier.
		case d != nil && differences[d.Kind] != nil:
			if add(differences[d.Kind], d.Need) && d.Create != nil {
				create = append(create, d.Create)
			}
		}
	}
	return access, create
}

// widerNeeds returns r's stated needs with those that a request could add, and whether there are any such.
func widerNeeds(r *Record) (_ action.Needs, ok bool) {
	askable := slices.DeleteFunc(findings(r), func(f finding) bool { return f.difference != nil && f.difference.Kind != Masked })
	wanted, _ := wantedAccess(askable)
	stated := r.Action.Needs
	added := wanted.Without(stated)
	return action.Needs{
		Hosts: slices.Concat(stated.Hosts, added.Hosts),
		Write: slices.Concat(stated.Write, added.Write),
		Read:  slices.Concat(stated.Read, added.Read),
	}, !added.IsZero()
}

// rerunWithNeeds returns the command line that asks for just what was lacking,
// or "" if nothing can be asked for.
func rerunWithNeeds(r *Record, flags []string) string {
	needs, ok := widerNeeds(r)
	if !ok || r.Action.Tool != nil {
		return ""
	}
	argv := slices.Concat([]string{"remit", "run"}, flags, needFlags(needs))
	line := safetext.Command(slices.Concat(argv, commandOf(r)))
	if len(line) <= maxRerun {
		return changeDir(r, flags) + line
	}
	return changeDir(r, flags) + safetext.Command(argv) + ", with the same command"
}

// changeDir begins a line that must run in the command's folder, unless its reader is surely there.
func changeDir(r *Record, flags []string) string {
	if r.Action.Cwd == r.Workspace && !slices.Contains(flags, "--workspace") {
		return ""
	}
	return safetext.Command([]string{"cd", r.Action.Cwd}) + " && "
}

func needFlags(needs action.Needs) []string {
	flags := action.Access{Needs: needs}.Flags()
	for i := 0; i < len(flags); i += 2 {
		flags[i] = "--need-" + strings.TrimPrefix(flags[i], "--")
	}
	return flags
}

func commandOf(r *Record) []string {
	if r.Action.Script != "" {
		return []string{"-c", r.Action.Script}
	}
	return append([]string{"--"}, r.Action.Argv...)
}

func stepForBlock(b Block) string {
	switch {
	case b.Kind == Limit && slices.Contains([]string{"timeout", "processes", "memory"}, b.Target):
		return fmt.Sprintf("stay within the %s limit, or raise sandbox.limits.%[1]s in your policy", b.Target)
	case b.Kind == Socket && b.Need != "":
		return "if it needs that socket, add " + strconv.Quote(b.Need) + " to sandbox.sockets in your policy"
	case b.Kind == Credential:
		return fmt.Sprintf("if it needs to log in, run it outside remit, or set GIT_TOKEN and add this to sandbox.http in your policy: "+
			"{host: %q, secret: {env: GIT_TOKEN, user: YOUR-NAME}}", b.Target)
	case b.Kind == Sign && b.Need != "":
		return "commit outside remit, or ask the policy's owner for remit allow --sign"
	}
	return "do the work without the blocked access: no grant or added policy entry would permit it"
}

func stepWithoutGrant(d Difference) string {
	switch d.Kind {
	case Withheld:
		return "if it needs that variable, set it in the command, or add " + d.Target + " to sandbox.env in your policy"
	case Discarded:
		return "keep the file in the workspace or /tmp, or make that change outside remit"
	case Unanswered:
		return "check that the host is up and that this machine reaches it, and run the command again"
	case NoServer:
		return "start the server as a remit run of its own, in the same session, and leave that running while you use it"
	case ScratchFull:
		return "put large files in /tmp, which is on disk, or raise sandbox.limits.memory in your policy"
	case Stale:
		return "approve the held change if it waits, or bring the file up to date outside remit with git checkout"
	case Unshared:
		return "to pass files or reach a server, use the workspace, or do it all in this one command"
	}
	return "do the work without that path: no grant would show it"
}
