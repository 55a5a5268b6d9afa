package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

// interleave times each of the things so often, after one round to warm up.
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

func (g goal) met(value float64) bool {
	return value >= g.atLeast && (g.atMost == 0 || value <= g.atMost)
}

// verdict states the goal, and whether all the values meet it.
func (g goal) verdict(values ...float64) string {
	result := "met"
	if slices.ContainsFunc(values, func(v float64) bool { return !g.met(v) }) {
		result = "**missed**"
	}
	switch {
	case g.atMost > 0:
		return fmt.Sprintf("at most %g: %s", g.atMost, result)
	case g.atLeast > 0:
		return fmt.Sprintf("at least %g: %s", g.atLeast, result)
	}
	return ""
}
