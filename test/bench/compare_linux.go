package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/remit/remit/internal/base/record"
)

// A job is a command for every contender to run.
type job struct {
	// title names it in a few words.
	title, dir string
	argv, env  []string
	// reset, if set, comes before each run, outside the timing.
	reset func() error
	// check, if set, makes sure that a run did its work.
	check func(stdout string) error
	// changes, if set, makes sure that remit's record tells of that work. Otherwise it must list none.
	changes func([]record.Change) error
	// long spares it the round that warms up, and most rounds of a scale.
	long bool
}

// time runs the job once under c.
func (l *lab) time(c contender, j job) (time.Duration, error) {
	if j.reset != nil {
		if err := j.reset(); err != nil {
			return 0, err
		}
	}
	cmd := l.command(j.dir, c.with(j.argv...).argv...)
	cmd.Env = append(cmd.Env, j.env...)
	start := time.Now()
	out, err := output(cmd)
	took := time.Since(start)
	if err == nil && j.check != nil {
		err = j.check(out)
	}
	if err == nil && c.recorder != "" {
		err = l.checkRecord(c.recorder, j)
	}
	if err != nil {
		return 0, fmt.Errorf("%s: %w", c.name, err)
	}
	return took, nil
}

// checkRecord makes sure that the last run had the whole sandbox, and can be undone.
func (l *lab) checkRecord(remit string, j job) error {
	var r record.Record
	if err := l.decode(&r, j.dir, remit, "show", "--json", "last"); err != nil {
		return err
	}
	switch {
	case !slices.Equal(r.Action.Argv, j.argv) || r.Isolation.Level != "full":
		return fmt.Errorf("the last record is of %q at the level %q, want %q at the full one", r.Action.Argv, r.Isolation.Level, j.argv)
	case j.changes == nil:
		return expect("changes in the record", len(r.Changes), 0)
	case r.Undo == nil || r.Undo.Status != "full":
		return fmt.Errorf("the record's undo is %v, want a full one", r.Undo)
	}
	return j.changes(r.Changes)
}

func expect[T comparable](what string, got, want T) error {
	if got != want {
		return fmt.Errorf("%s: got %v, want %v", what, got, want)
	}
	return nil
}

// compare times the job under each contender, and prints them against the first of the baseline family.
func (l *lab) compare(j job, contenders []contender, baseline string) (panel, error) {
	var able, unable []contender
	for _, c := range contenders {
		switch {
		case c.family != baseline && !chosen(l.contenders, c.family):
		case c.unable != "":
			unable = append(unable, c)
		default:
			able = append(able, c)
		}
	}
	all, err := interleave(l.runs, !j.long, able, func(c contender) (time.Duration, error) { return l.time(c, j) })
	if err != nil {
		return panel{}, err
	}
	base := slices.IndexFunc(able, func(c contender) bool { return c.family == baseline })
	fmt.Printf("| %s, %d runs each | median, ms | fastest | slowest | median ÷ %s | goal |\n|---|--:|--:|--:|--:|---|\n", j.title, l.runs, able[base].name)
	p := panel{title: j.title + " ÷ " + able[base].name}
	for i, c := range able {
		ratio := all[i].median() / all[base].median()
		fmt.Printf("| %s | %.1f | %.1f | %.1f | %.2f | %s |\n", c.name, all[i].median(), all[i].percentile(0), all[i].percentile(100), ratio, c.goal.verdict(ratio))
		if i != base && c.family != bare {
			p.bars = append(p.bars, bar{c, ratio})
		}
	}
	for _, c := range unable {
		fmt.Printf("| %s | | | | | not timed: %s |\n", c.name, c.unable)
	}
	return p, nil
}
