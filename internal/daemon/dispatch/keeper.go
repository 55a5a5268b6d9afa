package dispatch

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/store"
	"github.com/remit/remit/internal/gate/approval"
)

// A keeper is the gate's [approval.Keeper] for a run. It keeps requests in the
// database, where any daemon can take their answers and honour their grants.
type keeper struct{ *run }

func (k keeper) Claim(asked approval.Request) (found *approval.Request, err error) {
	err = k.write(k.ctx, func(tx *store.Tx, t *store.Task, lease *store.Lease) error {
		stored, err := tx.RequestsFor(asked.Key)
		if err != nil || lease.Stopped {
			return cmp.Or(err, error(errStale))
		}
		earlier := make([]*approval.Request, len(stored))
		for i, s := range stored {
			earlier[i] = fresh(s)
		}
		var changed *approval.Request
		if found, changed = approval.Settle(earlier, asked, now()); changed == nil {
			return nil
		}
		row := &store.Request{Request: api.Request{Task: t.ID}}
		if i := slices.IndexFunc(stored, func(s *store.Request) bool { return s.ID == changed.ID }); i >= 0 {
			row = stored[i]
		}
		row.Request.Request, row.Machine = *changed, k.d.machine
		return saveRequest(tx, t, row)
	})
	return found, err
}

// fresh returns a stored request as it stands now.
func fresh(s *store.Request) *approval.Request {
	r := &s.Request.Request
	r.SetByAdmin(s.Admin)
	r.Age(now())
	return r
}

func saveRequest(tx *store.Tx, t *store.Task, s *store.Request) error {
	return cmp.Or(tx.SaveRequest(s), tx.AddEvent(t, api.Event{Type: api.RequestEvent, Request: &s.Request.Request}))
}

func (k keeper) Get(id string) (found *approval.Request, err error) {
	err = k.d.persist(k.ctx, func(tx *store.Tx) error {
		s, err := tx.Request(id)
		if err == nil {
			found = fresh(s)
		}
		return missing(err, "request", id, "remit approvals")
	})
	return found, err
}

// Await keeps the task in waiting_approval until req is answered or has expired.
func (k keeper) Await(ctx context.Context, req *approval.Request, approver approval.Approver, _ time.Time) error {
	if err := k.noteWaiting(1); err != nil {
		return cmp.Or(err, k.noteWaiting(-1))
	}
	if approver != nil {
		asking, cancel := context.WithCancel(ctx)
		done := make(chan struct{})
		defer func() { cancel(); <-done }()
		go func() {
			defer close(done)
			answer, err := approver.Ask(asking, req)
			if err == nil {
				_, err = k.d.answer(asking, req.ID, answer)
			}
			if err != nil && asking.Err() == nil {
				k.log.Warn("the approver command gave no answer", "request", req.ID, "error", err.Error())
			}
		}()
	}
	var state approval.State
	err := k.d.db.Watch(ctx, func() bool {
		s, err := k.d.db.Read(ctx).Request(req.ID)
		if err == nil {
			state = fresh(s).State
		}
		return err == nil && state != approval.Pending
	})
	if err = cmp.Or(k.noteWaiting(-1), err); err == nil && (state == approval.Expired || state == approval.Revoked) {
		return approval.ErrUnanswered
	}
	return err
}

// noteWaiting counts the run's actions that wait, and sets the task's state by that.
func (k keeper) noteWaiting(more int) error {
	k.waitingMu.Lock()
	defer k.waitingMu.Unlock()
	if k.waiting == 0 && k.d.config.Workers > 0 {
		k.releaseStandIn = k.d.addStandIn()
	}
	if k.waiting += more; k.waiting == 0 && k.releaseStandIn != nil {
		k.releaseStandIn()
	}
	to, reason := api.Running, ""
	if k.waiting > 0 {
		to, reason = api.WaitingApproval, "a request waits for an answer: see remit approvals"
	} else if k.kind == api.ReviewRun {
		to = api.InReview
	}
	return k.write(k.ctx, func(tx *store.Tx, t *store.Task, lease *store.Lease) error {
		if lease.Stopped || t.State == to {
			return nil
		}
		return move(tx, t, to, reason)
	})
}

// withdrawRequests ends the requests of a task that will not go on.
func withdrawRequests(tx *store.Tx, t *store.Task) error {
	pending, err := tx.PendingRequests(t.ID)
	for i := 0; i < len(pending) && err == nil; i++ {
		pending[i].State = approval.Revoked
		err = saveRequest(tx, t, pending[i])
	}
	return err
}
