package dispatch

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/cron"
	"github.com/remit/remit/internal/daemon/store"
)

const (
	scheduleTick = 500 * time.Millisecond
	// A due time is missed if no daemon gets to it within missedAfter.
	missedAfter  = time.Minute
	maxCatchUp   = 100
	maxSchedules = 1000
)

// AddSchedule keeps a schedule. Its task is checked now, and again at each due time.
func (d *Dispatcher) AddSchedule(ctx context.Context, c Caller, n api.NewSchedule, key string) (s api.Schedule, err error) {
	if err := c.need(api.Operator); err != nil {
		return s, err
	}
	n.Zone, n.CatchUp = cmp.Or(n.Zone, "UTC"), cmp.Or(n.CatchUp, api.CatchUpLatest)
	spec, err := cron.Parse(n.Cron, n.Zone)
	switch {
	case err != nil:
		return s, invalid("%v", err)
	case !slices.Contains([]api.CatchUp{api.CatchUpLatest, api.CatchUpAll, api.CatchUpNone}, n.CatchUp):
		return s, invalid("catch_up is %.40q: use latest, all or none", n.CatchUp)
	case n.Task.Parent != "":
		return s, invalid("a schedule's task has no parent: leave it out")
	}
	_, refusal := d.draft(d.db.Read(ctx), c, n.Task, inWorkspace)
	err = d.db.Write(ctx, func(tx *store.Tx) error {
		id, err := once(tx, c, "schedule", key, n, func() (string, error) {
			if refusal != nil {
				return "", refusal
			}
			if all, err := tx.Schedules(); err != nil || len(all) >= maxSchedules {
				return "", cmp.Or(err, conflict("there are %d schedules, which is the limit: remove one", maxSchedules))
			}
			s := api.Schedule{ID: record.NewID(), NewSchedule: n, Next: spec.Next(now()).UTC(), CreatedBy: c.Name, Created: now()}
			return s.ID, tx.SaveSchedule(s)
		})
		if err == nil {
			s, err = c.schedule(tx.View, id, api.Operator)
		}
		return err
	})
	return s, err
}

func (c Caller) schedule(v store.View, id string, role api.Role) (s api.Schedule, err error) {
	if err = c.need(role); err == nil {
		s, err = v.Schedule(id)
	}
	return s, missing(err, "schedule", id, "remit schedule list")
}

// Schedule returns one schedule.
func (d *Dispatcher) Schedule(ctx context.Context, c Caller, id string) (api.Schedule, error) {
	return c.schedule(d.db.Read(ctx), id, api.Viewer)
}

// Schedules lists the schedules.
func (d *Dispatcher) Schedules(ctx context.Context, c Caller) (list api.Schedules, err error) {
	if err = c.need(api.Viewer); err == nil {
		list.Schedules, err = d.db.Read(ctx).Schedules()
	}
	return list, err
}

// ChangeSchedule pauses or resumes a schedule. Due times in a pause are not caught up.
func (d *Dispatcher) ChangeSchedule(ctx context.Context, c Caller, id string, change api.ScheduleChange) (s api.Schedule, err error) {
	err = d.db.Write(ctx, func(tx *store.Tx) error {
		if s, err = c.schedule(tx.View, id, api.Operator); err != nil || s.Paused == change.Paused {
			return err
		}
		s.Paused, s.Next = change.Paused, (time.Time{})
		if !s.Paused {
			spec, err := cron.Parse(s.Cron, s.Zone)
			if err != nil {
				return invalid("%v", err)
			}
			s.Next = spec.Next(now()).UTC()
		}
		return tx.SaveSchedule(s)
	})
	return s, err
}

// DeleteSchedule removes a schedule.
func (d *Dispatcher) DeleteSchedule(ctx context.Context, c Caller, id string) error {
	return d.db.Write(ctx, func(tx *store.Tx) error {
		if _, err := c.schedule(tx.View, id, api.Operator); err != nil {
			return err
		}
		return tx.DeleteSchedule(id)
	})
}

// Trigger submits a schedule's task now.
func (d *Dispatcher) Trigger(ctx context.Context, c Caller, id, key string) (api.Task, error) {
	s, err := c.schedule(d.db.Read(ctx), id, api.Operator)
	if err != nil {
		return api.Task{}, err
	}
	return d.submit(ctx, c, s.Task, key, s.ID)
}

func (d *Dispatcher) fireSchedules(ctx context.Context) error {
	ids, err := d.db.Read(ctx).DueSchedules(now())
	for _, id := range ids {
		if fireErr := d.fire(ctx, id); !errors.Is(fireErr, store.ErrNotFound) {
			err = cmp.Or(err, fireErr)
		}
	}
	return err
}

// fire makes the tasks of a schedule's due times, and moves it on in the same transaction.
func (d *Dispatcher) fire(ctx context.Context, id string) error {
	s, err := d.db.Read(ctx).Schedule(id)
	if err != nil {
		return err
	}
	c := Caller{Name: "schedule " + s.ID, Role: api.Operator}
	checked, refusal := d.draft(d.db.Read(ctx), c, s.Task, inWorkspace)
	if refusal != nil && api.StatusOf(refusal) == 0 {
		return refusal
	}
	return d.db.Write(ctx, func(tx *store.Tx) error {
		s, err := tx.Schedule(id)
		at := now()
		if err != nil || s.Next.IsZero() || s.Next.After(at) {
			return err // Another daemon was first.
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
		for _, due := range times {
			isFirst, err := tx.Fire(s.ID, due)
			if err == nil && isFirst {
				next := *checked
				next.task.Schedule, next.task.Due, s.Last = s.ID, due.UTC(), due.UTC()
				err = insert(tx, c, &next)
			}
			if err != nil {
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
