package dispatch

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/store"
	"github.com/remit/remit/internal/gate/approval"
)

// An approvalStore is the gate's [gate.ApprovalStore] for a run. It keeps requests in the
// database, where any daemon can take their answers and honour their grants.
type approvalStore struct{ *run }

func (a approvalStore) Claim(asked approval.Request) (found *approval.Request, err error) {
	err = a.write(a.ctx, func(tx *store.Tx, t *store.Task, lease *store.Lease) error {
		stored, err := tx.RequestsFor(asked.Key)
		if err != nil || lease.Stopped {
			return cmp.Or(err, error(errStale))
		}
		earlier := make([]*approval.Request, len(stored))
		for i, s := range stored {
			earlier[i] = current(s)
		}
		// No other task will have this task's own folder, its clone or a subagent's worktree.
		if asked.Workspace != t.Workspace && len(asked.Scopes) > 1 {
			asked.Scopes = slices.DeleteFunc(slices.Clone(asked.Scopes), func(s approval.Scope) bool { return s == approval.Workspace })
		}
		var changed *approval.Request
		found, changed = approval.Settle(earlier, asked, now())
		if changed == nil {
			return nil
		}
		row := &store.Request{Request: api.Request{Task: t.ID, TaskTitle: t.Title}}
		if i := slices.IndexFunc(stored, func(s *store.Request) bool { return s.ID == changed.ID }); i >= 0 {
			row = stored[i]
		}
		// Only an attempt's request for an action outlasts the time limit.
		endsWithRun := a.kind == api.ReviewRun || changed.Held != nil
		if limit := a.def.Timeout; endsWithRun && limit > 0 && changed.State == approval.Pending && a.began.Add(limit).Before(changed.Expires) {
			changed.Expires = a.began.Add(limit)
		}
		row.Request.Request, row.Machine = *changed, a.d.machine
		return saveRequest(tx, t, row)
	})
	return found, err
}

// current returns a stored request as it stands now.
func current(s *store.Request) *approval.Request {
	r := &s.Request.Request
	r.SetByAdmin(s.Admin)
	r.Age(now())
	return r
}

func saveRequest(tx *store.Tx, t *store.Task, s *store.Request) error {
	return cmp.Or(tx.SaveRequest(s), tx.AddEvent(t, api.Event{Type: api.RequestEvent, Request: &s.Request}))
}

func (a approvalStore) Get(id string) (found *approval.Request, err error) {
	err = a.d.persist(a.ctx, func(tx *store.Tx) error {
		s, err := tx.Request(id)
		if err == nil {
			found = current(s)
		}
		return missing(err, "request", id, "remit approvals")
	})
	return found, err
}

// Await keeps the task in waiting_approval until req is answered or has expired.
func (a approvalStore) Await(ctx context.Context, req *approval.Request, approver approval.Approver, _ time.Time) error {
	if err := a.noteWaiting(1); err != nil {
		return cmp.Or(err, a.noteWaiting(-1))
	}
	if approver != nil {
		asking, cancel := context.WithCancel(ctx)
		done := make(chan struct{})
		defer func() { cancel(); <-done }()
		go func() {
			defer close(done)
			answer, err := approver.Ask(asking, req)
			if err == nil {
				_, err = a.d.answer(asking, req.ID, answer)
			}
			if err != nil && asking.Err() == nil {
				a.log.Warn("the approver command gave no answer", "request", req.ID, "error", err.Error())
			}
		}()
	}
	var state approval.State
	err := a.d.db.Watch(ctx, func() bool {
		s, err := a.d.db.Read(ctx).Request(req.ID)
		if err == nil {
			state = current(s).State
		}
		return err == nil && state != approval.Pending
	})
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		a.waitCutShort.Store(true)
	}
	if err = cmp.Or(a.noteWaiting(-1), err); err == nil && (state == approval.Expired || state == approval.Revoked) {
		return approval.ErrUnanswered
	}
	return err
}

// noteWaiting counts the run's actions that wait, and sets the task's state by that.
func (a approvalStore) noteWaiting(more int) error {
	a.waitingMu.Lock()
	defer a.waitingMu.Unlock()
	if a.waiting == 0 && a.d.config.Workers > 0 {
		a.releaseWorker = a.d.addExtraWorker()
	}
	a.waiting += more
	if a.waiting == 0 && a.releaseWorker != nil {
		a.releaseWorker()
	}
	to, reason := api.Running, ""
	if a.waiting > 0 {
		to, reason = api.WaitingApproval, "a request waits for an answer"
	} else if a.kind == api.ReviewRun {
		to = api.InReview
	}
	return a.write(a.ctx, func(tx *store.Tx, t *store.Task, lease *store.Lease) error {
		if lease.Stopped || t.State == to {
			return nil
		}
		return move(tx, t, to, reason)
	})
}

// endRequests withdraws the requests for which nothing waits any more. Once
// the task has ended, so have the answers that were only for it.
func endRequests(tx *store.Tx, t *store.Task) error {
	live, err := tx.LiveRequests(t.ID)
	if err != nil {
		return err
	}
	for _, s := range live {
		switch state := current(s).State; {
		case state == approval.Pending:
			s.State, s.Revoked = approval.Revoked, now()
		case state == approval.Expired:
		case t.State.Ended() && s.Scope != approval.Workspace:
			s.State, s.Expires = approval.Expired, now()
		default:
			continue
		}
		if err := saveRequest(tx, t, s); err != nil {
			return err
		}
	}
	return nil
}
