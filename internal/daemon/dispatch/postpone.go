package dispatch

import (
	"fmt"
	"slices"
	"time"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/store"
)

// requeue has the task run again, without counting this run as an attempt or a review.
func (r *run) requeue(tx *store.Tx, t *store.Task, why string) error {
	if r.kind == api.ReviewRun {
		t.Reviews--
		return move(tx, t, api.InReview, why)
	}
	t.Resumes = r.resumes
	if !r.resumes {
		t.Attempts--
	}
	return move(tx, t, api.Queued, why)
}

// postpone lets the task wait, without a worker, for the model's provider.
func (r *run) postpone(tx *store.Tx, t *store.Task, report *agent.Report) error {
	runs, err := tx.Runs(t.ID)
	if err != nil {
		return err
	}
	since := now()
	for _, run := range slices.Backward(runs) {
		if run.Outcome != api.Postponed {
			break
		}
		since = run.Ended
	}
	t.RetryAt = agent.RetryAt(*report.Outage, since).UTC()
	return r.requeue(tx, t, fmt.Sprintf("%s: it waits until %s", report.Outage.Reason, t.RetryAt.Format(time.RFC3339)))
}
