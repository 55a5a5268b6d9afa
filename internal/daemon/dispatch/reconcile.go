package dispatch

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/store"
)

// A reconciler finds the work of lost daemons. It counts its own looks, so
// neither a wrong clock nor a time without the database makes a lease expire.
type reconciler struct {
	*Dispatcher
	// leases and jobs hold how many looks in a row found each unchanged.
	leases map[store.Lease]int
	jobs   map[store.Job]int
	// day is the last one for which the daily budgets were opened.
	day string
}

func (r *reconciler) look(ctx context.Context) error {
	v := r.db.Read(ctx)
	leases, leasesErr := v.Leases()
	jobs, err := v.UnclaimedJobs()
	if err = cmp.Or(leasesErr, err); err != nil {
		r.leases, r.jobs = nil, nil
		return err
	}
	if err := r.takeOver(ctx, overdue(&r.leases, slices.DeleteFunc(leases, r.holds)), overdue(&r.jobs, jobs)); err != nil {
		r.leases, r.jobs = nil, nil // A database that takes no write has taken no beat.
		return err
	}
	if day := today(); day != r.day {
		if err := r.db.Write(ctx, wakeForBudget); err != nil {
			return err
		}
		r.day = day
	}
	return nil
}

// holds reports whether a lease is that of a run of this daemon, which lives even while it cannot beat.
func (d *Dispatcher) holds(lease store.Lease) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	for r := range d.runs {
		if r.task.ID == lease.Task && r.number == lease.Run {
			return true
		}
	}
	return false
}

// overdue counts another look, and returns what has not changed for a whole lease.
func overdue[T comparable](looks *map[T]int, seen []T) []T {
	counts := map[T]int{}
	for _, item := range seen {
		counts[item] = (*looks)[item] + 1
	}
	*looks = counts
	return slices.DeleteFunc(seen, func(item T) bool { return counts[item] <= beatsPerLease })
}

// takeOverAll is for the only daemon of a database, which knows that the last one is gone.
func (r *reconciler) takeOverAll(ctx context.Context) error {
	leases, err := r.db.Read(ctx).Leases()
	jobs, jobsErr := r.db.Read(ctx).UnclaimedJobs()
	if err = cmp.Or(err, jobsErr); err != nil {
		return err
	}
	return r.takeOver(ctx, leases, jobs)
}

func (r *reconciler) takeOver(ctx context.Context, leases []store.Lease, jobs []store.Job) error {
	for _, lease := range leases {
		var expired bool
		err := r.db.Write(ctx, func(tx *store.Tx) (err error) {
			if expired, err = tx.ExpireLease(lease); expired && err == nil {
				err = interrupt(tx, lease)
			}
			return err
		})
		if err != nil {
			return err
		}
		if expired {
			r.count(func(s *Stats) { s.LeasesExpired++ })
			r.log.Warn("a run lost its daemon", "task", lease.Task, "run", lease.Run)
		}
	}
	for _, job := range jobs {
		if err := r.db.Write(ctx, func(tx *store.Tx) error { return replaceJob(tx, job) }); err != nil {
			return err
		}
	}
	return nil
}

func replaceJob(tx *store.Tx, job store.Job) error {
	if job.Task == "" {
		return tx.DropJob(job.ID)
	}
	t, err := tx.Task(job.Task)
	if err != nil || t.Job != job.ID {
		return err
	}
	if err := tx.DropJob(job.ID); err != nil {
		return err
	}
	return enqueue(tx, t)
}

// maxInterruptions bounds how often in a row an attempt is resumed, since it may be what kills the daemon.
const maxInterruptions = 3

// interrupt closes the run of an expired lease. That spends no attempt.
func interrupt(tx *store.Tx, lease store.Lease) error {
	if err := cmp.Or(tx.DropJob(lease.Job), chargeReservations(tx, lease.Task)); err != nil {
		return err
	}
	t, err := tx.Task(lease.Task)
	if err != nil {
		return err
	}
	run, err := closeRun(tx, t, lease.Run, api.Interrupted, "its daemon was lost")
	if err != nil {
		return err
	}
	why := fmt.Sprintf("attempt %d was interrupted, as its daemon was lost", t.Attempts)
	t.Interruptions++
	t.Interrupted = t.Interrupted || run.Kind == api.AttemptRun && t.Writes
	switch {
	case lease.Stopped:
		return move(tx, t, t.State, t.Reason) // Somebody has moved it since.
	case run.Kind == api.ReviewRun && t.Reviews < maxReviews:
		return move(tx, t, api.InReview, "the review was interrupted")
	case run.Kind == api.ReviewRun:
		return move(tx, t, api.NeedsHuman, fmt.Sprintf("the review was interrupted %d times", t.Reviews))
	case t.Interruptions >= maxInterruptions:
		return move(tx, t, api.NeedsHuman, fmt.Sprintf("%s, %d times in a row", why, t.Interruptions))
	}
	feedback, err := tx.AttachmentOrNil(t.ID, feedbackFile)
	if err != nil {
		return err
	}
	if t.Interruptions == 1 {
		feedback = append(feedback, "\nThis attempt was interrupted, and you now go on with it. See what is done already before you repeat anything."...)
	}
	return resume(tx, t, why, string(feedback))
}
