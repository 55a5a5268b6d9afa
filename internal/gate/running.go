package gate

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/state"
	"github.com/remit/remit/internal/gate/undo"
	"github.com/remit/remit/internal/sandbox/journal"
)

// runFiles are the files of a run that has no record in the log yet. remit
// holds a lock on start, and the sandbox's init shares one on notes, so the
// locks tell a later remit what is still alive.
type runFiles struct {
	dirs state.Dirs
	// start holds the record as it was before the command began, and then the
	// fields that have changed. As those are appended, a torn one spoils nothing.
	start *os.File
	// folder holds the notes, and what undo needs.
	folder, notes *os.File
}

// An ending is what the journal cannot tell of a run that is over.
type ending struct {
	Duration  int64            `json:"duration_ms"`
	Outcome   record.Outcome   `json:"outcome"`
	ExitCode  int              `json:"exit_code"`
	Signal    string           `json:"signal,omitempty"`
	Error     string           `json:"error,omitempty"`
	Isolation record.Isolation `json:"isolation"`
}

func runningDir(dirs state.Dirs) string { return filepath.Join(dirs.State, "running") }

func createRunFiles(dirs state.Dirs, rec *record.Record, mayBeReduced bool) (*runFiles, error) {
	f, begun := &runFiles{dirs: dirs}, *rec
	if mayBeReduced {
		begun.Isolation = record.Isolation{Level: record.Reduced, Missing: []string{"isolation unknown: the run was interrupted"}}
	}
	var err error
	f.start, err = state.CreateLocked(filepath.Join(runningDir(dirs), rec.ID+".json"))
	if err == nil {
		err = f.openFolder(rec.ID)
	}
	if err == nil {
		err = errors.Join(f.note(&begun), state.Lock(f.notes))
	}
	if err != nil {
		f.remove(false)
		return nil, fmt.Errorf("cannot keep a record of the run: %w: free some space, or set XDG_STATE_HOME to a writable folder", err)
	}
	return f, nil
}

func (f *runFiles) note(fields any) error { return json.NewEncoder(f.start).Encode(fields) }

// noteIsolation lets the record of a killed run say how it was confined. If
// that fails, the record says that it is unknown.
func (f *runFiles) noteIsolation(iso record.Isolation) {
	_ = f.note(struct {
		Isolation record.Isolation `json:"isolation"`
	}{iso})
}

func (f *runFiles) openFolder(id string) (err error) {
	folder := undo.Folder(f.dirs.State, id)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	if f.folder, err = os.Open(folder); err != nil {
		return err
	}
	f.notes, err = journal.Open(folder)
	return err
}

// readInto fills in what the journal knows, and keeps the changes for undo. If
// init did not list them, they are measured now, as they were when the command
// was last alive, and late says so.
func (f *runFiles) readInto(rec *record.Record, alive time.Time) (late bool, err error) {
	blocks, err := journal.ReadBlocks(f.notes)
	if err != nil {
		return false, err
	}
	rec.Blocked, rec.BlockedOmitted = blocks.List, blocks.Omitted
	for _, path := range blocks.Unlinked {
		const detail = "was a hard link to a file that commands may not change, and is now a copy"
		rec.Differences = append(rec.Differences, record.Difference{Kind: record.Unlinked, Target: path, Detail: detail})
	}
	deltas, err := journal.ReadChanges(f.folder.Name())
	if late = errors.Is(err, fs.ErrNotExist); late {
		deltas, err = journal.Recover(f.folder.Name(), f.notes, alive)
	}
	isHeld := func(d journal.Delta) bool { return d.Held }
	rec.Changes = journal.Changes(slices.DeleteFunc(slices.Clone(deltas), isHeld), rec.Workspace)
	rec.Held = journal.Changes(slices.DeleteFunc(slices.Clone(deltas), func(d journal.Delta) bool { return !d.Held }), rec.Workspace)
	switch {
	case len(deltas) == 0:
	case err != nil:
		rec.Undo = &record.Undo{Status: "none", Reason: "the changes could not be kept: " + err.Error()}
		return late, nil
	default:
		rec.Undo = undo.Keep(f.dirs.State, rec, deltas)
	}
	return late, err
}

// finish saves the record. If that fails, the files stay for a later remit. The
// ending mostly fits even on a full disk, in the block that start has already.
func (f *runFiles) finish(rec *record.Record, flags ...string) error {
	if err := save(f.dirs, rec, flags...); err != nil {
		_ = f.note(ending{rec.Duration, rec.Outcome, rec.ExitCode, rec.Signal, rec.Error, rec.Isolation}) // Else it counts as interrupted.
		f.close()
		return fmt.Errorf("%w: free some space or make the folder writable, and the next remit logs the run", err)
	}
	f.remove(isKept(rec))
	return nil
}

func isKept(rec *record.Record) bool { return rec.Undo != nil || len(rec.Held) > 0 }

// remove removes the files, but for those that undo needs if keep is set.
func (f *runFiles) remove(keep bool) {
	if f.notes != nil {
		os.Remove(f.notes.Name())
	}
	if f.folder != nil && !keep {
		os.RemoveAll(f.folder.Name())
	}
	// The start goes last, as it is how the others are found.
	if f.start != nil {
		os.Remove(f.start.Name())
	}
	f.close()
}

func (f *runFiles) close() {
	for _, file := range []*os.File{f.notes, f.folder, f.start} {
		if file != nil {
			file.Close()
		}
	}
}
