package gate

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/state"
	"github.com/remit/remit/internal/gate/undo"
	"github.com/remit/remit/internal/sandbox"
	"github.com/remit/remit/internal/sandbox/journal"
)

// A flight is the files of a run that has no record in the log yet. remit
// holds a lock on start, and the sandbox's init shares one on journal, so the
// locks tell a later remit what is still alive.
type flight struct {
	dirs state.Dirs
	// start holds the record as it was before the command began, and then the
	// fields that have changed. As those are appended, a torn one spoils nothing.
	start, journal, pack *os.File
	early                *journal.EarlySums
	// lastAlive is set for a run whose remit was killed. Undo leaves what is newer.
	lastAlive time.Time
}

// An ending is what the journal cannot tell of a run that is over.
type ending struct {
	Duration    int64                `json:"duration_ms"`
	Outcome     record.Outcome       `json:"outcome"`
	ExitCode    int                  `json:"exit_code"`
	Signal      string               `json:"signal,omitempty"`
	Error       string               `json:"error,omitempty"`
	Quarantined []record.Quarantined `json:"quarantined,omitempty"`
	Isolation   record.Isolation     `json:"isolation"`
}

func flightDir(dirs state.Dirs) string { return filepath.Join(dirs.State, "running") }

func beginFlight(dirs state.Dirs, rec *record.Record, mayBeReduced bool) (*flight, error) {
	f, begun := &flight{dirs: dirs}, *rec
	if mayBeReduced {
		begun.Isolation = record.Isolation{Level: record.Reduced, Missing: []string{"remit did not learn what this run lacked"}}
	}
	var err error
	f.start, err = state.CreateLocked(filepath.Join(flightDir(dirs), rec.ID+".json"))
	if err == nil {
		err = f.openJournal()
	}
	if err == nil {
		err = f.note(&begun)
	}
	if err == nil {
		err = errors.Join(state.Lock(f.journal), journal.Begin(f.journal))
	}
	if err != nil {
		f.remove()
		return nil, fmt.Errorf("cannot keep a record of the run: %w: free some space, or set XDG_STATE_HOME to a writable folder", err)
	}
	return f, nil
}

func (f *flight) note(fields any) error { return json.NewEncoder(f.start).Encode(fields) }

// noteIsolation lets the record of a killed run say how it was confined. If
// that fails, the record says that remit did not learn it.
func (f *flight) noteIsolation(iso record.Isolation) {
	_ = f.note(struct {
		Isolation record.Isolation `json:"isolation"`
	}{iso})
}

func (f *flight) openJournal() (err error) {
	base := strings.TrimSuffix(f.start.Name(), ".json")
	if f.journal, err = os.OpenFile(base+".journal", os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
		return err
	}
	f.pack, err = os.OpenFile(base+".pack", os.O_RDWR|os.O_CREATE, 0o600)
	return err
}

// readInto fills in what the journal knows, keeps the changes for undo, and
// quarantines what the command, which was dead by ended, slipped past the watcher.
func (f *flight) readInto(rec *record.Record, ended time.Time) error {
	j, err := journal.Read(f.journal, f.pack)
	if err != nil {
		return err
	}
	rec.Blocked, rec.BlockedOmitted = j.Blocked()
	moved, moveErr := sandbox.Quarantine(j.Suspects(), ended)
	rec.Quarantined = append(rec.Quarantined, moved...)
	for _, q := range rec.Quarantined {
		if !slices.ContainsFunc(rec.Blocked, func(b record.Block) bool { return b.Kind == record.Write && b.Target == q.Path }) {
			rec.Blocked = append(rec.Blocked, record.Block{Kind: record.Write, Target: q.Path, Restriction: "the path is protected, so it was quarantined", Count: 1})
		}
	}
	deltas, examineErr := j.Deltas()
	f.early.Fill(deltas)
	rec.Changes, err = journal.Changes(deltas, rec.Workspace)
	rec.Undo = undo.Keep(f.dirs.State, rec, deltas, f.pack, f.lastAlive)
	return errors.Join(moveErr, examineErr, err)
}

// land saves the record. If that fails, the flight stays for a later remit. Its
// ending mostly fits even on a full disk, in the block that start has already.
func (f *flight) land(rec *record.Record, flags ...string) error {
	if err := save(f.dirs, rec, flags...); err != nil {
		_ = f.note(ending{rec.Duration, rec.Outcome, rec.ExitCode, rec.Signal, rec.Error, rec.Quarantined, rec.Isolation}) // Else it counts as interrupted.
		f.close()
		return fmt.Errorf("%w: free some space or make the folder writable, and the next remit logs the run", err)
	}
	f.remove()
	return nil
}

func (f *flight) remove() {
	// The start goes last, as it is how the others are found.
	for _, file := range []*os.File{f.pack, f.journal, f.start} {
		if file != nil {
			os.Remove(file.Name())
		}
	}
	f.close()
}

func (f *flight) close() {
	for _, file := range []*os.File{f.pack, f.journal, f.start} {
		if file != nil {
			file.Close()
		}
	}
}
