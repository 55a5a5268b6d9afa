package importer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/safetext"
	"github.com/remit/remit/internal/policy"
)

// maxTried bounds the rules that noteMismatches tries, as each trial is a pass over all rules.
const maxTried = 1000

// noteMismatches tries the imported policy on the simplest command of each run
// rule, and notes the rules that do not do there what they say.
func (d *draft) noteMismatches(opts policy.Options) error {
	loaded, err := d.load(opts)
	if err != nil {
		return err
	}
	for _, miss := range loaded.Misses() {
		r := &d.rules[d.position(miss.Rule.ID)]
		r.exact = true
		d.noteRule(Implicit, r.origin, fmt.Sprintf("here as in the source, it %s", miss.Problem))
	}
	rules := loaded.Layers[0].Rules
	for _, compiled := range rules[:min(len(rules), maxTried)] {
		r := d.rules[d.position(compiled.ID)]
		words := slices.DeleteFunc(compiled.Words(), func(word string) bool { return word == "*" })
		if r.effect != allow || r.source == "" || len(words) == 0 {
			continue
		}
		command := strings.NewReplacer("**", "x", "*", "x").Replace(safetext.Command(words))
		if strings.HasSuffix(r.pattern, " *") {
			command += " x"
		}
		got := loaded.DecideAccess(policy.Run, command)
		if got.Effect != compiled.Effect {
			d.noteRule(Narrowed, r.origin, fmt.Sprintf("a command such as %s still gets %s: %s", command, got.Effect, d.explain(got.Rule, got.Reason)))
		}
	}
	return nil
}

func (d *draft) id(position int) string { return fmt.Sprintf("%s-%d", d.format, position+1) }

// position returns that of the rule with an id, or -1.
func (d *draft) position(id string) int {
	var number int
	_, _ = fmt.Sscanf(id, string(d.format)+"-%d", &number) // Any other id leaves it 0.
	return number - 1
}

func (d *draft) explain(id, reason string) string {
	i := d.position(id)
	if i < 0 {
		return "remit also judges what the command starts, and there " + reason
	}
	return d.rules[i].describe() + " applies to it, or to what it starts"
}
