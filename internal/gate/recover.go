package gate

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/state"
	"github.com/remit/remit/internal/sandbox/journal"
)

// initTimeout is how long the init of a killed remit gets to end its command.
const initTimeout = 2 * time.Second

const measuredLate = "they were measured later, and may include a person's"

// Recover logs the runs whose remit was killed, or could not save the record, with what they blocked and changed.
func Recover(dirs state.Dirs) error {
	entries, err := os.ReadDir(runningDir(dirs))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if id, ok := strings.CutSuffix(entry.Name(), ".json"); ok && err == nil {
			if err = recoverRun(dirs, id); err != nil {
				err = fmt.Errorf("cannot log the earlier run %s: %w: mend that, or remove its files from %s", id, err, runningDir(dirs))
			}
		}
	}
	return err
}

func recoverRun(dirs state.Dirs, id string) (err error) {
	f := &runFiles{dirs: dirs}
	if f.start, err = state.OpenAbandoned(filepath.Join(runningDir(dirs), id+".json")); f.start == nil {
		return err
	}
	defer f.close()
	if err := f.openFolder(id); err != nil {
		return err
	}
	if done, err := f.migrate(); !done || !state.LockWithin(f.notes, initTimeout) {
		return err
	}
	data, err := io.ReadAll(f.start)
	if err != nil {
		return err
	}
	rec := readStart(data)
	if rec.Version > record.Version {
		return nil // It is for the remit that began it.
	}
	if saved, err := record.OpenLog(dirs.State).Get(id); err == nil || rec.ID != id {
		f.remove(err == nil && isKept(saved)) // The kill came after the record was saved, or before the command could start.
		return nil
	}
	if err := f.complete(rec); err != nil {
		return err
	}
	if err := save(dirs, rec); err != nil {
		return err
	}
	f.remove(isKept(rec))
	return nil
}

// migrate takes in the journal that version 1 kept beside the start, once its init has ended.
func (f *runFiles) migrate() (done bool, err error) {
	base := strings.TrimSuffix(f.start.Name(), ".json")
	old, err := os.Open(base + ".journal")
	if errors.Is(err, fs.ErrNotExist) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	defer old.Close()
	info, err := old.Stat()
	if err != nil || !state.LockWithin(old, initTimeout) {
		return false, err
	}
	if err := journal.Migrate(old, base+".pack", f.folder.Name()); err != nil {
		return false, err
	}
	err = errors.Join(os.Chtimes(f.notes.Name(), info.ModTime(), info.ModTime()), os.Remove(old.Name()), os.RemoveAll(base+".pack"))
	return err == nil, err
}

// readStart lays each whole JSON value over the ones before it.
func readStart(data []byte) *record.Record {
	rec, values := new(record.Record), json.NewDecoder(bytes.NewReader(data))
	for {
		if values.Decode(rec) != nil {
			return rec
		}
	}
}

// complete fills in the record of a run that has been over for some time.
func (f *runFiles) complete(rec *record.Record) error {
	lastWritten, why := f.start, "the record could not be saved at first"
	if rec.Outcome == "" {
		lastWritten, why = f.notes, "remit was killed"
	}
	info, err := lastWritten.Stat()
	if err != nil {
		return err
	}
	if rec.Outcome == "" {
		const killed = 128 + 9
		rec.Outcome, rec.ExitCode, rec.Duration = record.Interrupted, killed, max(0, info.ModTime().Sub(rec.Started).Milliseconds())
		if rec.Isolation.Level != record.Reduced {
			rec.Isolation.Level = record.Full
		}
	}
	late, err := f.readInto(rec, info.ModTime().Add(initTimeout))
	if err != nil {
		rec.Error = oneLine(err)
	}
	// By now somebody may be working on what the run left, so it is not put back unasked.
	if stale := staleForGit(f.dirs.State, rec); stale != "" {
		detail := "is stale for git, as remit was killed: do not commit it as it is"
		rec.Differences = append(rec.Differences, record.Difference{Kind: record.Stale, Target: stale, Detail: detail})
	}
	if late {
		why += " before the changes were listed: " + measuredLate
	}
	rec.Isolation.Missing = append(rec.Isolation.Missing, why)
	return nil
}
