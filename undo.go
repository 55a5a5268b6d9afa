package remit

import (
	"errors"
	"slices"

	"github.com/remit/remit/internal/gate/undo"
)

// A FileDiff is one Path that a run changed, with a Patch in git's format, or a
// Note where there can be none.
type FileDiff = undo.FileDiff

// Diff returns a run's changes in order of path. A file that has changed again
// since gets only a note.
func (g *Gate) Diff(rec *Record) ([]FileDiff, error) {
	run, err := undo.Open(g.stateDir, rec)
	if err != nil {
		return nil, err
	}
	defer run.Close()
	return slices.Collect(run.Diff()), nil
}

// UndoOptions adjusts [Gate.Undo]. DryRun changes nothing. SkipChanged leaves the
// paths that have changed since the run, and puts back the rest.
type UndoOptions = undo.Options

// An UndoResult is the Status of one Path after an undo, and the Reason if it was left.
type UndoResult = undo.Result

// An UndoStatus is what an undo made of a path.
type UndoStatus = undo.Status

// The statuses of a path. With the last four, the undo is incomplete.
const (
	// UndoPending is a path that can be put back, and has not been.
	UndoPending  UndoStatus = undo.Pending
	UndoRestored UndoStatus = undo.Restored
	// UndoAlready is a path that was found in its earlier state.
	UndoAlready UndoStatus = undo.Already
	// UndoKept is a created folder that stays for the sake of what it holds, or an object of git's.
	UndoKept UndoStatus = undo.Kept
	// UndoChanged is a path that is not as the run left it.
	UndoChanged UndoStatus = undo.Changed
	// UndoUnsaved is a path whose earlier state was not kept.
	UndoUnsaved UndoStatus = undo.Unsaved
	// UndoHeld is a file that keeps its new name, as its old one is not put back.
	UndoHeld   UndoStatus = undo.Held
	UndoFailed UndoStatus = undo.Failed
)

// ErrUndoIncomplete comes with the results of an undo that left some paths.
var ErrUndoIncomplete = errors.New("the undo is incomplete: the results say which paths were left, and why")

// Undo puts back what a run changed. If a path has changed since, or was not saved,
// it puts back nothing and returns [ErrUndoIncomplete]. opts may be nil.
func (g *Gate) Undo(rec *Record, opts *UndoOptions) ([]UndoResult, error) {
	return g.change(rec, opts, (*undo.Run).Undo)
}

// Redo takes back a run's [Gate.Undo], in the same way.
func (g *Gate) Redo(rec *Record, opts *UndoOptions) ([]UndoResult, error) {
	return g.change(rec, opts, (*undo.Run).Redo)
}

func (g *Gate) change(rec *Record, opts *UndoOptions, do func(*undo.Run, UndoOptions) ([]UndoResult, error)) ([]UndoResult, error) {
	if opts == nil {
		opts = new(UndoOptions)
	}
	run, err := undo.Open(g.stateDir, rec)
	if err != nil {
		return nil, err
	}
	defer run.Close()
	results, err := do(run, *opts)
	if err == nil && !undo.Complete(results) {
		err = ErrUndoIncomplete
	}
	return results, err
}
