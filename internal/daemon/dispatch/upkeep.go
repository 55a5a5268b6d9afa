package dispatch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/base/safefile"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/store"
	"github.com/remit/remit/internal/gate"
)

// Prune removes the trees of tasks that had all ended by a time.
func (d *Dispatcher) Prune(ctx context.Context, c Caller, p api.Prune) (pruned api.Pruned, err error) {
	const batch = 100
	if err := c.need(api.Administrator); err != nil {
		return pruned, err
	}
	for after := ""; ; {
		roots, err := d.db.Read(ctx).Roots(p.Before, after, batch)
		for i := 0; i < len(roots) && err == nil; i++ {
			after = roots[i]
			err = d.pruneTree(ctx, roots[i], p, &pruned)
		}
		if err != nil || len(roots) < batch {
			return pruned, err
		}
	}
}

func (d *Dispatcher) pruneTree(ctx context.Context, root string, p api.Prune, pruned *api.Pruned) error {
	isOld := func(t *store.Task) bool { return t.State.Ended() && t.Updated.Before(p.Before) }
	var tree []*store.Task
	var keep bool
	err := d.db.Write(ctx, func(tx *store.Tx) (err error) {
		tree, err = tx.Tree(root)
		for i := 0; i < len(tree) && err == nil && !keep; i++ {
			keep, err = isNeeded(tx.View, tree[i])
			keep = keep || !isOld(tree[i])
		}
		if err != nil || keep || p.DryRun {
			return err
		}
		return deleteTree(tx, root, tree)
	})
	if err != nil || keep {
		pruned.Kept += len(slices.DeleteFunc(tree, func(t *store.Task) bool { return !isOld(t) }))
		return err
	}
	pruned.Removed += len(tree)
	for _, t := range tree {
		if p.DryRun {
			break
		}
		if err := safefile.RemoveAll(filepath.Join(d.dirs.TaskFolders(), t.ID)); err != nil {
			d.log.Warn("cannot remove a task's folder", "task", t.ID, "error", err.Error())
		}
	}
	return nil
}

// isNeeded reports whether a task still has a run or its folder, a grant in force, work that no export holds, or an open pull request.
func isNeeded(v store.View, t *store.Task) (bool, error) {
	if lease, err := v.Lease(t.ID); err != nil || lease != nil || t.Parked != "" {
		return true, err
	}
	requests, err := v.LiveRequests(t.ID)
	if err != nil || slices.ContainsFunc(requests, func(s *store.Request) bool { return current(s).Live() && s.Scope != "" }) {
		return true, err
	}
	if t.Project == "" {
		return false, nil
	}
	p, err := v.Project(t.Project)
	return err != nil || !p.Removed && (describe(p, t).Unexported || p.PullRequest.Unsettled()), err
}

// deleteTree leaves each project's row, which tells every machine to remove its clone.
func deleteTree(tx *store.Tx, root string, tree []*store.Task) error {
	for _, t := range tree {
		if t.Project != "" {
			if err := tx.SaveProject(&store.Project{Project: api.Project{ID: t.Project, Task: t.ID}, Removed: true}); err != nil {
				return err
			}
		}
	}
	return tx.DeleteTree(root)
}

// tidy frees the caches that are of no more use, and applies the retention, if there is one.
func (d *Dispatcher) tidy(ctx context.Context) error {
	_, err := gate.SweepCaches(d.dirs, false)
	if d.config.Retention == 0 {
		return err
	}
	before := now().Add(-d.config.Retention)
	_, tasksErr := d.Prune(ctx, Caller{Role: api.Administrator}, api.Prune{Before: before})
	_, recordsErr := gate.PruneRecords(d.dirs, before, false)
	_, sessionsErr := agent.Prune(d.dirs, before, false)
	return errors.Join(err, tasksErr, recordsErr, sessionsErr)
}

// Backup returns a copy of the database as a SQLite file, which has no name any more. The caller closes it.
func (d *Dispatcher) Backup(ctx context.Context, c Caller) (*os.File, error) {
	if err := c.need(api.Administrator); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(d.dirs.Cache, "backup-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "remitd.db")
	if err := d.db.Backup(ctx, path); err != nil {
		return nil, fmt.Errorf("cannot make a backup in %s: %w", dir, err)
	}
	return os.Open(path)
}

// tidyInterval is how often a daemon tidies up.
const tidyInterval = time.Hour
