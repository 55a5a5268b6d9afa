package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/policy"
)

const wildcards = `*?[]{}\`

// An index finds the rules of a layer that cover a rule, without trying each.
// A rule covers only rules that hold all its literal pieces, so it is filed
// under the rarest of them, or under "" if it has none.
type index struct {
	*policy.Layer
	pieces [][]string
	filed  map[string][]int
}

func newIndex(l *policy.Layer) *index {
	x := &index{Layer: l, pieces: make([][]string, len(l.Rules)), filed: make(map[string][]int)}
	count := make(map[string]int)
	for i, r := range l.Rules {
		x.pieces[i] = split(r)
		for _, piece := range x.pieces[i] {
			count[piece]++
		}
	}
	for i, pieces := range x.pieces {
		rarest := ""
		for _, piece := range pieces {
			if isLiteral(piece) && (rarest == "" || count[piece] < count[rarest]) {
				rarest = piece
			}
		}
		x.filed[rarest] = append(x.filed[rarest], i)
	}
	return x
}

// split returns a pattern's words, folders or labels.
func split(r policy.Rule) []string {
	switch r.Kind {
	case policy.Run:
		return r.Words()
	case policy.Script:
		return nil
	case policy.Tool:
		return strings.Split(r.Pattern, "_")
	case policy.Fetch:
		if strings.Contains(r.Pattern, "/") {
			return nil // A range covers addresses that are spelt otherwise.
		}
		return strings.FieldsFunc(strings.ToLower(r.Pattern), func(c rune) bool { return c == '.' || c == ':' })
	}
	return slices.DeleteFunc(strings.Split(r.Pattern, "/"), func(name string) bool { return name == "" || name == "." })
}

func isLiteral(piece string) bool { return !strings.ContainsAny(piece, wildcards) }

// lastCovering returns the position of the last rule in [from, to) that covers r, or -1.
func (x *index) lastCovering(r policy.Rule, pieces []string, from, to int) int {
	last := -1
	for _, piece := range append([]string{""}, pieces...) {
		for _, i := range slices.Backward(x.filed[piece]) {
			if i < from || i <= last {
				break
			}
			if i < to && x.Rules[i].Covers(r) {
				last = i
			}
		}
	}
	return last
}

// Covering returns, for each rule of l, the position of the last later rule that covers it, or -1.
func Covering(l *policy.Layer) []int {
	x, covering := newIndex(l), make([]int, len(l.Rules))
	for i, r := range l.Rules {
		covering[i] = x.lastCovering(r, x.pieces[i], i+1, len(l.Rules))
	}
	return covering
}

// shadowed finds a later rule of the same file that always wins over rule i.
func (x *index) shadowed(i int) *Finding {
	r := x.Rules[i]
	last := x.lastCovering(r, x.pieces[i], i+1, len(x.Rules))
	if last < 0 {
		return nil
	}
	later, remedy := x.Rules[last], "move it below that rule, or remove it"
	if later.Effect == r.Effect && r.Needs.IsZero() || r.Covers(later) {
		remedy = "remove one of them"
	}
	return about(r, Shadowed, fmt.Sprintf("is hidden by the later %s (%s)", describe(later), later.Source), remedy)
}

// overruled finds another layer that is stricter on all that rule i matches.
func (x *index) overruled(i int, layers []*index) *Finding {
	r := x.Rules[i]
	for _, other := range layers {
		if other == x {
			continue
		}
		var effect record.Effect
		var by string
		last := other.lastCovering(r, x.pieces[i], 0, len(other.Rules))
		if last >= 0 {
			rule := other.Rules[last]
			effect, by = rule.Effect, fmt.Sprintf("%s (%s)", describe(rule), rule.Source)
		} else if other.Name == policy.AdminLayer && r.Kind != policy.Read && r.Kind != policy.Edit {
			effect, by = other.Default.Effect, fmt.Sprintf("default (%s)", other.Default.Source)
		}
		// An ask leaves a rule's needs in force.
		if isStricter(effect, r.Effect) && (effect == record.Deny || r.Needs.IsZero()) && !other.mayExcept(r, x.pieces[i], last+1) {
			return about(r, Shadowed, "is overruled by the stricter "+by, "remove it, or add the exception to that file")
		}
	}
	return nil
}

func isStricter(a, b record.Effect) bool {
	order := []record.Effect{record.Allow, record.Ask, record.Deny}
	return slices.Index(order, a) > slices.Index(order, b)
}

// mayExcept reports whether a rule from position from on could let r decide.
func (x *index) mayExcept(r policy.Rule, pieces []string, from int) bool {
	for i := from; i < len(x.Rules); i++ {
		later := &x.Rules[i]
		if later.Kind == r.Kind && !isStricter(later.Effect, r.Effect) && (r.Kind != policy.Run || !diverge(x.pieces[i], pieces)) {
			return true
		}
	}
	return false
}

// diverge reports whether two commands' patterns differ before their first wildcard.
func diverge(a, b []string) bool {
	for i := range min(len(a), len(b)) {
		if !isLiteral(a[i]) || !isLiteral(b[i]) {
			return false
		}
		if a[i] != b[i] {
			return true
		}
	}
	return false
}
