package dispatch

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/store"
	"github.com/remit/remit/internal/gate/approval"
)

// A wait for a person spends no attempt. If the time limit passes during one, the
// session ends, and the task keeps its folder and its requests until they are answered.

// timedOutWaiting reports whether the session's time ran out while an action waited for an answer.
func (r *run) timedOutWaiting(report *agent.Report) bool {
	return report.Outcome == agent.TimedOut && r.waitCutShort.Load()
}

func parkForAnswer(tx *store.Tx, t *store.Task) error {
	const why = "its time limit passed while a request waited: the attempt goes on once that is answered"
	pending, err := tx.PendingRequests(t.ID)
	if err != nil {
		return err
	}
	// Approving held changes now would apply them outside any attempt, and so leave them out of the diff.
	if i := slices.IndexFunc(pending, func(s *store.Request) bool { return s.Held != nil }); i >= 0 {
		return unanswered(tx, t, pending[i].ID)
	}
	if err := moveAndPark(tx, t, api.WaitingApproval, why, parkedForAnswer); err != nil {
		return err
	}
	return resumeIfAnswered(tx, t)
}

// resumeIfAnswered moves on a task that is parked for an answer, once none of its requests waits.
func resumeIfAnswered(tx *store.Tx, t *store.Task) error {
	if t.Parked != parkedForAnswer {
		return nil
	}
	pending, err := tx.PendingRequests(t.ID)
	switch {
	case err != nil || slices.ContainsFunc(pending, func(s *store.Request) bool { return current(s).State == approval.Pending }):
		return err
	case len(pending) > 0:
		return unanswered(tx, t, pending[0].ID)
	}
	return resume(tx, t, "its request was answered",
		"Your time limit passed while you waited for an approval. It has been answered since: repeat that action to learn how.")
}

// resume queues a task to go on with the same attempt, and leaves its agent a word on why.
func resume(tx *store.Tx, t *store.Task, reason, feedback string) error {
	t.Attempts--
	if err := tx.Attach(t.ID, feedbackFile, []byte(feedback)); err != nil {
		return err
	}
	return move(tx, t, api.Queued, reason)
}

// unanswered leaves a task to a person, with its attempt unspent.
func unanswered(tx *store.Tx, t *store.Task, request string) error {
	t.Attempts--
	return move(tx, t, api.NeedsHuman, fmt.Sprintf("request %s got no answer: retry the task, and it asks again", request))
}

// unansweredRequest returns the request whose lack of an answer ended the session, or "".
func unansweredRequest(report *agent.Report) string {
	if report.OK() || len(report.Records) == 0 {
		return ""
	}
	last := report.Records[len(report.Records)-1]
	if last.Outcome != record.ApprovalUnavailable {
		return ""
	}
	return last.Approval.Request
}

// expireWaits moves on the parked tasks whose requests have expired.
func (d *Dispatcher) expireWaits(ctx context.Context) error {
	parked, err := d.db.Read(ctx).Parked(parkedForAnswer, math.MaxInt32)
	for i := 0; i < len(parked) && err == nil; i++ {
		err = d.db.Write(ctx, func(tx *store.Tx) error {
			t, err := tx.Task(parked[i].ID)
			if err != nil {
				return err
			}
			return resumeIfAnswered(tx, t)
		})
	}
	return err
}
