package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/remit/remit/internal/policy/shell"
)

// An effect is a decision. A greater one is stricter.
type effect int

const (
	unset effect = iota
	allow
	ask
	deny
)

func (e effect) String() string { return [...]string{"", "allow", "ask", "deny"}[e] }

// effectNamed reads name, given a format's words for allow, ask and deny.
func effectNamed(source, name string, words ...string) (effect, error) {
	e := effect(slices.Index(words, name) + 1)
	if e != unset {
		return e, nil
	}
	return unset, fmt.Errorf("%s: %q is not a decision: write %s, %s or %s", source, name, words[0], words[1], words[2])
}

// A kind is the key under which a rule has its pattern.
type kind string

const (
	run    kind = "run"
	script kind = "script"
	read   kind = "read"
	edit   kind = "edit"
	fetch  kind = "fetch"
	tool   kind = "tool"
)

// everything returns the pattern for all of k. An allow stays in the workspace.
func (k kind) everything(e effect) string {
	switch {
	case k != read && k != edit:
		return "*"
	case e == allow:
		return "**"
	}
	return "/**"
}

// An origin is a rule as its source has it.
type origin struct {
	// source is "file:line", or empty for a rule built into the agent.
	source, text string
	effect       effect
	reason       string
}

// A rule is one of those that an origin becomes.
type rule struct {
	origin
	kind    kind
	pattern string
	// widened is set if the rule matches more than its origin did.
	widened bool
	// exact is set if a pattern that looks incomplete is the source's own.
	exact bool
}

// A draft is a policy in the making.
type draft struct {
	format            Format
	home              string
	fallback, outside effect
	rules             []rule
	write             []string
	examples          []example
	notes             []Note
	// verbatim keeps an ask or deny to what its agent matches, even where its author meant more.
	verbatim bool
}

func (d *draft) note(kind NoteKind, source, format string, args ...any) {
	n := Note{kind, source, fmt.Sprintf(format, args...)}
	// The rules from one origin are neighbours, and often earn the same note.
	if !slices.Contains(d.notes[max(0, len(d.notes)-8):], n) {
		d.notes = append(d.notes, n)
	}
}

func (d *draft) noteRule(kind NoteKind, o origin, why string) {
	d.note(kind, o.source, "%s %s: %s", o.effect, o.text, why)
}

// add carries o over as it is.
func (d *draft) add(o origin, k kind, patterns ...string) {
	for _, pattern := range patterns {
		d.rules = append(d.rules, rule{origin: o, kind: k, pattern: pattern})
	}
}

// approximate takes patterns that match more than o does, for the reason given.
// It drops an allow. A deny only asks, since it would stop what its author permits.
func (d *draft) approximate(o origin, why string, k kind, patterns ...string) {
	if o.effect == allow {
		d.noteRule(Dropped, o, why)
		return
	}
	d.noteRule(Widened, o, fmt.Sprintf("%s; it becomes an ask for %s: %s", why, k, strings.Join(patterns, ", ")))
	o.effect = ask
	for _, pattern := range patterns {
		d.rules = append(d.rules, rule{origin: o, kind: k, pattern: pattern, widened: true})
	}
}

// carry adds a translation, which is exact unless it says why not.
func (d *draft) carry(o origin, k kind, t translation) {
	switch {
	case t.corrected != "" && (o.effect == allow || d.verbatim):
		d.noteRule(Dead, o, t.corrected)
		return
	case t.corrected != "":
		d.noteRule(Widened, o, t.corrected+"; it is imported as it was meant")
	}
	switch {
	case t.inexact == "":
		d.add(o, k, t.patterns...)
	case o.effect != allow && len(t.scripts) > 0:
		d.noteRule(Widened, o, t.inexact+", so it is matched against the text of each statement, whatever other rules allow")
		d.add(o, script, t.scripts...)
	default:
		d.approximate(o, t.inexact, k, t.patterns...)
	}
}

func (d *draft) checkSize() error {
	if len(d.rules) > maxRules {
		return fmt.Errorf("%s: the policy would pass the limit of %d rules: import fewer", d.rules[maxRules].source, maxRules)
	}
	return nil
}

// strictestWins orders the rules so that the last match is the strictest.
func (d *draft) strictestWins() {
	slices.SortStableFunc(d.rules, func(a, b rule) int { return cmp.Compare(a.effect, b.effect) })
}

// exceptRunners moves each allow such as "uv run python *" to the end, where it
// is an exception to a deny of python, unless a restriction is about the runner itself.
func (d *draft) exceptRunners() {
	restrictions := slices.DeleteFunc(slices.Clone(d.rules), func(r rule) bool { return r.effect == allow })
	var rest, runners []rule
	for _, r := range d.rules {
		if r.kind == run && r.effect == allow && shell.IsRunner(strings.Fields(r.pattern)) && !slices.ContainsFunc(restrictions, r.mayOverlap) {
			runners = append(runners, r)
		} else {
			rest = append(rest, r)
		}
	}
	d.rules = slices.Concat(rest, runners)
}

// removeDead removes the repeated rules, and those that a later one plainly overrules.
func (d *draft) removeDead() {
	type key struct {
		kind    kind
		pattern string
	}
	later := map[key]rule{}
	var live []rule
	var dead [][2]rule
rules:
	for _, r := range slices.Backward(d.rules) {
		for _, pattern := range r.coveredBy() {
			if winner, ok := later[key{r.kind, pattern}]; ok && (winner.effect != r.effect || pattern == r.pattern) {
				dead = append(dead, [2]rule{r, winner})
				continue rules
			}
		}
		if !r.widened {
			later[key{r.kind, r.pattern}] = r
		}
		live = append(live, r)
	}
	slices.Reverse(live)
	d.rules = live
	for _, pair := range slices.Backward(dead) {
		r, winner := pair[0], pair[1]
		if r.source != "" && r.origin != winner.origin {
			d.noteDead(r, winner)
		}
	}
}

func (d *draft) noteDead(r, winner rule) {
	d.noteRule(Dead, r.origin, fmt.Sprintf("for %s: %s, %s always decides instead", r.kind, r.pattern, winner.describe()))
}

// coveredBy returns patterns that match all that r does.
func (r rule) coveredBy() []string {
	patterns := []string{r.pattern, r.kind.everything(deny)}
	switch {
	case r.kind == fetch:
		return patterns[:1] // * stands for the public hosts alone.
	case (r.kind == read || r.kind == edit) && isRelative(r.pattern):
		return append(patterns, "**")
	case r.kind != run:
		return patterns
	}
	for i := range min(len(r.pattern), 256) {
		c := r.pattern[i]
		if c == '"' || c == '\\' {
			break
		} else if c == ' ' {
			patterns = append(patterns, r.pattern[:i]+" *")
		}
	}
	return append(patterns, r.pattern+" *")
}

// keepDenials turns a widened ask into a deny where it might outrank one.
func (d *draft) keepDenials() {
	var denials []rule
	for i, r := range d.rules {
		if r.widened && r.effect == ask && (d.fallback == deny || slices.ContainsFunc(denials, r.mayOverlap)) {
			d.note(Widened, r.source, "%s: the wider rule denies after all, since an ask in its place could lift a deny", r.text)
			d.rules[i].effect = deny
		} else if r.effect == deny {
			denials = append(denials, r)
		}
	}
}

// mayOverlap is false only for rules that surely match different things.
func (r rule) mayOverlap(other rule) bool {
	if r.kind != other.kind || r.kind != run && r.kind != tool {
		return r.kind == other.kind
	}
	a, b := literalStart(r.pattern), literalStart(other.pattern)
	return strings.HasPrefix(a, b) || strings.HasPrefix(b, a)
}

func literalStart(pattern string) string {
	return strings.TrimSpace(pattern[:strings.IndexAny(pattern+"*", `*"\`)])
}

func (o origin) describe() string {
	if o.source == "" {
		return o.text
	}
	return fmt.Sprintf("%s (%s)", o.text, o.source)
}
