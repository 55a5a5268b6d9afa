package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/store"
	"github.com/remit/remit/internal/gate"
	"github.com/remit/remit/internal/gate/undo"
)

// An attempt whose daemon was lost leaves changes that nothing has measured. Its task keeps the folder, and
// its next run takes them in. If it comes to rest without one, they are put back before the folder is freed.

// putBackWait is how long a task's own machine gets to put its changes back, before another frees the folder.
const putBackWait = time.Minute

func sessionOf(t *store.Task) string { return "task-" + t.ID }

// recoverRecords returns the records of a task's unmeasured runs up to a time, and adds to its events those that never got there.
func (d *Dispatcher) recoverRecords(ctx context.Context, t *store.Task, until time.Time) (records []*record.Record, err error) {
	if err := gate.Recover(d.dirs); err != nil {
		return nil, err
	}
	logged, warnings, err := record.OpenLog(d.dirs.State).List(record.Filter{Since: t.Unmeasured})
	if err != nil {
		return nil, err
	}
	if len(warnings) > 0 {
		d.log.Warn("some records cannot be read", "error", errors.Join(warnings...).Error())
	}
	err = d.persist(ctx, func(tx *store.Tx) error {
		sessions, err := historyOf(tx.View, t.ID, api.StepEvent, func(e api.Event) string { return e.Step.Agent }) // A subagent's has its ID.
		if err != nil {
			return err
		}
		if records, err = recordsOf(tx.View, t.ID); err != nil {
			return err
		}
		var steps []agent.Event
		for _, rec := range logged {
			isOwn := rec.Session == sessionOf(t) || slices.Contains(sessions, rec.Session)
			isSaved := slices.ContainsFunc(records, func(saved *record.Record) bool { return saved.ID == rec.ID })
			if isOwn && !isSaved && rec.Started.Before(until) && (len(rec.Changes) > 0 || rec.Decision.Rule != gate.OwnRule) {
				records = append(records, rec)
				steps = append(steps, agent.Event{Kind: "record", Time: rec.Started, Record: rec.Filled()})
			}
		}
		return addSteps(tx, t, steps)
	})
	records = slices.DeleteFunc(records, func(rec *record.Record) bool { return rec.Started.Before(t.Unmeasured) || !rec.Started.Before(until) })
	slices.SortFunc(records, func(a, b *record.Record) int { return a.Started.Compare(b.Started) })
	return records, err
}

// checkPutBack refuses to move a task on while its changes may be being put back.
func checkPutBack(t *store.Task) error {
	if t.Parked == parkedForPutBack {
		return conflict("the changes of the task %s's interrupted attempt are being put back: try again in a moment", t.ID)
	}
	return nil
}

// putBackAll deals with the tasks that came to rest after an interrupted attempt.
func (d *Dispatcher) putBackAll(ctx context.Context) error {
	parked, err := d.db.Read(ctx).Parked(parkedForPutBack, math.MaxInt32)
	for _, t := range parked {
		if t.Machine == d.machine || time.Since(t.Updated) > putBackWait {
			err = cmp.Or(err, d.putBack(ctx, t))
		}
	}
	return err
}

func (d *Dispatcher) putBack(ctx context.Context, t *store.Task) error {
	var m *measured
	told := "the changes of its interrupted attempt were put back"
	records, failure := d.recoverRecords(ctx, t, now())
	if failure == nil {
		failure = d.undoAll(t, records)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if failure != nil {
		told = "the changes of its interrupted attempt are still in its folder: " + failure.Error()
		var err error
		if m, err = d.measureLeftovers(ctx, t, records); err != nil {
			d.log.Warn("cannot measure an interrupted attempt", "task", t.ID, "error", err.Error())
		}
	}
	return d.db.Write(ctx, func(tx *store.Tx) error {
		t, err := tx.Task(t.ID)
		if err != nil || t.Parked != parkedForPutBack {
			return err
		}
		if failure == nil {
			t.Unmeasured, t.PutBack = time.Time{}, now()
		}
		t.Interrupted = false
		if err := m.save(tx, t); err != nil {
			return err
		}
		return move(tx, t, t.State, clip(t.Reason+"; "+told, 2*maxReason))
	})
}

// undoAll puts back all that records changed in a task's folder, or nothing.
func (d *Dispatcher) undoAll(t *store.Task, records []*record.Record) error {
	if t.Machine != d.machine || t.LostRun {
		return errors.New("it ran on a machine that is lost")
	}
	records = slices.DeleteFunc(slices.Clone(records), func(rec *record.Record) bool { return rec.Workspace != t.Workspace })
	if len(records) == 0 {
		return nil
	}
	run, err := undo.Open(d.dirs.State, records...)
	if err != nil {
		return errors.New("their earlier contents were not kept")
	}
	defer run.Close()
	results, err := run.Undo(undo.Options{})
	if i := slices.IndexFunc(results, func(r undo.Result) bool { return r.Status.Left() }); i >= 0 {
		return fmt.Errorf("%.200q cannot be put back, as %s", results[i].Path, results[i].Reason)
	}
	return err
}

// measureLeftovers makes what could not be put back a part of the task's work.
func (d *Dispatcher) measureLeftovers(ctx context.Context, t *store.Task, records []*record.Record) (*measured, error) {
	r, v := &run{d: d, task: t}, d.db.Read(ctx)
	t.LostRun = t.LostRun || t.Machine != d.machine
	if err := r.loadAgent(v); err != nil {
		return nil, err
	}
	g, err := r.openGate(r.author.Policy, sessionOf(t))
	if err != nil {
		return nil, err
	}
	m := &measured{work: api.Work{Attempt: t.Attempts, Verification: agent.Verification{Status: agent.NotRun, Reason: "the attempt was interrupted"}}}
	return m, r.measureFolder(ctx, m, g, records, nil)
}
