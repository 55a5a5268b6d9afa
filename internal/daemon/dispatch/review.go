package dispatch

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/agent/definition"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/store"
)

// maxReviews bounds how often one piece of work goes to a review that is then interrupted.
const maxReviews = 3

// loadReviewer returns the agent that reviews author's work, made read-only.
func loadReviewer(v store.View, author definition.Agent) (definition.Agent, error) {
	if author.Reviewer == "" {
		return author, invalid("%s has no reviewer any more", author.Name)
	}
	def, err := loadAgent(v, author.Reviewer)
	if api.StatusOf(err) != 0 {
		return def, invalid("the reviewer of %s: %v", author.Name, err)
	}
	def.PermissionMode = definition.ModePlan
	if def.OutputSchema == nil {
		def.OutputSchema = json.RawMessage(verdictSchema)
	}
	return def, err
}

// review shows the work to the reviewer, in a session that shares no grant and no conversation with the author's.
func (r *run) review() (res result) {
	if err := r.checkOut(true); err != nil {
		return result{err: err}
	}
	g, err := r.openGate(cmp.Or(r.def.Policy, r.author.Policy), "review-"+r.task.ID)
	if err != nil {
		return result{err: err}
	}
	prompt, files := r.reviewPrompt()
	opts := r.options(g, prompt)
	opts.Files = files
	res.report, res.err = agent.Run(r.ctx, opts)
	if res.err != nil {
		return res
	}
	res.err = r.d.retry(r.held, func() (err error) {
		res.others, err = r.d.changedSince(r.d.db.Read(r.held), r.task)
		return err
	})
	return res
}

func (r *run) concludeReview(tx *store.Tx, t *store.Task, res result) error {
	noVerdict := func(why string) error {
		return move(tx, t, api.NeedsHuman, clip("the reviewer gave no verdict: "+why, maxReason))
	}
	switch {
	case res.err != nil:
		return noVerdict(res.err.Error())
	case res.report.Outcome == agent.BudgetExhausted && r.dailyBudgetSpent.Load() && t.Reviews < maxReviews:
		return r.waitForBudget(tx, t, api.InReview, res.report.Error)
	case res.report.Outcome == agent.BudgetExhausted:
		return endForBudget(tx, t, api.NeedsHuman, "the reviewer gave no verdict: "+res.report.Error)
	case !res.report.OK():
		return noVerdict(cmp.Or(res.report.Error, res.report.Verification.Reason))
	}
	verdict, err := parseVerdict(res.report.Output)
	if err != nil {
		return noVerdict(err.Error())
	}
	review := &api.Review{Verdict: verdict, Work: r.past.work.Digest, Attempt: t.Attempts, By: "agent " + r.def.Name, Created: now()}
	if err := addReview(tx, t, review); err != nil {
		return err
	}
	if len(res.others) > 0 {
		return move(tx, t, api.NeedsHuman, clip("the verdict is not on the files as they are: "+tellOthers(res.others), maxReason))
	}
	return applyVerdict(tx, t, r.past.work, review, "")
}

func addReview(tx *store.Tx, t *store.Task, review *api.Review) error {
	var findings []api.Finding
	if err := tx.LoadJSON(t.ID, findingsFile, &findings); err != nil {
		return err
	}
	findings = mergeFindings(findings, &review.Verdict)
	return cmp.Or(tx.AttachJSON(t.ID, findingsFile, findings), tx.AddEvent(t, api.Event{Type: api.ReviewEvent, Review: review}))
}

// verdictOn returns the latest review of exactly this work, or nil.
func verdictOn(reviews []api.Review, work *api.Work) *api.Review {
	for _, review := range slices.Backward(reviews) {
		if work != nil && review.Work == work.Digest {
			return &review
		}
	}
	return nil
}

// applyVerdict moves a task as a review of its work says. Only a person can overrule remit's own verification.
func applyVerdict(tx *store.Tx, t *store.Task, work *api.Work, review *api.Review, note string) error {
	status := work.Verification.Status
	switch {
	case review.Decision == api.Reject:
		return tryAgain(tx, t, api.NeedsHuman, note+"rejected by "+review.By, "")
	case !review.Human && work.Partial:
		return move(tx, t, api.NeedsHuman, fmt.Sprintf("%sapproved by %s, but %s", note, review.By, lacksLostRun))
	case !review.Human && (status == agent.CheckFailed || status == agent.CheckBlocked):
		return move(tx, t, api.NeedsHuman, fmt.Sprintf("%sapproved by %s, but the verification is %s", note, review.By, status))
	}
	return move(tx, t, api.Done, note+"approved by "+review.By)
}

// Judge records a person's verdict on a task's current work, and acts on it. A rejection buys another attempt.
func (d *Dispatcher) Judge(ctx context.Context, c Caller, id string, n api.NewVerdict, key string) (task api.Task, err error) {
	asked := n
	if err := cmp.Or(c.need(api.Operator), checkVerdict(n.Verdict)); err != nil {
		return task, err
	}
	if n.Work == "" {
		// The verdict is on the work as it could be read until now.
		var shown api.Work
		if err := d.db.Read(ctx).LoadJSON(id, workFile, &shown); err != nil {
			return task, err
		}
		n.Work = shown.Digest
	}
	seen, err := c.task(d.db.Read(ctx), id, api.Operator)
	var others []api.OtherChange
	if err == nil && n.Decision == api.Approve && takesVerdict(seen.State) {
		others, err = d.checkBeforeApproval(ctx, seen, n.KnowsOthers)
	}
	if err != nil {
		return task, err
	}
	defer d.nudgeRuns()
	err = d.db.Write(ctx, func(tx *store.Tx) error {
		t, err := c.task(tx.View, id, api.Operator)
		if err != nil {
			return err
		}
		err = changeOnce(tx, c, "verdict "+t.ID, key, asked, func() error { return judge(tx, c, t, n, others) })
		task = t.Task
		return err
	})
	return task, err
}

func takesVerdict(state api.State) bool { return state == api.NeedsHuman || state == api.InReview }

// judge notes with an approval what others have changed since the work was verified.
func judge(tx *store.Tx, c Caller, t *store.Task, n api.NewVerdict, others []api.OtherChange) error {
	var work *api.Work
	switch err := tx.LoadJSON(t.ID, workFile, &work); {
	case err != nil:
		return err
	case t.Parked == parkedForPutBack:
		return checkPutBack(t)
	case !takesVerdict(t.State):
		return conflict("the task %s is %s (%s), so your verdict changed nothing: only one that is needs_human or in_review takes it",
			t.ID, t.State, cmp.Or(t.Reason, fmt.Sprintf("attempt %d", t.Attempts)))
	case work == nil:
		return conflict("the task %s has no work to judge: retry it, or cancel it", t.ID)
	case n.Decision == api.Approve && !t.Unmeasured.IsZero():
		return conflict("the last attempt of the task %s left changes that are not in its diff: retry it, or cancel it", t.ID)
	case work.Digest != n.Work:
		return conflict("the work of the task %s has changed: read its diff again, then give your verdict", t.ID)
	}
	review := &api.Review{Verdict: n.Verdict, Work: work.Digest, Attempt: work.Attempt, By: c.Name, Human: true, Created: now()}
	if n.Decision == api.Reject {
		t.MaxAttempts = max(t.MaxAttempts, t.Attempts+1)
	}
	if err := addReview(tx, t, review); err != nil {
		return err
	}
	if err := tx.StopLease(t.ID); err != nil {
		return err
	}
	if len(others) == 0 {
		return applyVerdict(tx, t, work, review, "")
	}
	work.Others = append(slices.DeleteFunc(work.Others, isSince), others...)
	if err := tx.AttachJSON(t.ID, workFile, work); err != nil {
		return err
	}
	return applyVerdict(tx, t, work, review, fmt.Sprintf("since its verification, %s; ", tellOthers(others)))
}

// checkUnchanged keeps an earlier approval from counting for files that others have changed since.
func (d *Dispatcher) checkUnchanged(ctx context.Context, c Caller, id string) error {
	v := d.db.Read(ctx)
	t, err := c.task(v, id, api.Operator)
	if err != nil || t.State == api.Done || !t.State.AtRest() {
		return err
	}
	others, err := d.changedSince(v, t)
	if err == nil && len(others) > 0 {
		return withCommand("remit task approve", forbidden("the task %s has no approval of its files as they are, since %s: give your own", t.ID, tellOthers(others)))
	}
	return err
}

// finishByHand is the gate that a request to set done meets.
func finishByHand(tx *store.Tx, c Caller, t *store.Task) error {
	var work *api.Work
	reviews, err := reviewsOf(tx.View, t.ID)
	if err = cmp.Or(err, tx.LoadJSON(t.ID, workFile, &work)); err != nil {
		return err
	}
	lease, err := tx.Lease(t.ID)
	if err != nil {
		return err
	}
	review := verdictOn(reviews, work)
	if review == nil || review.Decision != api.Approve || lease != nil || !t.State.AtRest() || !t.Unmeasured.IsZero() {
		return withCommand("remit task approve", forbidden("the task %s has no approval of its current diff, result and outputs: wait for its review, or give your own", t.ID))
	}
	return move(tx, t, api.Done, fmt.Sprintf("approved by %s, and set done by %s", review.By, c.Name))
}
