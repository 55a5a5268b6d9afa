package journal

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/base/gitrepo"
)

// A few small files that were only moved are copied too, so that their old
// names can be shown and put back even after the new ones have changed.
const (
	maxMovedCopies = 256
	maxMovedCopy   = 1 << 20
)

// Finish writes the list of changes, with those that are held, once the command's processes are dead.
func (r *Recorder) Finish(held []Delta) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	deltas := append(r.compare(true), held...)
	slices.SortStableFunc(deltas, func(a, b Delta) int { return strings.Compare(a.Path, b.Path) })
	return r.write(deltas)
}

// compare returns the noted paths that differ from before. With knowsLeft, it leaves out what only others changed.
func (r *Recorder) compare(knowsLeft bool) []Delta {
	paths := slices.Sorted(maps.Keys(r.paths))
	deltas := make([]Delta, len(paths))
	Examine(len(paths), func(present *Examiner, i int) {
		e := r.paths[paths[i]]
		now, err := present.Whole(paths[i])
		if err != nil {
			now = e.left
		}
		deltas[i] = Delta{Path: paths[i], Before: e.before, After: now, At: e.at, Unknown: err != nil}
	})
	var present Examiner
	defer present.Close()
	now := make([]*file, len(deltas))
	for i, d := range deltas {
		now[i] = r.fileOf(Target{d.Path, d.After})
		if f := now[i]; f != nil && f.writing && !f.made {
			f.left, f.writing = d.After, false
		}
	}
	same := map[*file]bool{}
	for i := range deltas {
		d, e, f := &deltas[i], r.paths[paths[i]], now[i]
		diverged := knowsLeft && e.diverged(d.After, f)
		if f != nil {
			if _, known := same[f]; !known {
				same[f] = !f.made && (!f.opened || r.holdsFirst(&present, f, *d))
			}
			if d.After.Slot = f.slot; !same[f] {
				d.After.Slot += "w"
			}
			if d.After.Untouched(f.left) && !f.writing {
				d.After.Sum = f.left.Sum
			}
		}
		d.Shared = e.shared || diverged || f != nil && f.shared || e.was != nil && e.was.shared
		if diverged && r.unchanged(e) || !d.Unknown && r.isAsBefore(&present, e, *d) {
			d.Path = ""
		}
	}
	deltas = slices.DeleteFunc(deltas, func(d Delta) bool { return d.Path == "" })
	r.settleSlots(deltas)
	addSums(deltas)
	r.addStaged(deltas)
	return deltas
}

// holdsFirst reports whether d's path now has the contents that f had at first.
func (r *Recorder) holdsFirst(present *Examiner, f *file, d Delta) bool {
	var first descriptor
	var err error
	switch names := f.names; {
	case d.After.Size != f.first.Size:
		return false
	case f.saved == copied || f.saved == linked:
		first, err = r.openSlot(f)
	case d.After.FileID == f.first.FileID:
		return d.After.Mtime == f.first.Mtime && d.After.Ctime == f.first.Ctime
	case len(names) > 0 && !f.opened:
		var fd int
		fd, _, err = openRegular(unix.AT_FDCWD, names[len(names)-1], f.first.Inode)
		first = descriptor(fd)
	default:
		return false
	}
	if err != nil {
		return false
	}
	defer first.Close()
	same, _ := present.Holds(d.Path, d.After, first) // What cannot be read is not known to be the same.
	return same
}

func (r *Recorder) isAsBefore(present *Examiner, e *entry, d Delta) bool {
	b, a := d.Before, d.After
	switch {
	case b.Exists != a.Exists || b.Mode != a.Mode || b.Link != a.Link || b.Attrs != a.Attrs && b.Attrs != UnknownAttrs:
		return false
	case !a.IsFile() || a.Slot == b.Slot:
		return true
	}
	return e.was != nil && r.holdsFirst(present, e.was, d)
}

// settleSlots marks the deltas whose earlier contents are lost, and empties the slots that none needs.
func (r *Recorder) settleSlots(deltas []Delta) {
	live, needed := map[string]string{}, map[string]bool{}
	for _, d := range deltas {
		live[d.After.Slot] = d.Path
	}
	copies := maxMovedCopies
	for i := range deltas {
		d, f := &deltas[i], r.paths[deltas[i].Path].was
		if f == nil {
			d.Lost = d.Before.IsFile() && d.Before.Size > 0
			continue
		}
		holder := live[f.slot]
		moved := holder != "" && holder != d.Path
		if f.saved == unsaved && (holder == "" || moved && copies > 0 && f.first.Size <= maxMovedCopy) {
			copies--
			for _, name := range presentNames(f.names, f.first.FileID) {
				if f.saved == unsaved && name.Untouched(f.left) && r.copyIn(name, f.slot, true) == nil {
					f.saved = copied
				}
			}
		}
		needed[f.slot] = true
		if f.saved == linked || holder != "" {
			d.Before.Mtime = f.left.Mtime // The run may have set it, and the file is known by it.
		}
		d.Before.Sum = f.first.Sum
		d.Lost = f.saved != copied && f.saved != linked && holder == "" && d.Before.Size > 0
	}
	for _, e := range r.paths {
		if f := e.was; f != nil && f.saved != unsaved && !needed[f.slot] {
			_ = unix.Unlinkat(r.folder, f.slot, 0) // It only takes space.
		}
	}
}

// addSums spends the budget on modified files first, as losing those costs most.
func addSums(deltas []Delta) {
	moved := map[string]bool{}
	for _, d := range deltas {
		moved[d.Before.Slot] = true
	}
	var hashed []*Delta
	room := int64(maxHashedRun)
	for _, existed := range []bool{true, false} {
		for i := range deltas {
			d := &deltas[i]
			wanted := d.Before.Exists == existed && d.After.IsFile() && d.After.Sum == "" && !d.Unknown
			if wanted && d.After.Size <= min(room, MaxHashedFile) && (len(hashed) < maxMovedCopies || !moved[d.After.Slot]) {
				hashed, room = append(hashed, d), room-d.After.Size
			}
		}
	}
	Examine(len(hashed), func(present *Examiner, i int) {
		hashed[i].After.Sum = present.Sum(hashed[i].Path, hashed[i].After)
	})
}

func (r *Recorder) addStaged(deltas []Delta) {
	var present Examiner
	defer present.Close()
	for i := range deltas {
		d := &deltas[i]
		if filepath.Base(d.Path) != "index" {
			continue
		}
		d.After.Staged = present.Staged(d.Path, d.After)
		if saved, err := r.openSlot(&file{slot: d.Before.Slot}); err == nil {
			d.Before.Staged = gitrepo.IndexDigest(saved, filepath.Dir(d.Path))
			saved.Close()
		}
	}
}

func (r *Recorder) write(deltas []Delta) error {
	const temp = ChangesFile + ".new"
	list, err := EncodeChanges(deltas)
	if err != nil {
		return err
	}
	fd, err := unix.Openat(r.folder, temp, unix.O_WRONLY|unix.O_CREAT|unix.O_TRUNC|unix.O_CLOEXEC, 0o600)
	if err == nil {
		f := os.NewFile(uintptr(fd), temp)
		_, err = f.Write(list)
		err = cmp.Or(err, f.Close())
	}
	if err == nil {
		err = unix.Renameat(r.folder, temp, r.folder, ChangesFile)
	}
	if err != nil {
		return fmt.Errorf("cannot list the changes: %w", err)
	}
	return nil
}

// Recover writes the list of changes of a run whose recorder could not, from
// its notes. A file that has changed after alive is not taken for the run's work.
func Recover(folder string, notes *os.File, alive time.Time) ([]Delta, error) {
	dir, err := os.Open(folder)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	r := NewRecorder(notes, int(dir.Fd()), Tree{})
	noted, err := readEntries(notes)
	if err != nil {
		return nil, err
	}
	for _, d := range noted {
		r.paths[d.Path] = &entry{before: d.Before, left: d.Before, at: d.At, was: r.recoverFile(d.Before)}
	}
	deltas := r.compare(false)
	for i, d := range deltas {
		deltas[i].Unknown = d.Unknown || !d.After.Mode.IsDir() && d.After.Ctime > alive.UnixNano()
	}
	return deltas, r.write(deltas)
}

// recoverFile returns the regular file of a noted state, or nil.
func (r *Recorder) recoverFile(s State) *file {
	if s.Slot == "" {
		return nil
	}
	f := r.files[s.FileID]
	if f == nil || f.slot != s.Slot {
		f = &file{slot: s.Slot, first: s, left: s}
		r.files[s.FileID] = f
	}
	if saved, _ := StateAt(r.folder, s.Slot); saved.Exists && saved.Size == s.Size {
		f.saved, f.opened, f.writing = copied, true, true
	}
	number, _ := strconv.Atoi(filepath.Base(s.Slot)) // The recorder counts them.
	r.slots = max(r.slots, number)
	return f
}
