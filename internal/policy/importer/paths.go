package importer

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/remit/remit/internal/policy"
	"github.com/remit/remit/internal/policy/lint"
)

// fitSandbox rewrites the path denies that suit an agent's file tools but not a
// sandbox, which holds every command to them and searches for their matches.
func (d *draft) fitSandbox() {
	loosestLater := make([]map[kind]effect, len(d.rules))
	loosest := map[kind]effect{run: deny, script: deny, read: deny, edit: deny, fetch: deny, tool: deny}
	for i, r := range slices.Backward(d.rules) {
		loosestLater[i] = loosest
		if r.effect < loosest[r.kind] {
			loosest = maps.Clone(loosest)
			loosest[r.kind] = r.effect
		}
	}
	rules := d.rules
	d.rules = nil
	for i, r := range rules {
		switch {
		case r.kind == tool && r.pattern == "*":
			d.rules = append(d.rules, r)
			d.exemptTools(r, loosestLater[i])
		case !r.deniesPaths():
			d.rules = append(d.rules, r)
		case isBlanket(r.pattern):
			d.denyBlanket(r, loosestLater[i][r.kind] != deny)
		case lint.SearchesWidely(r.pattern):
			d.denyInWorkspace(r)
		default:
			d.rules = append(d.rules, r)
		}
	}
}

func (r rule) deniesPaths() bool { return r.effect == deny && (r.kind == read || r.kind == edit) }

// isBlanket reports whether a pattern stands for every file, of the workspace or of the machine.
func isBlanket(pattern string) bool {
	return strings.Contains(pattern, "**") && strings.Trim(strings.TrimPrefix(pattern, "./"), "/*") == ""
}

// exemptTools keeps a rule on every tool from overriding later exceptions for commands, paths and hosts.
func (d *draft) exemptTools(all rule, loosestLater map[kind]effect) {
	o := origin{text: "later rules decide what these tools may do", effect: allow}
	names := map[kind][]string{run: {"Bash"}, read: {"Read"}, edit: {"Write", "Edit"}, fetch: {"WebFetch"}}
	for _, k := range []kind{run, read, edit, fetch} {
		if loosestLater[k] < all.effect {
			d.add(o, tool, names[k]...)
		}
	}
}

func (d *draft) denyBlanket(r rule, hasException bool) {
	why := fmt.Sprintf("denying every %s would bind commands too", r.kind)
	if hasException {
		d.noteRule(Narrowed, r.origin, why+", and a tool rule takes no exceptions, so it becomes an ask on the paths")
		d.askInstead(r)
		return
	}
	names := []string{"Read", "Glob", "Grep"}
	if r.kind == edit {
		names = []string{"Write", "Edit"}
	}
	d.noteRule(Narrowed, r.origin, why+", so it denies the tools "+strings.Join(names, ", "))
	d.add(r.origin, tool, names...)
	if r.kind == edit && (d.format == Claude || d.format == Gemini) {
		d.askInstead(r) // Neither agent lets a redirect pass without a rule.
	}
}

func (d *draft) denyInWorkspace(r rule) {
	const why = "the sandbox would search the whole machine or home folder at each start, so it "
	d.askInstead(r)
	_, rest, _ := strings.Cut(r.pattern, "**")
	inside := "**" + rest
	if isBlanket(inside) {
		d.noteRule(Narrowed, r.origin, why+"only asks")
	} else {
		d.noteRule(Narrowed, r.origin, why+"denies in the workspace and asks elsewhere")
		d.add(r.origin, r.kind, inside)
	}
}

// askInstead adds r as an ask that lifts none of the denies before it.
func (d *draft) askInstead(r rule) {
	r.effect, r.widened = ask, false
	denies := func(other rule) bool { return other.kind == r.kind && other.effect == deny }
	first := slices.IndexFunc(d.rules, denies)
	if first < 0 {
		d.rules = append(d.rules, r)
		return
	}
	mayLift := func(other rule) bool {
		return other.kind == r.kind && other.effect == allow && (isBlanket(r.pattern) || !isRelative(other.pattern))
	}
	if !slices.ContainsFunc(d.rules[first:], mayLift) {
		d.rules = slices.Insert(d.rules, first, r)
		return
	}
	d.noteRule(Widened, r.origin, "earlier denies move below its ask, where they outrank their own exceptions")
	denials := slices.DeleteFunc(slices.Clone(d.rules), func(other rule) bool { return !denies(other) })
	d.rules = slices.Concat(slices.DeleteFunc(d.rules, denies), []rule{r}, denials)
}

// isRelative reports whether a path pattern stays in the workspace.
func isRelative(pattern string) bool {
	return !strings.HasPrefix(pattern, "/") && !strings.HasPrefix(pattern, "~") && !strings.Contains(pattern, "..")
}

// removeShadowed removes each rule that a later one covers.
func (d *draft) removeShadowed(opts policy.Options) error {
	loaded, err := d.load(opts)
	if err != nil {
		return err
	}
	var live []rule
	// A rule may load as several, and is removed only if each is covered.
	compiled := loaded.Layers[0].Rules
	winners := map[int]int{}
	for i, by := range lint.Covering(loaded.Layers[0]) {
		own := d.position(compiled[i].ID)
		if by < 0 || d.position(compiled[by].ID) == own {
			winners[own] = -1
		} else if winners[own] >= 0 {
			winners[own] = d.position(compiled[by].ID)
		}
	}
	for i, r := range d.rules {
		if winners[i] < 0 {
			live = append(live, r)
			continue
		}
		winner := d.rules[winners[i]]
		if r.source != "" && r.source != winner.source && r.effect != winner.effect {
			d.noteDead(r, winner)
		}
	}
	d.rules = live
	return nil
}
