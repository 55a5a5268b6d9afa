package record

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/remit/remit/internal/base/safefile"
	"github.com/remit/remit/internal/base/state"
)

// A Log keeps each record in a file of its own. Any number of processes may use
// it at once.
type Log struct{ dir string }

// OpenLog returns the log in stateDir. Nothing is created until [Log.Save].
func OpenLog(stateDir string) *Log { return &Log{filepath.Join(stateDir, "records")} }

// Save stores r, in place of any record with its ID, which comes from [NewID].
func (l *Log) Save(r *Record) error {
	if !isID(r.ID) || r.Version != Version {
		return fmt.Errorf("cannot save a record with ID %q and version %d: it needs an ID from NewID and version %d", r.ID, r.Version, Version)
	}
	data, err := Marshal(r)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(l.dir, 0o700); err != nil {
		return fmt.Errorf("cannot save the record: %w", err)
	}
	return state.WriteFile(l.path(r.ID), data)
}

// Get returns the one record whose ID starts or ends with id.
func (l *Log) Get(id string) (*Record, error) {
	if isID(id) {
		return l.load(id)
	}
	if !isIDPart(id) {
		return nil, fmt.Errorf("no such record: %+.40q is not an ID; use one from `remit log`, or \"last\"", id)
	}
	ids, err := l.ids()
	if err != nil {
		return nil, err
	}
	ids = slices.DeleteFunc(ids, func(full string) bool {
		return !strings.HasPrefix(full, id) && !strings.HasSuffix(full, id)
	})
	switch len(ids) {
	case 0:
		return nil, notFound(id)
	case 1:
		return l.load(ids[0])
	}
	return nil, fmt.Errorf("%q matches %d records, such as %s and %s: give more of the ID", id, len(ids), ids[0], ids[1])
}

// Last returns the newest record of a workspace.
func (l *Log) Last(workspace string) (*Record, error) {
	records, damaged, err := l.List(Filter{Workspace: workspace, Last: 1})
	switch {
	case err != nil:
		return nil, err
	case len(damaged) > 0:
		return nil, fmt.Errorf("cannot tell which run was the last: %w: give an ID from `remit log`", damaged[len(damaged)-1])
	case len(records) == 0:
		return nil, fmt.Errorf("no such record: nothing has run in %s; `remit log --all` lists the runs of every workspace", workspace)
	}
	return records[0], nil
}

// A Filter selects records. Its zero value selects all.
type Filter struct {
	Workspace, Session string
	// Since keeps the records that started at or after it. Older ones are not read.
	Since time.Time
	// Keep, if set, selects among the rest.
	Keep func(*Record) bool
	// Last keeps only that many of the newest matches, if it is positive.
	Last int
}

func (f Filter) matches(r *Record) bool {
	return (f.Workspace == "" || f.Workspace == r.Workspace) && (f.Session == "" || f.Session == r.Session) && !r.Started.Before(f.Since) &&
		(f.Keep == nil || f.Keep(r))
}

// lowestID sorts before the ID of every record that f selects. It allows a
// second for an ID that was made before its record started.
func (f Filter) lowestID() string { return FirstID(f.Since.Add(-time.Second)) }

// List returns the records that f selects, oldest first, and a warning for each
// file on the way that is damaged or of a newer version.
func (l *Log) List(f Filter) (records []*Record, warnings []error, err error) {
	ids, err := l.ids()
	if err != nil {
		return nil, nil, err
	}
	lowest := f.lowestID()
	for _, id := range slices.Backward(ids) {
		if id < lowest || f.Last > 0 && len(records) == f.Last {
			break
		}
		if r, err := l.load(id); err != nil {
			warnings = append(warnings, err)
		} else if f.matches(r) {
			records = append(records, r)
		}
	}
	slices.Reverse(records)
	slices.Reverse(warnings)
	return records, warnings, nil
}

// Prune removes the records that were made and last written before a time, and returns their IDs.
func (l *Log) Prune(before time.Time, dryRun bool) (pruned []string, err error) {
	ids, err := l.ids()
	for _, id := range ids {
		if id >= FirstID(before) {
			break
		}
		info, statErr := os.Stat(l.path(id))
		if statErr == nil && info.ModTime().Before(before) {
			pruned = append(pruned, id)
			if !dryRun {
				err = errors.Join(err, os.RemoveAll(l.path(id)))
			}
		}
	}
	if root, openErr := os.OpenRoot(l.dir); openErr == nil {
		defer root.Close()
		if !dryRun {
			safefile.RemoveLeftovers(root, ".", before)
		}
	}
	return pruned, err
}

// ids returns the log's IDs, oldest first.
func (l *Log) ids() ([]string, error) {
	entries, err := os.ReadDir(l.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read the log: %w", err)
	}
	var ids []string
	for _, entry := range entries {
		if id, ok := strings.CutSuffix(entry.Name(), ".json"); ok && isID(id) {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

func (l *Log) load(id string) (*Record, error) {
	data, err := os.ReadFile(l.path(id))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, notFound(id)
	} else if err != nil {
		return nil, fmt.Errorf("cannot read a record: %w", err)
	}
	r, err := unmarshal(data, id)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", l.path(id), err)
	}
	return r, nil
}

func (l *Log) path(id string) string { return filepath.Join(l.dir, id+".json") }

func notFound(id string) error {
	return fmt.Errorf("no such record: %s; `remit log` lists the records", id)
}
