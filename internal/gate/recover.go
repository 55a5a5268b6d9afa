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
)

const (
	// initPatience is how long the init of a killed remit gets to end its command.
	initPatience = 2 * time.Second
	// journalSlack is how long after the journal's last entry a command that
	// lost its init is taken to have lived. What is newer is a person's.
	journalSlack = time.Minute
)

// Recover finishes the runs whose remit was killed, or could not save the record:
// it quarantines what slipped through, and logs each with what it blocked and changed.
func Recover(dirs state.Dirs) error {
	entries, err := os.ReadDir(flightDir(dirs))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if id, ok := strings.CutSuffix(entry.Name(), ".json"); ok && err == nil {
			if err = recoverFlight(dirs, id); err != nil {
				err = fmt.Errorf("cannot log the earlier run %s: %w: mend that, or remove its files from %s", id, err, flightDir(dirs))
			}
		}
	}
	return err
}

func recoverFlight(dirs state.Dirs, id string) (err error) {
	f := &flight{dirs: dirs}
	if f.start, err = state.OpenAbandoned(filepath.Join(flightDir(dirs), id+".json")); f.start == nil {
		return err
	}
	defer f.close()
	if err := f.openJournal(); err != nil {
		return err
	}
	if !state.LockWithin(f.journal, initPatience) {
		return nil
	}
	data, err := io.ReadAll(f.start)
	if err != nil {
		return err
	}
	rec := readStart(data)
	if rec.Version > record.Version {
		return nil // It is for the remit that began it.
	}
	if _, err := record.OpenLog(dirs.State).Get(id); err == nil || rec.ID != id {
		f.remove() // The kill came after the record was saved, or before the command could start.
		return nil
	}
	if err := f.measureLate(rec); err != nil {
		return err
	}
	if err := save(dirs, rec); err != nil {
		return err
	}
	f.remove()
	return nil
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

// measureLate completes the record of a run that has been over for some time.
func (f *flight) measureLate(rec *record.Record) error {
	lastWritten, slack, why := f.start, time.Duration(0), "the record could not be saved at first"
	if rec.Outcome == "" {
		lastWritten, slack, why = f.journal, journalSlack, "remit was killed"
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
	rec.Isolation.Missing = append(rec.Isolation.Missing, why+": the changes were measured later, and may include a person's")
	f.lastAlive = info.ModTime().Add(initPatience)
	if err := f.readInto(rec, info.ModTime().Add(slack)); err != nil {
		rec.Error = oneLine(err)
	}
	return nil
}
