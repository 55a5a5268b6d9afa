package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/remit/remit/internal/daemon/changeset"
	"github.com/remit/remit/internal/daemon/project"
	"github.com/remit/remit/internal/daemon/store"
)

// cloneSweep is how soon a machine removes the clone of a project that was removed elsewhere.
const cloneSweep = 5 * time.Second

func sourceOf(p *store.Project) project.Source { return project.Source{Repo: p.Repo, Branch: p.Branch} }

func commitsOf(v store.View, p *store.Project) (project.Commits, error) {
	bundle, err := v.AttachmentOrNil(p.Task, bundleFile)
	return project.Commits{Base: p.Base, Head: p.Head, Bundle: bundle}, err
}

func seedOf(v store.View, p *store.Project) func() ([]byte, error) {
	return func() ([]byte, error) { return v.AttachmentOrNil(p.Task, seedFile) }
}

// clones returns the manager under the author's policy, which says what a snapshot cannot see.
func (r *run) clones() project.Manager {
	clones := r.d.clones
	clones.PolicyFile = r.author.Policy
	return clones
}

// checkOut brings this machine's clone to the commits in the database. A task without a project has none.
func (r *run) checkOut(exact bool) error {
	p := r.past.project
	if p == nil {
		return nil
	}
	if p.Base == "" {
		if err := r.pinBase(); err != nil {
			return err
		}
	}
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

// A snapshot is a project's work after an attempt.
type snapshot struct {
	project.Commits
	patch []byte
}

// snapshot commits the work, also that of an attempt that was stopped.
func (r *run) snapshot(m *measured) error {
	commits, err := r.clones().Snapshot(r.held, r.task.Project, r.past.commits, r.input.Title, r.timeLeft)
	if err != nil {
		return err
	}
	diff, err := r.clones().Diff(r.held, r.task.Project, commits)
	if err != nil {
		return err
	}
	// After a follow-up, the same files answer another question.
	m.diff = changeset.Diff{Files: diff.Files, Omitted: diff.Omitted, Digest: fmt.Sprint(diff.Tree, " ", len(r.input.FollowUps))}
	m.snapshot = &snapshot{commits, diff.Patch}
	return m.setDigest()
}

// save does nothing without a snapshot, or if the project has been removed.
func (s *snapshot) save(tx *store.Tx, t *store.Task) error {
	if s == nil {
		return nil
	}
	p, err := tx.Project(t.Project)
	if err != nil || p.Removed || p.Head == s.Head {
		return err
	}
	p.Head = s.Head
	if err := tx.SaveProject(p); err != nil {
		return err
	}
	return cmp.Or(tx.Attach(t.ID, bundleFile, s.Bundle), tx.Attach(t.ID, patchFile, s.patch))
}

func (d *Dispatcher) removeClones(ctx context.Context) error {
	ids, err := d.clones.List()
	for _, id := range ids {
		err = cmp.Or(err, d.removeClone(ctx, id))
	}
	return err
}

// removeClone leaves a clone that a run still uses, and one that this database does not know.
func (d *Dispatcher) removeClone(ctx context.Context, id string) error {
	v := d.db.Read(ctx)
	p, err := v.Project(id)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil || !p.Removed {
		return err
	}
	if lease, err := v.Lease(p.Task); err != nil || lease != nil {
		return err
	}
	return d.clones.Remove(id)
}
