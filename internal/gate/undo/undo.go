package undo

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/state"
	"github.com/remit/remit/internal/sandbox/journal"
)

// Options adjusts [Run.Undo] and [Run.Redo].
type Options struct {
	// DryRun checks every path and changes none.
	DryRun bool
	// SkipChanged goes on where some paths cannot be put back. Without it, one such path means that nothing is changed.
	SkipChanged bool
}

// A Result is what an undo or a redo made of one path.
type Result struct {
	// Path is relative to the workspace.
	Path string `json:"path"`
	// Change is what the run did.
	Change record.ChangeKind `json:"change"`
	Status Status            `json:"status"`
	Reason string            `json:"reason,omitempty"`
}

// Complete reports whether no path was left.
func Complete(results []Result) bool { return FirstLeft(results) == nil }

// InForce reports whether rec's run changed something, and is not undone.
func InForce(stateDir string, rec *record.Record) bool {
	return len(rec.Changes) > 0 && !isUndone(stateDir, rec)
}

// Undo puts back what the run changed, and returns a result for each path,
// folders too. It can be killed at any point and called again.
func (r *Run) Undo(opts Options) ([]Result, error) { return r.change(opts, false) }

// Redo takes an undo back, in the same way.
func (r *Run) Redo(opts Options) ([]Result, error) {
	if r.waiting != nil {
		return nil, fmt.Errorf("without its held changes, run %s would leave git half-way: bring it back whole with `remit approve %s`", r.waiting.ID, r.waiting.Approval.Request)
	}
	return r.change(opts, true)
}

func (r *Run) change(opts Options, forward bool) ([]Result, error) {
	switch {
	case len(r.deltas) == 0:
		return []Result{}, nil
	case opts.DryRun:
		return r.plan(r.deltas, forward, r.present.Whole).results(), nil
	}
	// One at a time, as two runs can share paths.
	lock, err := os.OpenFile(Folder(r.stateDir, "")+".lock", os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, fmt.Errorf("cannot begin: %w", err)
	}
	defer lock.Close()
	if err := state.Lock(lock); err != nil {
		return nil, fmt.Errorf("cannot begin: %w", err)
	}
	folders, err := openFolders(filepath.Join(Folder(r.stateDir, r.records[0].ID), modesFile), r.deltas)
	if err != nil {
		return nil, fmt.Errorf("cannot begin: %w", err)
	}
	p := r.plan(r.deltas, forward, folders.state)
	if opts.SkipChanged || !p.leavesAny() {
		err = p.carryOut(folders, opts, forward)
	}
	return p.results(), errors.Join(err, folders.close())
}

// carryOut applies the plan, and if a step fails, takes back those before it.
func (p *plan) carryOut(folders *folders, opts Options, forward bool) error {
	var begun []journal.Delta
	for _, s := range p.steps {
		if s.status == Pending {
			begun = append(begun, s.Delta)
		}
	}
	err := p.apply(folders, opts.SkipChanged)
	if opts.SkipChanged || err == nil && !p.leavesAny() {
		return errors.Join(err, p.mark(forward))
	}
	back := p.plan(begun, !forward, folders.state)
	err = errors.Join(err, back.apply(folders, true))
	for _, s := range back.steps {
		if first := p.byPath[s.Path]; first.status == Restored && s.status == Restored {
			first.status = Pending
		}
	}
	return err
}

// mark notes whether the runs are undone. What an undo has taken away is kept for as long as a run's changes are.
func (p *plan) mark(forward bool) error {
	var ids []string
	for _, rec := range p.records {
		ids = append(ids, rec.ID)
	}
	changed := slices.ContainsFunc(p.steps, func(s *step) bool { return s.status == Restored })
	var errs []error
	for _, id := range ids {
		folder := Folder(p.stateDir, id)
		switch marker := filepath.Join(folder, undoneFile); {
		case forward:
			errs = append(errs, os.RemoveAll(marker))
		case changed || !exists(marker):
			errs = append(errs, state.WriteFile(marker, []byte(strings.Join(ids, "\n"))))
		}
		if changed {
			errs = append(errs, writeSize(folder, storedSize(p.deltas, !forward)/int64(len(ids))))
		}
	}
	return errors.Join(errs...)
}

func (p *plan) results() []Result {
	results := make([]Result, len(p.steps))
	for i, s := range p.steps {
		results[i] = Result{journal.Relative(p.workspace, s.Path), s.Kind(), s.status, s.reason}
	}
	return results
}
