package action

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
)

// A FactKind is a sort of thing that decides what an action runs.
type FactKind string

// The kinds of fact.
const (
	Program  FactKind = "program"
	File     FactKind = "file"
	Variable FactKind = "variable"
	// Need is a host or path that the sandbox would gain.
	Need FactKind = "access"
)

// Absent is the Sum of a file that would count if it existed.
const Absent = "absent"

// A Fact is one thing beyond the command's text that an approval is bound to.
type Fact struct {
	Kind FactKind `json:"kind"`
	// Name is a program as the command names it, a path relative to the
	// workspace, or a variable's name.
	Name string `json:"name"`
	// Sum changes whenever the thing does. It never holds a variable's value.
	Sum string `json:"sum"`
}

// Label names the fact for people.
func (f Fact) Label() string {
	if f.Kind == File {
		return f.Name
	}
	return string(f.Kind) + " " + f.Name
}

// SortedFacts returns facts in a fixed order, and each once.
func SortedFacts(facts []Fact) []Fact {
	return slices.Compact(slices.SortedFunc(slices.Values(facts), func(a, b Fact) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Sum, b.Sum))
	}))
}

// BoundSum returns the digest of the action together with facts, in any order.
func (a Action) BoundSum(facts []Fact) string {
	h := sha256.New()
	writeList(h, "action", []string{a.Sum()})
	for _, f := range SortedFacts(facts) {
		writeList(h, string(f.Kind), []string{f.Name, f.Sum})
	}
	return fmt.Sprintf("sha256:%x", h.Sum(nil))
}

// Changes says how the facts of an action differ from earlier ones.
func Changes(before, now []Fact) []string {
	present := func(facts []Fact) map[string]string {
		sums := map[string]string{}
		for _, f := range SortedFacts(facts) {
			if f.Sum != Absent {
				sums[f.Label()] += f.Sum
			}
		}
		return sums
	}
	was, is := present(before), present(now)
	var changes []string
	for label, sum := range is {
		if old, ok := was[label]; !ok {
			changes = append(changes, label+" is new")
		} else if old != sum {
			changes = append(changes, label+" changed")
		}
	}
	for label := range was {
		if _, ok := is[label]; !ok {
			changes = append(changes, label+" is gone")
		}
	}
	slices.Sort(changes)
	return changes
}
