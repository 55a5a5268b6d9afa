package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// interleave times each of the things so often, if asked after a round to warm up.
// Each round has a new order, so that neither a change in load nor the
// clean-up after a neighbour falls on one alone.
func interleave[T any](runs int, warmUp bool, things []T, timeOne func(T) (time.Duration, error)) ([]times, error) {
	all := make([]times, len(things))
	order := rand.New(rand.NewPCG(1, 1))
	first := 0
	if warmUp {
		first = -1
	}
	for round := first; round < runs; round++ {
		for _, i := range order.Perm(len(things)) {
			took, err := timeOne(things[i])
			if err != nil {
				return nil, err
			}
			if round >= 0 {
				all[i] = append(all[i], took)
			}
		}
	}
	return all, nil
}

type times []time.Duration

// percentile returns milliseconds, by nearest rank.
func (t times) percentile(p int) float64 {
	rank := max(1, (len(t)*p+99)/100)
	return slices.Sorted(slices.Values(t))[rank-1].Seconds() * 1000
}

func (t times) median() float64 { return t.percentile(50) }

// A goal bounds a figure. The zero goal is none.
type goal struct{ atMost, atLeast float64 }

// result is "met" if all the values are within the goal, and else "missed".
func (g goal) result(values ...float64) string {
	if (g.atLeast == 0 || slices.Min(values) >= g.atLeast) && (g.atMost == 0 || slices.Max(values) <= g.atMost) {
		return "met"
	}
	return "missed"
}

// verdict states the goal and its result, for a table.
func (g goal) verdict(values ...float64) string {
	result := strings.Replace(g.result(values...), "missed", "**missed**", 1)
	switch {
	case g.atMost > 0:
		return fmt.Sprintf("at most %g: %s", g.atMost, result)
	case g.atLeast > 0:
		return fmt.Sprintf("at least %g: %s", g.atLeast, result)
	}
	return ""
}
