package undo

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/state"
	"github.com/remit/remit/internal/sandbox/journal"
)

func isHeld(d journal.Delta) bool { return d.Held }

// OpenHeld returns the changes to protected paths that were held in rec's run.
func OpenHeld(stateDir string, rec *record.Record) (*Run, error) {
	r := &Run{stateDir: stateDir, workspace: rec.Workspace, records: []*record.Record{rec}}
	if len(rec.Held) == 0 {
		return r, nil
	}
	deltas, err := load(stateDir, rec)
	r.deltas = slices.DeleteFunc(deltas, func(d journal.Delta) bool { return !d.Held })
	return r, err
}

// Approve makes the changes that were held in rec's run, all or none. With
// whole, it brings back the rest of the run too, if that is undone.
func Approve(stateDir string, rec *record.Record, whole bool) error {
	r, err := OpenHeld(stateDir, rec)
	if err != nil {
		return err
	}
	defer r.Close()
	if whole && isUndone(stateDir, rec) {
		all, err := load(stateDir, rec)
		if err != nil {
			return err
		}
		r.deltas = net(all)
	}
	results, err := r.Redo(Options{})
	if err = errors.Join(err, FirstLeft(results)); err != nil {
		return fmt.Errorf("nothing was applied: %w; run the command again", err)
	}
	return state.WriteFile(filepath.Join(Folder(stateDir, rec.ID), approvedFile), nil)
}

// FirstLeft says why the first path that was left was, or returns nil.
func FirstLeft(results []Result) error {
	for _, r := range results {
		if r.Status.Left() {
			return fmt.Errorf("%s: %s", r.Path, r.Reason)
		}
	}
	return nil
}
