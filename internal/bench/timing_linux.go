package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

// A contender is a row of a table.
type contender struct {
	name string
	argv []string
}

func (c contender) with(args ...string) contender {
	return contender{c.name, slices.Concat(c.argv, args)}
}

const warmUps = 2

// compare times the contenders, and prints them against the one named baseline.
// Each round runs all of them in a new order, so that neither a change in load
// nor the clean-up after a neighbour falls on one alone.
func (l *lab) compare(dir string, contenders []contender, baseline string) error {
	times := map[string][]time.Duration{}
	order := rand.New(rand.NewPCG(1, 1))
	for round := range warmUps + l.runs {
		for _, i := range order.Perm(len(contenders)) {
			c := contenders[i]
			cmd := l.command(dir, c.argv...)
			start := time.Now()
			if _, err := output(cmd); err != nil {
				return err
			}
			if round >= warmUps {
				times[c.name] = append(times[c.name], time.Since(start))
			}
		}
	}
	fmt.Printf("| %d runs each | median, ms | p90, ms | median ÷ %s |\n|---|--:|--:|--:|\n", l.runs, baseline)
	for _, c := range contenders {
		median := percentile(times[c.name], 50)
		fmt.Printf("| %s | %.1f | %.1f | %.2f |\n", c.name, median, percentile(times[c.name], 90), median/percentile(times[baseline], 50))
	}
	return nil
}

// percentile returns milliseconds, by nearest rank.
func percentile(times []time.Duration, p int) float64 {
	rank := (len(times)*p + 99) / 100
	return slices.Sorted(slices.Values(times))[rank-1].Seconds() * 1000
}
