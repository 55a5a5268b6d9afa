//go:build linux

package watch

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/gitrepo"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/sandbox/journal"
	"github.com/remit/remit/internal/sandbox/layout"
)

func rename(fromOperand, toOperand operand) handler {
	return func(w *Watcher, c *call) answer {
		var flags uint
		if c.nr == unix.SYS_RENAMEAT2 {
			flags = uint(uint32(c.args[4]))
		}
		exchange := flags == unix.RENAME_EXCHANGE
		if !exchange && flags&^unix.RENAME_NOREPLACE != 0 {
			return answer{errno: unix.EINVAL}
		}
		from, to := w.entryAt(c, fromOperand), w.entryAt(c, toOperand)
		switch {
		case from.Path == "" || to.Path == "":
			return result(errors.Join(from.err, to.err))
		case from.err == nil && to.err != nil && !to.held && w.makesChangesIn(to.Path):
			return result(to.err)
		case from.err == nil && to.err == nil && (from.isDots() || to.isDots()):
			return result(unix.Renameat2(from.dir, from.name, to.dir, to.name, flags)) // It fails.
		}
		// Outside the settings, a folder is judged by what it holds.
		from.harmless = from.Mode.IsDir() && (!to.Exists || to.Mode.IsDir()) && (!w.holdsFolder(from) || !w.holdsFolder(to))
		to.harmless = from.harmless
		from.becomesLink, to.becomesLink = exchange && to.IsLink(), from.IsLink()
		a, fromOurs := w.judge(remove, from)
		if !from.Exists || a.anew || a.again != nil {
			return a
		}
		if to.Exists && flags == unix.RENAME_NOREPLACE {
			return answer{errno: unix.EEXIST}
		}
		b, toOurs := w.judge(write, to)
		switch {
		case !fromOurs && !a.proceed:
			return a
		case !toOurs && !b.proceed:
			return b
		case fromOurs && toOurs && !exchange && w.crossesSettings(from, to):
			return w.holdBoth(from, to)
		case from.held != to.held && (from.recorded || to.recorded):
			return w.transfer(from, to, exchange)
		case from.recorded != to.recorded, from.held != to.held:
			return answer{errno: unix.EXDEV} // As between mounts. Callers then copy, which is noted.
		case !fromOurs && !toOurs:
			return proceed
		case !from.recorded && !from.held && w.Layout.At(from.Path).Access != w.Layout.At(to.Path).Access:
			return answer{errno: unix.EXDEV}
		}
		return w.move(from, to, flags)
	}
}

// crossesSettings reports whether a folder of the host is renamed between the settings and an ordinary place.
func (w *Watcher) crossesSettings(from, to *target) bool {
	if !from.Mode.IsDir() || to.Exists || from.held {
		return false
	}
	isOrdinary := func(t *target) bool {
		zone, err := w.Layout.ForChange(t.Path)
		return err == nil && zone.Access == layout.Writable && !w.Layout.HoldsZone(t.Path) && len(w.Layout.GuardedBeneath(t.Path)) == 0
	}
	crosses := w.holdsFolder(from) && isOrdinary(to) || w.holdsFolder(to) && isOrdinary(from)
	return crosses && !w.Layout.Pinned(from.Path) && !w.Layout.Pinned(to.Path)
}

// holdBoth has a rename made anew among the copies, so that it is held as a whole.
func (w *Watcher) holdBoth(from, to *target) answer {
	for _, t := range []*target{from, to} {
		if !t.held && w.Held.Take(t.Path, false) != nil {
			return w.refuseFolder(to.Path)
		}
	}
	return answer{anew: true}
}

func (w *Watcher) move(from, to *target, flags uint) answer {
	exchange := flags == unix.RENAME_EXCHANGE
	if to.err != nil || exchange && !to.Exists {
		return result(errors.Join(to.err, unix.ENOENT))
	}
	if a := w.judgeMove(from, to); !a.proceed {
		return a
	}
	if exchange {
		if w.Held.Beneath(from.Path) && !from.held {
			return w.refuseFolder(from.Path)
		}
		if a := w.judgeMove(to, from); !a.proceed {
			return a
		}
	}
	do := func() error { return unix.Renameat2(from.dir, from.name, to.dir, to.name, flags) }
	if !from.recorded {
		return result(do())
	}
	if _, err := w.Approved.Release(to.Path, true); err != nil {
		return result(err)
	}
	err := w.Changes.Rename(from.Target, to.Target, exchange, do)
	if err == nil && from.Mode.IsDir() {
		w.Held.Move(from.Path, to.Path)
		w.Layout.Moved(from.Path)
		w.Layout.Changed(to.Path)
	}
	return w.outcome(to, err)
}

// transfer moves a file between the host and the copy of a protected path, by copying it.
// So what is judged or held is a file to which the command has no descriptor.
func (w *Watcher) transfer(from, to *target, exchange bool) answer {
	switch {
	case from.Mode.IsDir() || exchange:
		return w.refuseFolder(to.Path)
	case to.Mode.IsDir():
		return answer{errno: unix.EISDIR}
	case w.Layout.Pinned(from.Path) || w.Layout.Pinned(to.Path) && to.IsLink():
		return w.refusePinned(from.Path)
	}
	if a := w.judgeMove(from, to); !a.proceed {
		return a
	}
	if to.recorded {
		if err := w.Changes.Put(to.Target, from.byDescriptor()); err != nil {
			return w.outcome(to, err)
		}
		return result(unix.Unlinkat(from.dir, from.name, 0))
	}
	const temp = ".remit-moved"
	if err := journal.Duplicate(from.byDescriptor(), to.dir, temp); err != nil {
		return result(err)
	}
	if err := w.Changes.Remove(from.Target, func() error { return unix.Unlinkat(from.dir, from.name, 0) }); err != nil {
		_ = unix.Unlinkat(to.dir, temp, 0) // The call fails for the first error.
		return w.outcome(from, err)
	}
	return result(unix.Renameat(to.dir, temp, to.dir, to.name))
}

func (w *Watcher) refuseFolder(path string) answer {
	w.block(record.Write, path, "a folder cannot be renamed to or from a protected path: mv copies it instead, so for git mv use mv and then git add -A", "")
	return answer{errno: unix.EXDEV}
}

// judgeMove stops a rename that would carry a guarded path off, or put one in place.
func (w *Watcher) judgeMove(from, to *target) answer {
	if w.Layout.Pinned(from.Path) || w.Layout.Pinned(to.Path) && !to.held {
		return w.refusePinned(from.Path)
	}
	if zones := w.Layout.GuardedBeneath(to.Path); len(zones) > 0 && from.IsLink() && !to.held {
		return w.refuse(zones[0].Path, zones[0])
	}
	if !from.Mode.IsDir() {
		return proceed
	}
	if w.Layout.HoldsZone(from.Path) {
		return w.refusePinned(from.Path)
	}
	if !from.recorded && !from.held {
		return proceed
	}
	before, after := w.Layout.Judge(w.Changes.MayWrite), w.Layout.Judge(w.Changes.MayWrite)
	after.From, after.To = from.Path, to.Path
	if to.recorded && !w.Layout.Unprotected && !after.MayCreate(to.Path) || w.Held.Beneath(to.Path) && !to.held {
		return w.refuseFolder(to.Path)
	}
	a := proceed
	err := journal.AsInit(func() error {
		return filepath.WalkDir(from.Path, func(path string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			if a = w.judgeCarried(path, entry, before, after); !a.proceed {
				return fs.SkipAll
			}
			return nil
		})
	})
	if err != nil && a.proceed {
		return w.outcome(from, journal.NoteError{Err: err})
	}
	return a
}

// judgeCarried judges one path in a folder that is renamed.
func (w *Watcher) judgeCarried(path string, entry fs.DirEntry, before, after *gitrepo.Judge) answer {
	moved := after.To + path[len(after.From):]
	was, will := w.Layout.Known(path, before), w.Layout.Known(moved, after)
	isLink := entry.Type() == fs.ModeSymlink
	switch {
	case was.Guarded() && !was.Holds:
		return w.refuse(path, was)
	case will.Guarded() && !will.Holds:
		return w.refuse(moved, will)
	case isLink && len(w.Layout.GuardedBeneath(moved)) > 0:
		return w.refuseFolder(moved)
	case isLink && !will.Holds:
		was, will = w.Layout.ForLink(path, before), w.Layout.ForLink(moved, after)
	}
	_, _, isCopy := w.Held.Locate(after.From)
	if entry.IsDir() || isCopy || !was.Holds && !will.Holds {
		return proceed
	}
	// In a repository that moves as a whole, all stays as protected as it was.
	if owner := was.Project + was.Control.Dir; owner != "" && fspath.Within(owner, after.From) {
		if will.Control.Kind == 0 && was.Control.Kind == 0 || will.Control.Kind != 0 && after.MayMove(will.Control) {
			return proceed
		}
	}
	if was.Holds {
		text, err := gitrepo.ReadFile(path)
		if !entry.Type().IsRegular() || err != nil || was.Control.Kind == 0 || !before.Harmless(was.Control, text, nil) {
			return w.refuseFolder(path)
		}
	}
	if will.Holds && (will.Control.Kind == 0 || !after.IsHarmless(will.Control, path)) {
		return w.refuseFolder(moved)
	}
	return proceed
}

func (w *Watcher) refusePinned(path string) answer {
	zones := w.Layout.GuardedBeneath(path)
	if len(zones) == 0 || slices.ContainsFunc(zones, func(z layout.Zone) bool { return z.Cause != layout.EnvFile }) {
		w.block(record.Write, path, "it leads to a protected or hidden path", "")
		return answer{errno: unix.EBUSY}
	}
	for _, zone := range zones {
		w.block(record.Write, zone.Path, zone.Why, zone.Need(zone.Path))
	}
	return answer{errno: unix.EBUSY}
}
