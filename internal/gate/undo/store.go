package undo

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/state"
	"github.com/remit/remit/internal/sandbox/journal"
)

// Beside the journal's, a run's folder has these files. The version of its list of changes covers them.
const (
	// sizeFile holds the bytes in its slots. Its time is that of the run's end, or of the last undo.
	sizeFile = "size"
	// undoneFile lists the runs that were undone together with this one.
	undoneFile = "undone"
	// approvedFile is there once the changes that were held have been made.
	approvedFile = "approved"
	// sumsFile holds the sums of the slots that an undo has emptied.
	sumsFile = "sums"
	// modesFile holds the modes of the folders that an undo has opened up for its work.
	modesFile = "modes"
)

const (
	keptDays = 7
	maxAge   = keptDays * 24 * time.Hour
	// A run is removed once the newer ones hold maxKept. No run counts for more
	// than maxCounted, so that one large removal does not push out all others.
	maxKept    = 2 << 30
	maxCounted = 1 << 30
	// A run that keeps less than this leaves the sweep to the daily one.
	sweepAfterBytes = 1 << 20
)

// Folder returns the folder that holds what is kept of the run with that ID.
func Folder(stateDir, id string) string { return filepath.Join(stateDir, "undo", id) }

// Keep marks the folder of a run that has ended with deltas as one to keep, and says how much can be put back.
func Keep(stateDir string, rec *record.Record, deltas []journal.Delta) *record.Undo {
	folder := Folder(stateDir, rec.ID)
	size := storedSize(deltas, false)
	if err := writeSize(folder, size); err != nil {
		return &record.Undo{Status: "none", Reason: "the changes could not be kept: " + err.Error()}
	}
	if store := filepath.Dir(folder); state.Due(store+".swept") || size >= sweepAfterBytes {
		sweep(store, maxKept)
	}
	if len(rec.Changes) == 0 {
		return nil
	}
	var first string
	var count int
	for _, d := range deltas {
		reason := obstacle(d)
		if reason == "" {
			continue
		}
		if count++; count == 1 {
			first = journal.Relative(rec.Workspace, d.Path) + ": " + reason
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

const (
	unknownEnd = "what the run left there is not known"
	sharedPath = "something else changed it too, during the run"
)

// obstacle says why d can never be put back, if it cannot.
func obstacle(d journal.Delta) string {
	switch {
	case d.Unknown:
		return unknownEnd
	case d.Shared:
		return sharedPath
	case d.Lost:
		return unsaved(d.Before)
	}
	return ""
}

func unsaved(s journal.State) string {
	if s.Size > journal.MaxCopiedFile {
		return fmt.Sprintf("its contents were not saved, being over %d MiB", journal.MaxCopiedFile>>20)
	}
	return fmt.Sprintf("its contents were not saved, being unreadable, changed by something else, too much for the disk, or past the run's %d GiB", journal.MaxCopiedRun>>30)
}

// storedSize returns the space taken by the contents that no path has, after the run or after its undo.
func storedSize(deltas []journal.Delta, undone bool) (size int64) {
	used := map[string]int64{}
	for _, d := range deltas {
		used[d.Before.Slot] = d.Before.Used
		if undone {
			used[d.After.Slot] = d.After.Used
		}
	}
	for _, d := range deltas {
		if undone {
			delete(used, d.Before.Slot)
		} else {
			delete(used, d.After.Slot)
		}
	}
	const perEntry = 256
	for _, bytes := range used {
		size += bytes
	}
	return size + perEntry*int64(len(deltas))
}

func writeSize(folder string, size int64) error {
	return state.WriteFile(filepath.Join(folder, sizeFile), strconv.AppendInt(nil, size, 10))
}

// sweep removes the runs that are too old, and those after which room bytes
// have been kept. What it cannot remove is tried again by the next sweep.
func sweep(store string, room int64) {
	type kept struct {
		path string
		used time.Time
		size int64
	}
	var runs []kept
	entries, _ := os.ReadDir(store)
	for _, entry := range entries {
		path := filepath.Join(store, entry.Name())
		if info, err := os.Stat(filepath.Join(path, sizeFile)); err == nil {
			text, _ := os.ReadFile(filepath.Join(path, sizeFile))
			size, _ := strconv.ParseInt(string(text), 10, 64) // Its age still counts.
			runs = append(runs, kept{path, info.ModTime(), size})
		} else if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > maxAge && !isRunning(path) {
			os.RemoveAll(path)
		}
	}
	slices.SortFunc(runs, func(a, b kept) int { return cmp.Or(b.used.Compare(a.used), strings.Compare(b.path, a.path)) })
	for _, run := range runs {
		if room <= 0 || time.Since(run.used) > maxAge {
			// The list goes first, so that what is half removed has expired.
			os.Remove(filepath.Join(run.path, journal.ChangesFile))
			os.RemoveAll(run.path)
		}
		room -= min(run.size, maxCounted)
	}
}

// isRunning reports whether a sandbox holds the lock on the notes in folder.
func isRunning(folder string) bool {
	notes, err := os.Open(filepath.Join(folder, journal.NotesFile))
	if err != nil {
		return false
	}
	defer notes.Close()
	return !state.LockWithin(notes, 0)
}

// load returns the deltas that are kept of rec's run, with slots that are whole paths.
func load(stateDir string, rec *record.Record) ([]journal.Delta, error) {
	if rec.Undo == nil && len(rec.Held) == 0 {
		return nil, fmt.Errorf("nothing was kept of run %s: remit show %[1]s lists its changes", rec.ID)
	} else if rec.Undo != nil && rec.Undo.Status == "none" {
		return nil, fmt.Errorf("nothing was kept of run %s (%s): remit show %[1]s lists its changes", rec.ID, rec.Undo.Reason)
	}
	folder := Folder(stateDir, rec.ID)
	if err := migrate(folder); err != nil {
		return nil, fmt.Errorf("cannot read what was kept of run %s: %w", rec.ID, err)
	}
	deltas, err := read(folder)
	if info, statErr := os.Stat(filepath.Join(folder, sizeFile)); errors.Is(err, os.ErrNotExist) || statErr == nil && time.Since(info.ModTime()) > maxAge {
		return nil, fmt.Errorf("run %s has expired, as earlier contents are kept for %d days, or until newer runs hold %d GiB: remit show %[1]s still lists its changes", rec.ID, keptDays, maxKept>>30)
	}
	return deltas, err
}

func read(folder string) ([]journal.Delta, error) {
	deltas, err := journal.ReadChanges(folder)
	sums, seen := map[string]string{}, map[string]bool{}
	for i := range deltas {
		d := &deltas[i]
		if !filepath.IsAbs(d.Path) || d.Path != filepath.Clean(d.Path) {
			return nil, fmt.Errorf("the list of changes in %s is damaged", folder)
		}
		for _, s := range []*journal.State{&d.Before, &d.After} {
			if s.Slot == "" {
				continue
			}
			s.Slot = folder + filepath.Clean("/"+s.Slot)
			if dir := filepath.Dir(s.Slot); !seen[dir] {
				seen[dir] = true
				readSums(dir, sums)
			}
		}
		sums[d.After.Slot] = cmp.Or(d.After.Sum, sums[d.After.Slot])
	}
	for i := range deltas {
		for _, s := range []*journal.State{&deltas[i].Before, &deltas[i].After} {
			if s.Slot != "" {
				s.Sum = cmp.Or(s.Sum, sums[s.Slot])
			}
		}
	}
	return deltas, err
}

// readSums adds the sums that are kept beside the slots in dir.
func readSums(dir string, sums map[string]string) {
	text, _ := os.ReadFile(filepath.Join(dir, sumsFile)) // Without a sum, a file is known by its time.
	for line := range strings.Lines(string(text)) {
		var slot, sum string
		if _, err := fmt.Sscanf(line, sumFormat, &slot, &sum); err == nil {
			sums[dir+"/"+slot] = sum
		}
	}
}

const sumFormat = "%s %x;\n"

// keepSum lets the contents of s be known again after they have left their slot.
func keepSum(s *journal.State) error {
	if s.Sum != "" || s.Size > journal.MaxHashedFile {
		return nil
	}
	if s.Sum = savedSum(*s); s.Sum == "" {
		return nil
	}
	sums, err := os.OpenFile(filepath.Join(filepath.Dir(s.Slot), sumsFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(sums, sumFormat, filepath.Base(s.Slot), s.Sum)
	return errors.Join(err, sums.Close())
}

// undoneIDs returns the runs that were undone together with rec's, that too, or none if it is not undone.
func undoneIDs(stateDir string, rec *record.Record) []string {
	text, _ := os.ReadFile(filepath.Join(Folder(stateDir, rec.ID), undoneFile)) // Without the list it counts as not undone.
	return strings.Fields(string(text))
}

func isUndone(stateDir string, rec *record.Record) bool { return len(undoneIDs(stateDir, rec)) > 0 }

// UndoneWith returns the runs that a redo of rec's brings back: all that were undone together with it.
func UndoneWith(stateDir string, rec *record.Record) ([]*record.Record, error) {
	var recs []*record.Record
	for _, id := range undoneIDs(stateDir, rec) {
		other, err := record.OpenLog(stateDir).Get(id)
		if err != nil {
			return nil, err
		}
		recs = append(recs, other)
	}
	if len(recs) == 0 {
		return []*record.Record{rec}, nil
	}
	return recs, nil
}

// Since returns rec and those later runs of its session that changed something and are not undone.
// An agent and its subagents in the same workspace count as one session.
func Since(stateDir string, rec *record.Record) ([]*record.Record, error) {
	root := func(r *record.Record) string { return cmp.Or(r.RootSession, r.Session) }
	together := func(other *record.Record) bool {
		return other.Session == rec.Session || root(other) == root(rec) && other.Workspace == rec.Workspace
	}
	later, warnings, err := record.OpenLog(stateDir).List(record.Filter{Keep: together, Since: rec.Started})
	if err = errors.Join(append(warnings, err)...); err != nil {
		return nil, fmt.Errorf("cannot tell which runs came later: %w", err)
	}
	recs := slices.DeleteFunc(later, func(other *record.Record) bool { return len(other.Changes) == 0 || isUndone(stateDir, other) })
	if len(recs) == 0 {
		return UndoneWith(stateDir, rec)
	}
	return recs, nil
}
