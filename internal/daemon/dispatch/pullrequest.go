package dispatch

// A project's pull request is brought in line with the database, again and again, until it is
// merged or closed. Each try begins by asking the forge what is there, so any can be killed.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/forge"
	"github.com/remit/remit/internal/daemon/store"
)

const (
	// syncInterval is how often a pull request is read if no event tells of it, and the longest wait after a failure.
	syncInterval = 15 * time.Minute
	maxSyncs     = 4
)

// propose has the work of a project that is now done go to its pull request, if its agent opens them.
func propose(tx *store.Tx, t *store.Task) error {
	def, err := loadAgent(tx.View, t.Agent)
	if isOutage(err) {
		return err
	}
	p, err := tx.Project(t.Project)
	if err != nil || !def.PullRequest {
		return err
	}
	if changed, err := changesFiles(tx.View, t); err != nil || !changed && p.PullRequest == nil {
		return err
	}
	p.PullRequest = cmp.Or(p.PullRequest, &api.PullRequest{State: api.PullRequestPending})
	p.PullRequest.Waiting, p.Sync.At, p.Sync.Failures = p.Head, now(), 0
	return tx.SaveProject(p)
}

// changesFiles is false for work that has commits and no diff, too.
func changesFiles(v store.View, t *store.Task) (bool, error) {
	var work api.Work
	err := v.LoadJSON(t.ID, workFile, &work)
	return work.FilesChanged > 0, err
}

// startSyncs claims the projects whose pull requests are due, and sees to each in the background.
func (d *Dispatcher) startSyncs(ctx context.Context) error {
	due, err := d.db.Read(ctx).DueProjects(now(), cap(d.syncs)-len(d.syncs))
	for i := 0; i < len(due) && err == nil; i++ {
		var p *store.Project
		err = d.db.Write(ctx, func(tx *store.Tx) (err error) {
			if p, err = tx.Project(due[i]); err != nil || !p.IsDue(now()) {
				p = nil // Another daemon was first.
				return err
			}
			p.Sync.HeldUntil = now().Add(d.config.Lease)
			return tx.SaveProject(p)
		})
		if err == nil && p != nil {
			d.syncs <- struct{}{}
			d.background.Go(func() {
				defer func() { <-d.syncs }()
				d.sync(p)
			})
		}
	}
	return err
}

// sync makes one try, and saves how it went.
func (d *Dispatcher) sync(claimed *store.Project) {
	ctx, release := context.WithCancel(d.alive)
	held := make(chan struct{})
	go func() {
		defer close(held)
		d.keepClaim(ctx, claimed.ID)
	}()
	found, updated, failure := d.updatePullRequest(ctx, claimed)
	release()
	<-held
	if d.alive.Err() != nil {
		return // Its claim runs out, as after a kill.
	}
	if failure != nil {
		d.log.Warn("cannot bring a pull request up to date", "project", claimed.ID, "error", failure.Error())
	}
	err := d.persist(d.alive, func(tx *store.Tx) error { return saveSync(tx, claimed, found, updated, failure) })
	if err != nil {
		d.log.Warn("cannot save the state of a pull request", "project", claimed.ID, "error", err.Error())
	}
}

// keepClaim keeps other daemons from a pull request until ctx ends.
func (d *Dispatcher) keepClaim(ctx context.Context, id string) {
	for pause(ctx, d.config.Lease/beatsPerLease); ctx.Err() == nil; pause(ctx, d.config.Lease/beatsPerLease) {
		// If the claim lapses, the forge still refuses a second pull request for the branch.
		_ = d.db.Write(ctx, func(tx *store.Tx) error {
			p, err := tx.Project(id)
			if err != nil {
				return err
			}
			p.Sync.HeldUntil = now().Add(d.config.Lease)
			return tx.SaveProject(p)
		})
	}
}

// updatePullRequest returns the project's pull request, if there is one, and whether the waiting work went into it.
func (d *Dispatcher) updatePullRequest(ctx context.Context, p *store.Project) (found *forge.PullRequest, updated bool, err error) {
	v := d.db.Read(ctx)
	repo, err := connected(v, p.Repo)
	if err != nil || repo == nil {
		return nil, false, cmp.Or(err, notConnected(p.Repo, "a pull request needs the forge's token"))
	}
	client, err := d.forges.Open(repo.NewRepo)
	if err != nil {
		return nil, false, err
	}
	if p.PullRequest.Number != 0 {
		found, err = client.Get(ctx, p.PullRequest.Number)
	} else {
		const clockError = 24 * time.Hour
		found, err = client.Find(ctx, p.OwnBranch, p.Created.Add(-clockError))
	}
	if err != nil || p.PullRequest.Waiting != p.Head {
		return found, false, err
	}
	if found != nil && found.State != api.PullRequestOpen {
		return found, false, fmt.Errorf("the pull request is %s, so the latest work is not in it: reopen it, or export the work to another branch", found.State)
	}
	report, err := d.reportOn(v, p)
	if err != nil {
		return found, false, err
	}
	// The bundle is stored apart from p, and is still that of its head if p is unchanged after the reading.
	commits, err := commitsOf(v, p)
	latest, readErr := v.Project(p.ID)
	if err = cmp.Or(err, readErr); err != nil || latest.Head != p.Head {
		return found, false, err
	}
	made, err := d.push(ctx, p, commits, api.Export{Branch: p.OwnBranch, By: "remitd"})
	if err != nil {
		return found, false, err
	}
	report.Commit = made.Commit
	if found != nil {
		err = client.SetBody(ctx, found.Number, report.Markdown())
	} else {
		found, err = client.Create(ctx, forge.Proposal{Branch: p.OwnBranch, Base: p.Branch, Title: report.Task.Title, Body: report.Markdown()})
	}
	return found, err == nil, err
}

func (d *Dispatcher) reportOn(v store.View, p *store.Project) (report forge.Report, err error) {
	t, err := v.Task(p.Task)
	if err != nil {
		return report, err
	}
	report = forge.Report{Task: t.Task, Issue: p.Issue, PageURL: d.taskURL(t.ID)}
	var diff api.Diff
	reviews, reviewsErr := reviewsOf(v, t.ID)
	records, recordsErr := recordsOf(v, t.ID)
	err = cmp.Or(reviewsErr, recordsErr, v.LoadJSON(t.ID, workFile, &report.Work), v.LoadJSON(t.ID, diffFile, &diff))
	report.Files, report.Blocked = diff.Files, listBlocked(records, report.Work.Gaps)
	if review := verdictOn(reviews, &report.Work); review != nil && review.Decision == api.Approve {
		report.Approval = review
	}
	return report, err
}

// listBlocked adds to the last attempt's gaps what was stopped in any run, in the same words.
func listBlocked(records []*record.Record, gaps []string) []string {
	for _, rec := range records {
		for _, b := range rec.Blocked {
			gaps = append(gaps, fmt.Sprintf("%.80q: blocked %s %s (%s)", rec.Action.String(), b.Kind, b.Target, b.Restriction))
		}
		if rec.Outcome == record.Denied || rec.Outcome == record.Refused {
			gaps = append(gaps, fmt.Sprintf("%.80q: %s", rec.Action.String(), record.Headline(rec)))
		}
	}
	slices.Sort(gaps)
	return slices.Compact(gaps)
}

// saveSync notes what a try came to, tells of it, and sets the time of the next.
func saveSync(tx *store.Tx, claimed *store.Project, found *forge.PullRequest, updated bool, failure error) error {
	p, err := tx.Project(claimed.ID)
	if err != nil || p.Removed || p.PullRequest == nil {
		return err
	}
	before, pr := *p.PullRequest, p.PullRequest
	calledAgain := !p.Sync.At.Equal(claimed.Sync.At)
	if found != nil {
		pr.Number, pr.URL, pr.State = found.Number, found.URL, found.State
		if err := claimThread(tx, p, found.Number); err != nil {
			return err
		}
	}
	if pr.State == api.PullRequestMerged && pr.Waiting == "" { // It takes no follow-up, and the source has its base.
		if err := tx.Detach(p.Task, seedFile); err != nil {
			return err
		}
	}
	// Work that has changed since its approval waits for the next one.
	if updated && !calledAgain || pr.Waiting != p.Head {
		pr.Waiting = ""
	}
	next := scheduleSync(p, failure)
	p.Sync.HeldUntil = time.Time{}
	if !calledAgain {
		p.Sync.At = next
	}
	if failure == nil && pr.Number == 0 && pr.Waiting == "" {
		p.PullRequest, p.Sync = nil, store.Sync{}
	}
	before.RetryAt = pr.RetryAt // That alone is no news.
	if *pr == before && !updated && p.PullRequest != nil {
		return tx.SaveProject(p)
	}
	t, err := tx.Task(p.Task)
	if err != nil {
		return err
	}
	var notice api.NoticeType
	switch {
	case updated && !p.Announced:
		notice, p.Announced = api.NoticeOpened, true
	case updated:
		notice = api.NoticeUpdated
	case pr.Waiting != "" && p.Sync.Failures == 1 && forge.RetryAt(failure).IsZero():
		notice = api.NoticeNotOpened
	}
	return cmp.Or(publishProject(tx, p, t), notify(tx, t, notice))
}

// scheduleSync notes a try's failure, if any, and returns the time of the next, or zero for none.
func scheduleSync(p *store.Project, failure error) time.Time {
	pr := p.PullRequest
	if failure == nil {
		pr.Error, pr.RetryAt, p.Sync.Failures = "", time.Time{}, 0
		if pr.Unsettled() {
			return now().Add(syncInterval)
		}
		return time.Time{}
	}
	pr.Error, pr.RetryAt = clip(failure.Error(), maxReason), now().Add(min(time.Second<<min(p.Sync.Failures, 10), syncInterval))
	if limit := forge.RetryAt(failure); limit.IsZero() {
		p.Sync.Failures++
	} else if limit.After(pr.RetryAt) {
		pr.RetryAt = limit.UTC()
	}
	if pr.Number == 0 {
		pr.State = api.PullRequestFailed
	}
	if pr.State == api.PullRequestMerged { // No try can mend that.
		pr.RetryAt = time.Time{}
	}
	return pr.RetryAt
}

// Issues and pull requests are both threads: a repository numbers them together.
func threadsOf(repo string) string { return "threads of " + digest([]byte(forge.Key(repo))) }

// claimThread sends the commands in an issue or a pull request to p.
func claimThread(tx *store.Tx, p *store.Project, number int) error {
	return tx.AddReceipt(threadsOf(p.Repo), fmt.Sprint(number), store.Receipt{ID: p.ID})
}

// projectOfThread returns the project of an issue or a pull request, or nil.
func projectOfThread(v store.View, repo string, number int) (p *store.Project, err error) {
	receipt, err := v.Receipt(threadsOf(repo), fmt.Sprint(number))
	if err == nil {
		p, err = v.Project(receipt.ID)
	}
	if errors.Is(err, store.ErrNotFound) || err == nil && p.Removed {
		return nil, nil
	}
	return p, err
}
