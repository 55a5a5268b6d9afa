package importer

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/safetext"
	"github.com/remit/remit/internal/policy"
	"github.com/remit/remit/internal/policy/shell"
)

// An example is a command, and the source's decision on it.
type example struct {
	source string
	argv   []string
	expect effect
}

func (d *draft) load(opts policy.Options) (*policy.Policy, error) {
	loaded, err := policy.Parse([]byte(d.render()), "the imported policy", opts)
	if err != nil {
		return nil, fmt.Errorf("the rules make a policy that does not load: %w", err)
	}
	return loaded, nil
}

// replaceUnloadable approximates each pattern that a policy may not hold, such
// as a script of several lines.
func (d *draft) replaceUnloadable(opts policy.Options) {
	loads := func(rules ...rule) bool {
		_, err := (&draft{format: d.format, fallback: ask, rules: rules}).load(opts)
		return err == nil
	}
	if loads(d.rules...) {
		return
	}
	rules := d.rules
	d.rules = nil
	for _, r := range rules {
		if loads(r) {
			d.rules = append(d.rules, r)
			continue
		}
		program, _, _ := strings.Cut(r.pattern, " ")
		if r.kind == script {
			r.kind = run
		}
		r.pattern = program + " *"
		if r.kind != run || !loads(r) {
			r.pattern = r.kind.everything(deny)
		}
		d.approximate(r.origin, "a remit pattern cannot spell it", r.kind, r.pattern)
	}
}

// finish makes sure that the policy loads, and keeps the examples that pass.
func (d *draft) finish(opts policy.Options) (*Result, error) {
	loaded, err := d.load(opts)
	if err != nil {
		return nil, err
	}
	var passing []example
	for _, e := range d.examples {
		script := safetext.Command(e.argv)
		decision, err := loaded.Decide(action.FromScript(script), shell.Env{})
		switch {
		case err != nil:
			d.note(Dropped, e.source, "the example %s: %v", script, err)
		case string(decision.Effect) != e.expect.String():
			d.note(Dropped, e.source, "the example %s: its first words give %s, but remit looks at what it runs and says %s", script, e.expect, decision.Effect)
		default:
			passing = append(passing, e)
		}
	}
	d.examples = passing
	if _, err := d.load(opts); err != nil {
		return nil, err
	}
	return &Result{Policy: d.render(), Notes: d.notes}, nil
}

// render writes users' text only as a comment of one line, or with %q, all of
// whose escapes YAML shares.
func (d *draft) render() string {
	var b strings.Builder
	comment := func(indent, text string) { fmt.Fprintf(&b, "%s# %s\n", indent, safetext.Line(text)) }
	comment("", fmt.Sprintf("Imported from %s. Read these notes, then try it with remit check.", d.format))
	for _, n := range d.notes {
		comment("", "- "+n.String())
	}
	fmt.Fprintf(&b, "version: %d\ndefault: %s\n", policy.Version, d.fallback)
	if d.outside != unset {
		fmt.Fprintf(&b, "outside: %s\n", d.outside)
	}
	for i, r := range d.rules {
		if i == 0 {
			b.WriteString("rules: # the last match wins\n")
		}
		if i == 0 || r.origin != d.rules[i-1].origin {
			comment("  ", cmp.Or(r.source, "built in")+": "+r.text)
		}
		fmt.Fprintf(&b, "  - {id: %s, %s: %q, decision: %s", d.id(i), r.kind, r.pattern, r.effect)
		if r.exact {
			b.WriteString(", exact: true")
		}
		reason := strings.Join(strings.Fields(r.reason), " ")
		if reason != "" {
			fmt.Fprintf(&b, ", reason: %q", safetext.Line(reason))
		}
		b.WriteString("}\n")
	}
	for i, dir := range d.write {
		if i == 0 {
			b.WriteString("sandbox:\n  write:\n")
		}
		fmt.Fprintf(&b, "    - %q\n", dir)
	}
	for i, e := range d.examples {
		if i == 0 {
			b.WriteString("tests:\n")
		}
		fmt.Fprintf(&b, "  - {run: %q, expect: %s}\n", safetext.Command(e.argv), e.expect)
	}
	return b.String()
}
