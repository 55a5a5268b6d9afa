// Package undo shows what runs changed as a diff, puts it back, and brings it forward again.
//
// Call [Keep] when a run has ended. Later, [Open] one run or several for
// [Run.Diff], [Run.Undo] or [Run.Redo]. They work outside the sandbox on a tree
// that the command shaped, so no link is followed in any element of a path, and
// no file that is already there is opened for writing.
//
// Each version of a file has a slot in the run's folder. Undo moves the version
// after the run into its slot and takes the one before out of its own, and redo
// does the opposite. So neither removes anything that it cannot bring back.
package undo

import (
	"cmp"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/sandbox/journal"
)

// A Run is the net of what one run, or several, changed.
type Run struct {
	stateDir, workspace string
	// records are those of the runs that changed something, oldest first.
	records []*record.Record
	// deltas are sorted by path, so a folder comes before what it holds.
	deltas []journal.Delta
	// waiting is a run that remit has put back until its held changes are approved.
	waiting *record.Record
	present journal.Examiner
	// places holds the paths of each slot, and later the states in which later runs found each path. Both are filled when needed.
	places map[string][]place
	later  map[string][]journal.State
}

// Open returns the net changes of the runs, of which there is at least one.
// Paths are told from the workspace of the first.
func Open(stateDir string, recs ...*record.Record) (*Run, error) {
	r := &Run{stateDir: stateDir, workspace: recs[0].Workspace}
	var all []journal.Delta
	for _, rec := range recs {
		// Among several, a run that remit has put back counts for nothing.
		if len(rec.Changes) == 0 && !rec.PutBack || rec.PutBack && len(recs) > 1 && isUndone(stateDir, rec) {
			continue
		}
		deltas, err := load(stateDir, rec)
		if err != nil {
			return nil, err
		}
		if !exists(filepath.Join(Folder(stateDir, rec.ID), approvedFile)) {
			deltas = slices.DeleteFunc(deltas, isHeld)
			if rec.PutBack && len(rec.Held) > 0 && rec.Approval != nil {
				r.waiting = rec
			}
		}
		r.records, all = append(r.records, rec), append(all, deltas...)
	}
	r.deltas = all
	if len(r.records) > 1 || slices.ContainsFunc(all, isHeld) {
		r.deltas = net(all)
	}
	return r, nil
}

// Close releases the run's files.
func (r *Run) Close() { r.present.Close() }

// Deltas returns the paths that differ, in order. One that something else changed too, during or between the runs, is Shared.
func (r *Run) Deltas() []journal.Delta { return r.deltas }

// Changes returns the paths that differ, as a record lists them.
func (r *Run) Changes() []record.Change { return journal.Changes(r.deltas, r.workspace) }

// net joins the deltas of each path into one.
func net(all []journal.Delta) []journal.Delta {
	slices.SortStableFunc(all, func(a, b journal.Delta) int { return cmp.Or(strings.Compare(a.Path, b.Path), cmp.Compare(a.At, b.At)) })
	var joined []journal.Delta
	// next maps the slot of what one run left to the state in which a later run found it.
	next := map[string]journal.State{}
	for _, d := range all {
		if len(joined) == 0 || joined[len(joined)-1].Path != d.Path {
			joined = append(joined, d)
			continue
		}
		sum := &joined[len(joined)-1]
		continues := same(sum.After, d.Before)
		if continues && d.Before.Slot != "" && !d.Lost {
			next[sum.After.Slot] = d.Before
		}
		sum.After, sum.Unknown, sum.Held, sum.Shared = d.After, d.Unknown, sum.Held || d.Held, sum.Shared || d.Shared || !continues
	}
	for i := range joined {
		before := &joined[i].Before
		last := *before
		for range len(next) {
			found, ok := next[last.Slot]
			if !ok {
				break
			}
			last = found
		}
		before.Slot, before.Sum, before.FileID, before.Mtime = last.Slot, last.Sum, last.FileID, last.Mtime
	}
	return slices.DeleteFunc(joined, func(d journal.Delta) bool { return !d.Unknown && same(d.After, d.Before) })
}

// same reports whether left, in which a run left a path, is the state in which a run found one.
func same(left, found journal.State) bool {
	switch {
	case left.Staged != "" && found.Staged != "":
		return left.Staged == found.Staged
	case !alike(left, found):
		return false
	case !left.IsFile() || left.Size == 0 || left.Slot == found.Slot:
		return true
	case left.Sum != "" && found.Sum != "":
		return left.Sum == found.Sum
	case left.Sum != "" && isSaved(found) && found.Mode&0o400 != 0:
		return left.Sum == savedSum(found)
	}
	return left.Untouched(found)
}

// alike compares all but the contents.
func alike(a, b journal.State) bool {
	return a.Exists == b.Exists && a.Mode == b.Mode && a.Link == b.Link && a.Attrs.Same(b.Attrs) && (!a.IsFile() || a.Size == b.Size)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// isSaved reports whether the slot of s has its contents.
func isSaved(s journal.State) bool {
	saved, err := slotState(s)
	if err != nil || !saved.IsFile() || saved.Size != s.Size {
		return saved.IsFile() && s.Staged != ""
	}
	// The file itself can have changed through another name.
	return saved.FileID != s.FileID || saved.Mtime == s.Mtime || s.Sum != "" && s.Sum == savedSum(s)
}

func slotState(s journal.State) (journal.State, error) {
	if s.Slot == "" {
		return journal.State{}, nil
	}
	return journal.Lstat(s.Slot)
}

func savedSum(s journal.State) string {
	f, err := os.Open(s.Slot)
	if err != nil {
		return ""
	}
	defer f.Close()
	return journal.SumOf(f, s.Size)
}

// holds reports whether path, which was just seen as now, is in the state want.
func (r *Run) holds(path string, now, want journal.State) bool {
	if want.IsFile() && now.FileID != want.FileID {
		want.Mode = want.Mode&^setID | now.Mode&want.Mode&setID // A copy may have had to do without.
	}
	switch {
	case want.Staged != "" && now.IsFile():
		return want.Staged == r.present.Staged(path, now)
	case !alike(now, want):
		return false
	case !want.IsFile() || want.Size == 0 || now.Untouched(want) && now.Ctime == want.Ctime:
		return true
	}
	if want.Sum != "" {
		if sum := r.present.Sum(path, now); sum != "" {
			return sum == want.Sum
		}
	}
	if saved, err := os.Open(want.Slot); err == nil {
		defer saved.Close()
		if same, err := r.present.Holds(path, now, saved); err == nil && isSaved(want) {
			return same
		}
	}
	// The contents cannot be compared. So that such a file is known again, it is put back with its time.
	return now.Mtime == want.Mtime
}

// contents opens the regular file of the state s, wherever that now is. path had it at one end of the run.
func (r *Run) contents(path string, s journal.State) (io.ReadCloser, bool) {
	if s.Size == 0 {
		return io.NopCloser(strings.NewReader("")), true
	}
	if isSaved(s) {
		f, err := os.Open(s.Slot)
		return f, err == nil
	}
	for _, place := range r.placesOf(path, s) {
		if now, err := r.present.Whole(place.Path); err == nil && r.holds(place.Path, now, place.State) {
			f, err := r.present.Open(place.Path, now)
			return f, err == nil
		}
		for _, saved := range r.savedLater(place.Path) {
			if isSaved(saved) && same(place.State, saved) {
				f, err := os.Open(saved.Slot)
				return f, err == nil
			}
		}
	}
	return nil, false
}

type place struct {
	Path string
	journal.State
}

// placesOf returns the paths that had the file s at either end of the run, path first.
func (r *Run) placesOf(path string, s journal.State) []place {
	if r.places == nil {
		r.places = map[string][]place{}
		for _, d := range r.deltas {
			for _, end := range []journal.State{d.After, d.Before} {
				if end.Slot != "" {
					r.places[end.Slot] = append(r.places[end.Slot], place{d.Path, end})
				}
			}
		}
	}
	return append([]place{{path, s}}, r.places[s.Slot]...)
}

// savedLater returns the states in which later runs found path.
func (r *Run) savedLater(path string) []journal.State {
	if r.later == nil {
		r.later = map[string][]journal.State{}
		for _, folder := range r.otherFolders(r.records[0].Started) {
			deltas, _ := read(folder) // Without it the contents are not shown.
			for _, d := range deltas {
				r.later[d.Path] = append(r.later[d.Path], d.Before)
			}
		}
	}
	return r.later[path]
}

// otherFolders returns the folders of the other runs that had not ended by then.
func (r *Run) otherFolders(then time.Time) []string {
	folders := map[string]bool{}
	store := Folder(r.stateDir, "")
	entries, _ := os.ReadDir(store) // This run's own folder has been read from it.
	for _, entry := range entries {
		folder := filepath.Join(store, entry.Name())
		if info, err := os.Stat(filepath.Join(folder, journal.ChangesFile)); entry.IsDir() && (err != nil || !info.ModTime().Before(then)) {
			folders[folder] = true
		}
	}
	for _, rec := range r.records {
		delete(folders, Folder(r.stateDir, rec.ID))
	}
	return slices.Sorted(maps.Keys(folders))
}

// overlaps maps each file that another run began to change while one of these ran to that run's ID.
func (r *Run) overlaps() map[string]string {
	found := map[string]string{}
	during := func(d journal.Delta) bool {
		at := time.Unix(0, d.At)
		return slices.ContainsFunc(r.records, func(rec *record.Record) bool {
			return at.After(rec.Started) && at.Before(rec.Started.Add(time.Duration(rec.Duration)*time.Millisecond))
		})
	}
	for _, folder := range r.otherFolders(r.records[0].Started) {
		deltas, err := journal.ReadChanges(folder)
		if err != nil {
			deltas = journal.Noted(folder)
		}
		for _, d := range deltas {
			if during(d) && !d.Held {
				found[d.Path] = filepath.Base(folder)
			}
		}
	}
	return found
}
