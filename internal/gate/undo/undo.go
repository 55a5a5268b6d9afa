package undo

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/state"
)

// Options adjusts [Run.Undo].
type Options struct {
	// DryRun checks every path and changes none.
	DryRun bool
	// SkipChanged puts back the rest where some paths have changed since the
	// run. Without it, one such path means that nothing is put back.
	SkipChanged bool
}

// A Result is what an undo made of one path.
type Result struct {
	// Path is relative to the workspace.
	Path string `json:"path"`
	// Change is what the run did.
	Change record.ChangeKind `json:"change"`
	Status Status            `json:"status"`
	Reason string            `json:"reason,omitempty"`
}

// Undo puts back what the run changed, and returns a result for each path,
// folders too. It can be killed at any point and called again.
func (r *Run) Undo(opts Options) ([]Result, error) {
	results := make([]Result, 0, len(r.entries))
	if len(r.entries) == 0 {
		return results, nil
	}
	var w *workbench
	if !opts.DryRun {
		note, err := os.OpenFile(r.base+noteSuffix, os.O_RDWR|os.O_CREATE, 0o600)
		if err != nil {
			return nil, fmt.Errorf("cannot begin the undo: %w", err)
		}
		defer note.Close()
		if err = state.Lock(note); err == nil {
			w, err = openWorkbench(note)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot begin the undo: %w", err)
		}
	}
	steps := r.plan()
	var err error
	if w != nil && (opts.SkipChanged || !slices.ContainsFunc(steps, func(s *step) bool { return s.status == Changed })) {
		r.apply(w, steps)
		err = w.leave()
	}
	for _, s := range steps {
		results = append(results, Result{relative(r.workspace, s.Path), s.Kind(), s.status, s.reason})
	}
	return results, err
}

// apply stops at the first failure. It removes what the run created as late as
// it can, so that a renamed file is seldom without a name.
func (r *Run) apply(w *workbench, steps []*step) {
	inTheWay := map[string]bool{}
	for _, s := range steps {
		inTheWay[s.Path] = s.inTwoSteps() && s.status == Pending || inTheWay[filepath.Dir(s.Path)]
	}
	// A folder that cannot be searched gets its mode when its contents are done.
	closes := func(s *step) bool { return s.now.Mode.IsDir() && s.Before.Mode.IsDir() && s.Before.Mode&0o100 == 0 }
	deepestFirst := slices.Clone(steps)
	slices.Reverse(deepestFirst)
	for _, phase := range []struct {
		order []*step
		takes func(*step) bool
		do    func(*workbench, *step) error
	}{
		{deepestFirst, func(s *step) bool { return inTheWay[s.Path] && s.now.Exists }, remove},
		{steps, func(s *step) bool { return s.Before.Exists && !closes(s) }, r.restore},
		{deepestFirst, func(s *step) bool { return !s.Before.Exists }, remove},
		{deepestFirst, closes, r.restore},
	} {
		for _, s := range phase.order {
			if s.status != Pending || !phase.takes(s) {
				continue
			}
			if err := phase.do(w, s); err != nil {
				s.status, s.reason = Failed, err.Error()
				return
			}
		}
	}
}

func remove(w *workbench, s *step) error {
	if err := w.remove(s.Path, s.now); err != nil {
		return err
	}
	if s.now.Exists, s.now.Mode = false, 0; !s.Before.Exists {
		s.status = Restored
	}
	return nil
}

func (r *Run) restore(w *workbench, s *step) error {
	s.status = Restored
	if s.now.Mode.IsDir() || isFile(s.Before) && !saved(s.Before) {
		return w.setMode(s.Path, s.now, s.Before.Mode)
	}
	return w.replace(s.Path, s.now, s.Before, r.earlier(s.Before))
}
