package main

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/store"
)

// timeSubmission measures from just before the request to the clock that the sandboxed command reads.
func timeSubmission(ctx context.Context, l *lab, d *daemon, _ int) (float64, error) {
	workspace, err := l.workspace(smallWorkspace)
	if err == nil {
		err = d.putScript(ctx, "clock", "date +%s%N", workspace)
	}
	if err != nil {
		return 0, err
	}
	all, err := interleave(l.runs, true, []string{"clock"}, func(agent string) (time.Duration, error) {
		time.Sleep(200 * time.Millisecond) // The daemon is to be idle.
		submitted := time.Now()
		task, err := d.Submit(ctx, api.NewTask{Agent: agent, Prompt: "Tell the time."}, "")
		if err != nil {
			return 0, err
		}
		done, err := d.awaitDone(ctx, task.ID)
		if err != nil {
			return 0, err
		}
		started, err := strconv.ParseInt(strings.TrimSpace(done.Work.Result), 10, 64)
		return time.Unix(0, started).Sub(submitted), err
	})
	if err != nil {
		return 0, err
	}
	return all[0].median(), nil
}

// timeBatch measures from the first submission until the last task is done.
func timeBatch(shareWorkspace bool) func(context.Context, *lab, *daemon, int) (float64, error) {
	return func(ctx context.Context, l *lab, d *daemon, tasks int) (ms float64, err error) {
		var workspace string
		if shareWorkspace {
			workspace, err = l.workspace(smallWorkspace)
		}
		if err := errors.Join(err, d.putScript(ctx, "idle", "true", workspace)); err != nil {
			return 0, err
		}
		start := time.Now()
		ids, err := d.submitMany(ctx, "idle", tasks)
		if err != nil {
			return 0, err
		}
		// Once the last is done few others are not, so checking each comes after the work and not beside it.
		for _, id := range slices.Backward(ids) {
			task, err := d.awaitDone(ctx, id)
			if err != nil {
				return 0, err
			}
			ms = max(ms, task.Updated.Sub(start).Seconds()*1000)
		}
		return ms, nil
	}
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

// timePages lists the first page, one of a common state, one of a rare state, and one near the end.
func timePages(ctx context.Context, l *lab, d *daemon, tasks int) (slowest float64, err error) {
	var deep api.Tasks
	for skipped := 0; skipped < tasks-2*api.MaxPage; skipped += len(deep.Tasks) {
		if deep, err = d.Tasks(ctx, api.TaskFilter{Cursor: deep.Next, Limit: api.MaxPage}); err != nil {
			return 0, err
		}
	}
	filters := []api.TaskFilter{{}, {State: api.Done}, {State: api.Cancelled}, {Cursor: deep.Next}}
	all, err := interleave(l.runs, true, filters, func(filter api.TaskFilter) (time.Duration, error) {
		start := time.Now()
		page, err := d.Tasks(ctx, filter)
		return time.Since(start), errors.Join(err, expect("tasks on a page", len(page.Tasks), api.DefaultPage))
	})
	for _, took := range all {
		slowest = max(slowest, took.median())
	}
	return slowest, err
}
