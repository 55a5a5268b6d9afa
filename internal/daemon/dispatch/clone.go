package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/remit/remit/internal/base/repourl"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/project"
	"github.com/remit/remit/internal/daemon/store"
	"github.com/remit/remit/internal/gate"
	"github.com/remit/remit/internal/policy"
)

// cloneSweep is how soon a machine removes the clone of a project that was removed elsewhere.
const cloneSweep = 5 * time.Second

func sourceOf(p *store.Project) project.Source { return project.Source{Repo: p.Repo, Branch: p.Branch} }

func commitsOf(v store.View, p *store.Project) (project.Commits, error) {
	bundle, err := v.AttachmentOrNil(p.Task, bundleFile)
	commits := project.Commits{Base: p.Base, Head: p.Head, Bundle: bundle, Pushed: p.Pushed, LFS: p.LFS}
	if p.FirstBase != "" {
		commits.Base, commits.NewBase = p.FirstBase, p.Base
	}
	for _, w := range p.SideWork {
		commits.Side = append(commits.Side, project.SideWork{Branch: w.Branch, Commit: w.Commit, Subject: w.Subject})
	}
	if err == nil && len(p.SideWork) > 0 {
		commits.SideBundle, err = v.AttachmentOrNil(p.Task, sideFile)
	}
	return commits, err
}

func seedOf(v store.View, p *store.Project) func() ([]byte, error) {
	return func() ([]byte, error) { return v.AttachmentOrNil(p.Task, seedFile) }
}

// clones returns the manager under the author's policy, which says what a snapshot cannot see.
func (r *run) clones() project.Manager {
	clones, _ := r.d.clonesFor(r.past.repo) // A run without the token has ended in checkOut.
	clones.PolicyFile, clones.Origin = r.author.Policy, r.d.trustedSource(r.past.project)
	clones.Author = r.author.CommitAuthor
	return clones
}

// trustedSource returns the folder of a project's source if the user trusts the policy there, and else "".
func (d *Dispatcher) trustedSource(p *store.Project) string {
	if !repourl.IsLocal(p.Repo) {
		return ""
	}
	g, err := gate.Open(gate.Options{Workspace: strings.TrimPrefix(p.Repo, "file://"), Environ: d.config.Environ})
	if err != nil || !slices.ContainsFunc(g.Policy.Layers, func(l *policy.Layer) bool { return l.Name == policy.WorkspaceLayer && l.Trusted }) {
		return "" // The clone's own file then applies, and can only narrow.
	}
	return g.Workspace
}

// checkOut brings this machine's clone to the commits in the database. A task without a project has none.
func (r *run) checkOut(exact bool) error {
	p := r.past.project
	if p == nil {
		return nil
	}
	_, err := r.d.clonesFor(r.past.repo)
	if err == nil && p.Base == "" {
		err = r.pinBase()
	}
	if err == nil && p.UpdateBase && r.kind == api.AttemptRun {
		err = r.updateBase()
	}
	if err != nil {
		return err
	}
	return r.checkOutCommits(exact)
}

func (r *run) checkOutCommits(exact bool) error {
	p := r.past.project
	return r.clones().Checkout(r.ctx, p.ID, sourceOf(p), r.past.commits, seedOf(r.d.db.Read(r.ctx), p),
		project.CheckoutOptions{Lease: r.timeLeft, Exact: exact})
}

func (r *run) pinBase() error {
	base, seed, err := r.clones().Fetch(r.ctx, r.task.Project, sourceOf(r.past.project))
	if err != nil {
		return err
	}
	r.past.commits = project.Commits{Base: base, Head: base}
	return r.write(r.ctx, func(tx *store.Tx, t *store.Task, _ *store.Lease) error {
		p, err := liveProject(tx.View, t.Project)
		if err != nil {
			return err
		}
		p.Base, p.Head = base, base
		return cmp.Or(tx.SaveProject(p), tx.Attach(t.ID, seedFile, seed))
	})
}

// updateBase takes in the source's changes, and saves the merge before the agent sees it.
func (r *run) updateBase() (err error) {
	p, commits := r.past.project, r.past.commits
	if !r.task.Unmeasured.Equal(r.began) { // The clone may hold an interrupted attempt's edits.
		if err := r.checkOutCommits(false); err != nil {
			return err
		}
		if commits, err = r.clones().Snapshot(r.ctx, p.ID, commits, r.input.Title, r.timeLeft); err != nil {
			return err
		}
	}
	updated, conflicts, err := r.clones().Update(r.ctx, p.ID, sourceOf(p), commits, seedOf(r.d.db.Read(r.ctx), p), p.Exports[p.OwnBranch])
	if err != nil {
		return err
	}
	r.past.commits, r.merged, p.Conflicts = updated, updated.Head != commits.Head, conflicts
	return r.write(r.ctx, func(tx *store.Tx, t *store.Task, _ *store.Lease) error {
		p, err := liveProject(tx.View, t.Project)
		if err != nil {
			return err
		}
		p.UpdateBase, p.Conflicts = false, conflicts
		if updated.Pushed != p.Pushed {
			p.Exports[p.OwnBranch] = updated.Pushed // The next export may move the branch on from there.
		}
		return saveCommits(tx, p, updated)
	})
}

// A snapshot is a project's work after an attempt.
type snapshot struct {
	project.Commits
	patch []byte
}

// commitWork commits what is in the clone. It does so once for a run, so that what is verified is what is kept.
func (r *run) commitWork() (project.Commits, error) {
	if r.committed == nil {
		commits, err := r.clones().Snapshot(r.held, r.task.Project, r.past.commits, cmp.Or(r.input.Subject, r.input.Title), r.timeLeft)
		if err != nil {
			return commits, err
		}
		r.committed = &commits
	}
	return *r.committed, nil
}

// checkOutToVerify returns a folder with the files that an export would have, and none that git ignores.
func (r *run) checkOutToVerify(ctx context.Context) (string, error) {
	commits, err := r.commitWork()
	if err != nil {
		return "", err
	}
	return r.clones().CheckoutFresh(ctx, r.task.Project, sourceOf(r.past.project), commits)
}

// snapshot measures a project's work, also that of an attempt that was stopped.
func (r *run) snapshot(m *measured) error {
	if err := r.clones().RemoveFresh(r.task.Project); err != nil {
		return err
	}
	commits, err := r.commitWork()
	if err != nil {
		return err
	}
	diff, err := r.clones().Diff(r.held, r.task.Project, commits)
	if err != nil {
		return err
	}
	// After a follow-up, the same files answer another question.
	files := fmt.Sprint(diff.Tree, " ", len(r.input.FollowUps))
	m.diff.Files, m.stopped = diff.Files, commits.Stopped
	m.snapshot = &snapshot{commits, diff.Patch}
	m.work.Gaps = append(m.work.Gaps, commits.Gaps...)
	r.conflicted = (commits.NewBase != "" || commits.Pushed != "") && diff.HasConflicts()
	for _, w := range commits.Side {
		m.work.Gaps = append(m.work.Gaps, fmt.Sprintf("not on the project's branch, and so not in its diff: %s (%.80q)", w.Branch, w.Subject))
	}
	return m.setDigest(files)
}

// save does nothing without a snapshot, or if the project has been removed.
func (s *snapshot) save(tx *store.Tx, t *store.Task) error {
	if s == nil {
		return nil
	}
	p, err := tx.Project(t.Project)
	if err != nil || p.Removed {
		return err
	}
	p.Conflicts = nil
	return cmp.Or(saveCommits(tx, p, s.Commits), tx.Attach(t.ID, patchFile, s.patch))
}

// saveCommits is the reverse of [commitsOf].
func saveCommits(tx *store.Tx, p *store.Project, c project.Commits) error {
	p.Head, p.Pushed, p.LFS, p.SideWork = c.Head, c.Pushed, c.LFS, nil
	if c.NewBase != "" {
		p.FirstBase, p.Base = c.Base, c.NewBase
	}
	for _, w := range c.Side {
		p.SideWork = append(p.SideWork, api.SideWork{Branch: w.Branch, Commit: w.Commit, Subject: w.Subject})
	}
	return errors.Join(tx.SaveProject(p), tx.Attach(p.Task, bundleFile, c.Bundle), tx.Attach(p.Task, sideFile, c.SideBundle))
}

func (d *Dispatcher) removeClones(ctx context.Context) error {
	ids, err := d.clones.List()
	for _, id := range ids {
		err = cmp.Or(err, d.removeClone(ctx, id))
	}
	return err
}

// removeClone removes a clone if it is not needed.
func (d *Dispatcher) removeClone(ctx context.Context, id string) error {
	needless := func() (bool, error) { return cloneIsNeedless(d.db.Read(ctx), id) }
	if is, err := needless(); err != nil || !is {
		return err
	}
	if err := d.db.Write(ctx, func(tx *store.Tx) error { return dropIdleSeed(tx, id) }); err != nil {
		return err
	}
	return d.clones.RemoveIf(id, needless) // A run may have begun meanwhile.
}

// dropIdleSeed keeps a daily check, which changes nothing, from leaving a copy of its repository for each day.
func dropIdleSeed(tx *store.Tx, id string) error {
	p, err := tx.Project(id)
	if err != nil || p.Removed || p.Head != p.Base || len(p.SideWork) > 0 {
		return err
	}
	t, err := tx.Task(p.Task)
	if err != nil || t.Schedule == "" {
		return err
	}
	return tx.Detach(t.ID, seedFile)
}

// cloneIsNeedless reports whether a project was removed, or is done and all exported, so that the
// database can make its clone again. A clone that this database does not know is another's.
func cloneIsNeedless(v store.View, id string) (bool, error) {
	p, err := v.Project(id)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	} else if err != nil || !p.Removed && p.Export == nil && p.Head != p.Base {
		return false, err
	}
	if lease, err := v.Lease(p.Task); err != nil || lease != nil || p.Removed {
		return err == nil && lease == nil, err
	}
	t, err := v.Task(p.Task)
	if err != nil || t.State != api.Done || describe(p, t).Unexported {
		return false, err
	}
	// One that changed nothing keeps its ignored files for a while, as a follow-up may want them.
	const idleLife = 7 * 24 * time.Hour
	return p.Export != nil || time.Since(t.Updated) > idleLife, nil
}
