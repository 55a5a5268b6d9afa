// Package undo keeps what a run changed, shows it as a diff, and puts it back.
//
// Call [Keep] when a run has ended. Later, [Open] the run for [Run.Diff] or
// [Run.Undo]. Both work outside the sandbox on a tree that the command shaped,
// so no link is followed in any element of a path, and no file that is already
// there is opened for writing.
package undo

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/state"
	"github.com/remit/remit/internal/sandbox/journal"
)

// The most that is hashed when a run ends.
const (
	maxHashedFile = 64 << 20
	maxHashedRun  = 256 << 20
)

// An entry is a changed path. Its sum recognises what the run left there.
type entry struct{ journal.Delta }

// Keep stores the deltas of rec's run with the pack of their earlier contents,
// and says how much can be put back. It returns nil, at no cost, without deltas.
// Unless alive is zero, a file changed after it is not taken for the run's work.
func Keep(stateDir string, rec *record.Record, deltas []journal.Delta, pack *os.File, alive time.Time) *record.Undo {
	if len(deltas) == 0 {
		return nil
	}
	entries := make([]entry, 0, len(deltas))
	for _, d := range deltas {
		if slices.ContainsFunc(rec.Quarantined, func(q record.Quarantined) bool { return fspath.Within(d.Path, q.Path) }) {
			continue
		}
		if !alive.IsZero() && !d.After.Mode.IsDir() && d.After.Ctime > alive.UnixNano() {
			d.Unknown = true
		}
		entries = append(entries, entry{Delta: d})
	}
	addSums(entries)
	if err := store(folder(stateDir), rec.ID, entries, pack); err != nil {
		return &record.Undo{Status: "none", Reason: "the changes could not be kept: " + err.Error()}
	}
	return extent(entries, rec.Workspace)
}

func folder(stateDir string) string { return filepath.Join(stateDir, "undo") }

func store(dir, id string, entries []entry, pack *os.File) error {
	info, err := pack.Stat()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	base, list := filepath.Join(dir, id), encode(entries)
	if err := state.WriteFile(base+listSuffix, list); err != nil {
		return err
	}
	// A link leaves the pack where recovery finds it, should remit be killed now.
	if info.Size() > 0 {
		if err := os.Link(pack.Name(), base+packSuffix); err != nil && !errors.Is(err, fs.ErrExist) {
			return errors.Join(err, os.Remove(base+listSuffix))
		}
	}
	if state.Due(dir+".swept") || info.Size()+int64(len(list)) >= sweepAfterBytes {
		sweep(dir, maxKept)
	}
	return nil
}

// addSums spends the budget on modified files first, as losing those costs most.
func addSums(entries []entry) {
	var hashed []*entry
	room := int64(maxHashedRun)
	for _, kind := range []record.ChangeKind{record.Modified, record.Created} {
		for i := range entries {
			e := &entries[i]
			if e.Kind() == kind && e.Sum == "" && !e.Unknown && e.After.Mode.IsRegular() && e.After.Size <= min(room, maxHashedFile) {
				hashed, room = append(hashed, e), room-e.After.Size
			}
		}
	}
	journal.Examine(len(hashed), func(present *journal.Examiner, i int) {
		hashed[i].Sum = present.Sum(hashed[i].Path, hashed[i].After)
	})
}

func extent(entries []entry, workspace string) *record.Undo {
	var first string
	var count int
	for _, e := range entries {
		reason := e.unsaved()
		if e.Unknown {
			reason = unknownEnd
		}
		if reason == "" {
			continue
		}
		if count++; count == 1 {
			first = relative(workspace, e.Path) + ": " + reason
		}
	}
	switch count {
	case 0:
		return &record.Undo{Status: "full"}
	case 1:
		return &record.Undo{Status: "partial", Reason: first}
	}
	return &record.Undo{Status: "partial", Reason: fmt.Sprintf("%s; %d paths in all cannot be put back", first, count)}
}

const unknownEnd = "what the run left there is not known"

// unsaved says why the earlier state cannot be made again, if it cannot.
func (e entry) unsaved() string {
	b := e.Before
	switch {
	case !b.Exists || b.Mode.IsDir() || isLink(b):
		return ""
	case !b.Mode.IsRegular():
		return "it was a pipe, socket or device"
	case saved(b) || sameFile(b, e.After):
		return ""
	case b.Size > journal.MaxSavedFile:
		return fmt.Sprintf("its contents were not saved, being over %d MiB", journal.MaxSavedFile>>20)
	}
	return fmt.Sprintf("its contents were not saved, being unreadable, too much for the disk, or past the run's %d MiB", journal.MaxSavedRun>>20)
}

func saved(s journal.State) bool  { return s.Size == 0 || s.Offset != journal.NotSaved }
func isLink(s journal.State) bool { return s.Mode&fs.ModeSymlink != 0 }
func isFile(s journal.State) bool { return s.Exists && s.Mode.IsRegular() }

// sameFile reports whether a and b look like one file that nobody wrote to in between.
func sameFile(a, b journal.State) bool {
	return isFile(a) && isFile(b) && a.Inode == b.Inode && a.Size == b.Size && a.Mtime == b.Mtime
}

func relative(workspace, path string) string {
	if rel, err := filepath.Rel(workspace, path); err == nil {
		return rel
	}
	return path
}
