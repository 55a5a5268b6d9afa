package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/test/pgtest"
)

const (
	fullBatch   = 2000
	fullBacklog = 100_000
)

// A database makes an empty one of its kind, and returns its URL. Both kinds flush every commit to disk.
type database struct {
	name   string
	create func(context.Context) (string, error)
}

func (l *lab) withDatabases(work func([]database) error) error {
	postgres, err := pgtest.New()
	if err != nil {
		return err
	}
	sqlite := func(context.Context) (string, error) {
		dir, err := os.MkdirTemp(l.root, "sqlite-")
		return "sqlite:" + dir + "/remitd.db", err
	}
	return errors.Join(work([]database{{"SQLite", sqlite}, {"PostgreSQL", postgres.NewDatabase}}), postgres.Close())
}

// A load is work for a new remitd, and returns the milliseconds that it took.
type load struct {
	title string
	// backlog is set if the tasks are in the database from the start.
	backlog bool
	measure func(ctx context.Context, l *lab, d *daemon, tasks int) (float64, error)
}

var (
	idleStart   = load{title: "submission to process start when idle", measure: timeSubmission}
	ownFolders  = load{title: "sandboxed tasks of `true`, each in its own folder", measure: timeBatch(false)}
	oneFolder   = load{title: "sandboxed tasks of `true`, all in one git workspace", measure: timeBatch(true)}
	slowestPage = load{title: fmt.Sprintf("a page of %d, the slowest of four filters", api.DefaultPage), backlog: true, measure: timePages}
)

// carry measures a load only once, however many suites print it.
func (l *lab) carry(w load, db database, tasks int) (c cost, err error) {
	name := fmt.Sprintf("%s, %d tasks on %s", w.title, tasks, db.name)
	if c, done := l.carried[name]; done {
		return c, nil
	}
	ctx := context.Background()
	url, err := db.create(ctx)
	if err == nil && w.backlog {
		err = fill(ctx, url, tasks)
	}
	if err != nil {
		return c, err
	}
	d, err := l.apart().startDaemon(url)
	if err != nil {
		return c, err
	}
	if c.ms, err = w.measure(ctx, l, d, tasks); err == nil {
		c.mb, err = d.peak()
	}
	if err := errors.Join(err, d.stop()); err != nil {
		return c, fmt.Errorf("%s: %w", name, err)
	}
	l.carried[name] = c
	return c, nil
}

func timeDispatch(l *lab) error {
	batch, backlog := fullBatch/l.shrink, fullBacklog/l.shrink
	return l.withDatabases(func(databases []database) error {
		fmt.Printf("| times are medians of %d runs | %s | %s | goal for both |\n|---|--:|--:|---|\n", l.runs, databases[0].name, databases[1].name)
		for _, row := range []struct {
			load
			format string
			tasks  int
			goal   goal
		}{
			{idleStart, "%[2]s, ms", 0, goal{atMost: 150}},
			{ownFolders, "%s %s, a second", batch, goal{atLeast: 25}},
			{oneFolder, "%s %s, a second", batch, goal{atLeast: 25}},
			{slowestPage, "among %s tasks, %s, ms", backlog, goal{atMost: 20}},
		} {
			var figures []float64
			for _, db := range databases {
				c, err := l.carry(row.load, db, row.tasks)
				if err != nil {
					return err
				}
				figure := c.ms
				if isRate := row.goal.atLeast > 0; isRate {
					figure = float64(row.tasks) / c.ms * 1000
				}
				figures = append(figures, figure)
			}
			fmt.Printf("| %s | %.1f | %.1f | %s |\n", fmt.Sprintf(row.format, count(row.tasks), row.title), figures[0], figures[1], row.goal.verdict(figures...))
		}
		return nil
	})
}

// scaleTasks takes the dispatcher's loads for the larger size. The memory is remitd's alone.
func scaleTasks(l *lab) error {
	return l.withDatabases(func(databases []database) error {
		for i, table := range []struct {
			load
			full   int
			growth goal
		}{{ownFolders, fullBatch, linear}, {slowestPage, fullBacklog, flat}} {
			if i > 0 {
				fmt.Println()
			}
			size := table.full / l.shrink / growth
			printScaleHead(table.title, size)
			for _, db := range databases {
				small, err := l.carry(table.load, db, size)
				if err != nil {
					return err
				}
				large, err := l.carry(table.load, db, size*growth)
				if err != nil {
					return err
				}
				printScaleRow(db.name, small, large, table.growth)
			}
		}
		return nil
	})
}
