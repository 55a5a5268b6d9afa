package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/remit/remit/internal/record"
	"github.com/remit/remit/internal/store"

	"github.com/remit/remit/internal/api"
	"github.com/remit/remit/internal/pgtest"
)

const (
	fullBatch   = 2000
	fullBacklog = 100_000
)

// A figure is one cell of the dispatcher's table, with its row's headings.
type figure struct {
	name, target string
	value        float64
}

// A dispatchLab measures one daemon on an empty database.
type dispatchLab struct {
	*lab
	*daemon
	figures []figure
}

// timeDispatch measures remitd on each database. Both flush every commit to disk.
func timeDispatch(l *lab) (err error) {
	ctx := context.Background()
	postgres, err := pgtest.New()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, postgres.Close()) }()
	onSQLite, err := l.dispatchFigures(ctx, func(context.Context) (string, error) {
		dir, err := os.MkdirTemp(l.root, "sqlite-")
		return "sqlite:" + dir + "/remitd.db", err
	})
	if err != nil {
		return fmt.Errorf("on SQLite: %w", err)
	}
	onPostgres, err := l.dispatchFigures(ctx, postgres.NewDatabase)
	if err != nil {
		return fmt.Errorf("on PostgreSQL: %w", err)
	}
	fmt.Printf("| times are medians of %d runs | SQLite | PostgreSQL | target |\n|---|--:|--:|--:|\n", l.runs)
	for i, f := range onSQLite {
		fmt.Printf("| %s | %.1f | %.1f | %s |\n", f.name, f.value, onPostgres[i].value, f.target)
	}
	return nil
}

func (l *lab) dispatchFigures(ctx context.Context, newDatabase func(context.Context) (string, error)) ([]figure, error) {
	workspace, err := l.workspace(20)
	if err != nil {
		return nil, err
	}
	d := &dispatchLab{lab: l}
	for _, part := range []struct {
		measure func() error
		backlog int
	}{
		{func() error { return d.timeStart(ctx, workspace) }, 0},
		{func() error { return d.timeBatch(ctx, "each in its own folder", "") }, 0},
		{func() error { return d.timeBatch(ctx, "all in one git workspace", workspace) }, 0},
		{func() error { return d.timePages(ctx) }, d.scaled(fullBacklog)},
	} {
		database, err := newDatabase(ctx)
		if err == nil {
			err = fill(ctx, database, part.backlog)
		}
		if err != nil {
			return nil, err
		}
		if d.daemon, err = l.startDaemon(database); err != nil {
			return nil, err
		}
		if err := errors.Join(part.measure(), d.stop()); err != nil {
			return nil, err
		}
	}
	return d.figures, nil
}

func (d *dispatchLab) scaled(full int) int { return full / d.shrink }

// timeStart measures from just before the request to the clock that the sandboxed command reads.
func (d *dispatchLab) timeStart(ctx context.Context, workspace string) error {
	if err := d.putScript(ctx, "clock", clockCommand, workspace); err != nil {
		return err
	}
	var times times
	for range 1 + d.runs {
		submitted := time.Now()
		task, err := d.Submit(ctx, api.NewTask{Agent: "clock", Prompt: "Tell the time."}, "")
		if err != nil {
			return err
		}
		done, err := d.awaitDone(ctx, task.ID)
		if err != nil {
			return err
		}
		started, err := strconv.ParseInt(strings.TrimSpace(done.Work.Result), 10, 64)
		if err != nil {
			return err
		}
		times = append(times, time.Unix(0, started).Sub(submitted))
		time.Sleep(200 * time.Millisecond) // The daemon is to be idle.
	}
	d.figures = append(d.figures, figure{"submission to process start when idle, ms", "under 150", times[1:].median()})
	return nil
}

// awaitDone polls seldom, so as to take little from the daemon.
func (d *dispatchLab) awaitDone(ctx context.Context, id string) (api.TaskDetail, error) {
	for {
		task, err := d.Task(ctx, id)
		if err != nil || task.State == api.Done {
			return task, err
		}
		if task.State != api.Queued && task.State != api.Running {
			return task, fmt.Errorf("task %s is %s: %s", id, task.State, task.Reason)
		}
		time.Sleep(250 * time.Millisecond)
	}
}

// timeBatch measures from the first submission until the last task is done.
func (d *dispatchLab) timeBatch(ctx context.Context, where, workspace string) error {
	if err := d.putScript(ctx, "idle", "true", workspace); err != nil {
		return err
	}
	start := time.Now()
	ids, err := d.submitMany(ctx, "idle", d.scaled(fullBatch))
	if err != nil {
		return err
	}
	var took time.Duration
	// Once the last is done few others are not, so checking each comes after the work and not beside it.
	for _, id := range append([]string{ids[len(ids)-1]}, ids...) {
		task, err := d.awaitDone(ctx, id)
		if err != nil {
			return err
		}
		took = max(took, task.Updated.Sub(start))
	}
	name := fmt.Sprintf("%d sandboxed tasks of `true`, %s, a second", len(ids), where)
	d.figures = append(d.figures, figure{name, "25 or more", float64(len(ids)) / took.Seconds()})
	return nil
}

// fill writes ended tasks straight into the database, as submitting them would take minutes.
// Only the oldest page is cancelled.
func fill(ctx context.Context, database string, count int) error {
	db, err := store.Open(ctx, database, slog.Default())
	if err != nil {
		return err
	}
	const batch = 1000
	for from := 0; from < count && err == nil; from += batch {
		err = db.Write(ctx, func(tx *store.Tx) (err error) {
			for i := from; i < min(from+batch, count) && err == nil; i++ {
				id, state := record.NewID(), api.Done
				if i < api.DefaultPage {
					state = api.Cancelled
				}
				err = tx.SaveTask(&store.Task{Runs: 1, Task: api.Task{
					ID: id, Root: id, State: state, Title: "Do nothing.", Agent: "idle", Role: "coder", Priority: api.DefaultPriority,
					Attempts: 1, MaxAttempts: 1, CreatedBy: "admin", Created: time.Now(), Updated: time.Now(),
				}})
			}
			return err
		})
	}
	return errors.Join(err, db.Close())
}

func (d *dispatchLab) timePages(ctx context.Context) (err error) {
	count := d.scaled(fullBacklog)
	var deep api.Tasks
	for skipped := 0; skipped < count-2*api.MaxPage; skipped += len(deep.Tasks) {
		if deep, err = d.Tasks(ctx, api.TaskFilter{Cursor: deep.Next, Limit: api.MaxPage}); err != nil {
			return err
		}
	}
	for _, c := range []struct {
		name   string
		filter api.TaskFilter
	}{
		{"the first", api.TaskFilter{}},
		{"by a common state", api.TaskFilter{State: api.Done}},
		{"by a rare state", api.TaskFilter{State: api.Cancelled}},
		{"near the end", api.TaskFilter{Cursor: deep.Next}},
	} {
		var times times
		for range 1 + d.runs {
			start := time.Now()
			page, err := d.Tasks(ctx, c.filter)
			if err != nil {
				return err
			}
			times = append(times, time.Since(start))
			if len(page.Tasks) != api.DefaultPage {
				return fmt.Errorf("the page %s holds %d tasks, want %d", c.name, len(page.Tasks), api.DefaultPage)
			}
		}
		name := fmt.Sprintf("a page of %d of %d tasks, %s, ms", api.DefaultPage, count, c.name)
		d.figures = append(d.figures, figure{name, "under 20", times[1:].median()})
	}
	return nil
}
