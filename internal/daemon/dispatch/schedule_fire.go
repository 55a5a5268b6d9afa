package dispatch

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/cron"
	"github.com/remit/remit/internal/daemon/store"
)

const (
	scheduleTick = 500 * time.Millisecond
	// A due time is missed if no daemon gets to it within missedAfter.
	missedAfter = time.Minute
	maxCatchUp  = 100
)

func (d *Dispatcher) fireSchedules(ctx context.Context) error {
	ids, err := d.db.Read(ctx).DueSchedules(now())
	for _, id := range ids {
		if fireErr := d.fire(ctx, id); !errors.Is(fireErr, store.ErrNotFound) {
			err = cmp.Or(err, fireErr)
		}
	}
	return err
}

// fire makes the task of a schedule's next due time, and moves it on in the same transaction.
// While an earlier task of the schedule has not come to rest, the schedule stays due.
func (d *Dispatcher) fire(ctx context.Context, id string) error {
	s, err := d.db.Read(ctx).Schedule(id)
	if err != nil {
		return err
	}
	if active, err := d.db.Read(ctx).ActiveTask(id); err != nil || active != "" {
		return err
	}
	c := Caller{Name: "schedule " + s.ID, Role: api.Operator}
	checked, refusal := d.draftScheduled(ctx, c, s)
	if refusal != nil && api.StatusOf(refusal) == 0 {
		return refusal
	}
	return d.db.Write(ctx, func(tx *store.Tx) error {
		s, err := tx.Schedule(id)
		at := now()
		if err != nil || s.Next.IsZero() || s.Next.After(at) {
			return err // Another daemon was first.
		}
		if active, err := tx.ActiveTask(id); err != nil || active != "" {
			return err
		}
		spec, err := cron.Parse(s.Cron, s.Zone)
		if err != nil {
			s.Error, s.Paused, s.Next = err.Error(), true, time.Time{}
			return tx.SaveSchedule(s)
		}
		if refusal != nil {
			if s.Error != refusal.Error() {
				d.log.Error("a schedule made no task", "schedule", s.ID, "error", refusal.Error())
			}
			s.Error = refusal.Error()
			return cmp.Or(tx.SaveSchedule(s), tx.PostponeSchedule(s.ID, nextTry(spec, s, at)))
		}
		times := dueTimes(spec, s, at)
		s.Next, s.Error = spec.Next(at).UTC(), ""
		if len(times) > 1 {
			s.Next = times[1].UTC()
		}
		if len(times) > 0 {
			due := times[0].UTC()
			isFirst, err := tx.Fire(s.ID, due)
			if err == nil && isFirst {
				checked.task.Due, s.Last = due, due
				err = insert(tx, c, checked)
			}
			if _, isDuplicate := errors.AsType[duplicateError](err); err != nil && !isDuplicate {
				return err
			}
		}
		return tx.SaveSchedule(s)
	})
}

// nextTry is when a refused task is checked again. The cause may pass, as when a
// folder is mounted late, and its due times then count as missed.
func nextTry(spec *cron.Spec, s api.Schedule, at time.Time) time.Time {
	return at.Add(min(max(at.Sub(s.Next), time.Second), missedAfter, spec.Next(at).Sub(at)))
}

// dueTimes applies the catch-up rule.
func dueTimes(spec *cron.Spec, s api.Schedule, at time.Time) []time.Time {
	if s.CatchUp == api.CatchUpAll {
		return spec.Due(s.Next, at, maxCatchUp)
	}
	latest := spec.Due(s.Next, at, 1)
	if s.CatchUp == api.CatchUpNone {
		return slices.DeleteFunc(latest, func(due time.Time) bool { return at.Sub(due) > missedAfter })
	}
	return latest
}
