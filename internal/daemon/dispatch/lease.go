package dispatch

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/store"
)

// A run holds its task by a lease, which bears the run's number. Its daemon
// renews the lease with beats. Any daemon that sees none for a whole lease
// takes the task over (reconcile.go). Before that can happen, the silent
// daemon's sandboxes have frozen themselves, and afterwards its writes are refused.
const beatsPerLease = 15

var errStale = api.Problemf(http.StatusConflict, "this run no longer has its task: stop")

const errStopped = cancellation("it was told to stop")

// A cancellation ends a session with the outcome cancelled. Any other cause would count as its failure.
type cancellation string

func (c cancellation) Error() string { return string(c) }
func (cancellation) Unwrap() error   { return context.Canceled }

// checkLease fences a write.
func (r *run) checkLease(v store.View) (*store.Lease, error) {
	lease, err := v.Lease(r.task.ID)
	if err != nil || lease != nil && lease.Run == r.number {
		return lease, err
	}
	r.lose()
	return nil, errStale
}

// checkLive fences what a run may no longer do once it is told to stop.
func (r *run) checkLive(v store.View) error {
	lease, err := r.checkLease(v)
	if err == nil && lease.Stopped {
		r.end(errStopped)
		return errStale
	}
	return err
}

func (r *run) lose() {
	r.mayRunUntil.Store(new(time.Time))
	r.end(errStale)
	r.held.end(errStale)
	r.d.count(func(s *Stats) { s.StaleWrites++ })
	r.log.Warn("a stale worker's write was refused")
}

// write changes the run's task, if the run still has it.
func (r *run) write(ctx context.Context, change func(*store.Tx, *store.Task, *store.Lease) error) error {
	return r.d.persist(ctx, func(tx *store.Tx) error {
		lease, err := r.checkLease(tx.View)
		if err != nil {
			return err
		}
		t, err := tx.Task(r.task.ID)
		if err != nil {
			return err
		}
		return change(tx, t, lease)
	})
}

// renew lets the run's commands go on. from is a time before the beat was sent.
func (r *run) renew(from time.Time) {
	r.mayRunUntil.Store(new(from.Add(r.d.config.Lease * 2 / 3)))
}

func (r *run) timeLeft() time.Duration { return time.Until(*r.mayRunUntil.Load()) }

// keepLease beats until ctx ends. It sits out an outage, as nobody can take over during one.
func (r *run) keepLease(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.nudged:
		case <-time.After(r.d.config.Lease / beatsPerLease):
		}
		sent := time.Now()
		beat, cancel := context.WithTimeout(context.WithoutCancel(ctx), r.d.config.Lease/3)
		stopped, err := r.d.db.Beat(beat, r.task.ID, r.number)
		cancel()
		switch {
		case errors.Is(err, store.ErrNotFound):
			if !r.finishing.Load() {
				r.lose()
			}
			return
		case err == nil:
			r.renew(sent)
			if stopped {
				r.end(errStopped)
			}
		}
	}
}

// nudgeRuns has this daemon's runs look at their leases now.
func (d *Dispatcher) nudgeRuns() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for r := range d.runs {
		select {
		case r.nudged <- struct{}{}:
		default:
		}
	}
}

// closeRun ends the run that held a lease, and returns it.
func closeRun(tx *store.Tx, t *store.Task, number int, outcome, why string) (*api.Run, error) {
	ended, err := tx.Run(t.ID, number)
	if err != nil {
		return nil, err
	}
	ended.Ended, ended.Outcome, ended.Error = now(), outcome, why
	if err := tx.Detach(t.ID, activityFile); err != nil {
		return nil, err
	}
	if err := tx.EndLease(t.ID); err != nil {
		return nil, err
	}
	return ended, publishRun(tx, t, ended)
}

// publishRun saves a run, and tells those who follow its task.
func publishRun(tx *store.Tx, t *store.Task, run *api.Run) error {
	if err := tx.SaveRun(t.ID, run); err != nil {
		return err
	}
	return tx.AddEvent(t, api.Event{Type: api.RunEvent, Run: run})
}
