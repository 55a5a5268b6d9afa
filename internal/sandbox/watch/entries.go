//go:build linux

package watch

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/base/gitrepo"
	"github.com/remit/remit/internal/sandbox/journal"
	"github.com/remit/remit/internal/sandbox/layout"
)

// create answers a call that makes a name, which do does.
func (w *Watcher) create(c *call, t *target, do func() error) answer {
	if a, ours := w.judge(create, t); !ours {
		return a
	}
	if err := w.takeUmask(c); err != nil {
		return result(err)
	}
	if !t.recorded || t.Exists {
		return w.unrecorded(t, do)
	}
	return w.outcome(t, w.Changes.Create(t.Path, func() (journal.State, error) {
		if err := do(); err != nil {
			return journal.State{}, err
		}
		s, _ := journal.StateAt(t.dir, strings.TrimRight(t.name, "/")) // It is made, whatever has become of it.
		return s, nil
	}))
}

// unrecorded makes a name in a private folder, or fails for one that exists.
func (w *Watcher) unrecorded(t *target, do func() error) answer {
	if t.Exists {
		return answer{errno: unix.EEXIST}
	}
	return result(do())
}

func mkdir(o operand) handler {
	return func(w *Watcher, c *call) answer {
		t := w.entryAt(c, o)
		// An empty folder runs nothing. Among settings it is held all the same, so that one copy takes in all that comes to lie in it.
		t.harmless = !w.holdsFolder(t)
		a := w.create(c, t, func() error { return unix.Mkdirat(t.dir, t.name, uint32(o.after(c, 1))) })
		if t.recorded && filepath.Base(t.Path) == ".git" {
			w.Layout.Changed(t.Path)
		}
		return a
	}
}

// holdsFolder reports whether a folder at t is held as a whole, and not judged by what it holds.
func (w *Watcher) holdsFolder(t *target) bool {
	zone, _ := w.Layout.ForChange(t.Path) // The judgement reports a failure.
	return w.Unmounted == nil && zone.Holds && zone.Control.Kind == 0 && !zone.LeadsToWorktrees(t.Path)
}

func mknod(o operand) handler {
	return func(w *Watcher, c *call) answer {
		t := w.entryAt(c, o)
		return w.create(c, t, func() error { return unix.Mknodat(t.dir, t.name, uint32(o.after(c, 1)), int(o.after(c, 2))) })
	}
}

func symlink(o operand) handler {
	return func(w *Watcher, c *call) answer {
		text, err := c.readString(c.args[0], c.buf[:])
		if err != nil || text == "" {
			return result(errors.Join(err, unix.ENOENT))
		}
		t := w.entryAt(c, o)
		t.becomesLink = !gitrepo.IsLinkProbe(t.Path, text)
		if zones := w.Layout.GuardedBeneath(t.Path); len(zones) > 0 && !t.Exists && t.err == nil && !t.held {
			return w.refuse(zones[0].Path, zones[0])
		}
		return w.create(c, t, func() error { return unix.Symlinkat(text, t.dir, t.name) })
	}
}

func link(fromOperand, toOperand operand) handler {
	return func(w *Watcher, c *call) answer {
		var flags uint32
		if c.nr == unix.SYS_LINKAT {
			flags = uint32(c.args[4])
		}
		if flags&^(unix.AT_SYMLINK_FOLLOW|unix.AT_EMPTY_PATH) != 0 {
			return answer{errno: unix.EINVAL}
		}
		source := fromOperand
		source.follow = flags&unix.AT_SYMLINK_FOLLOW != 0
		from := w.fileWith(c, source, flags&unix.AT_EMPTY_PATH != 0)
		if from.err != nil || !from.Exists {
			return result(errors.Join(from.err, unix.ENOENT))
		}
		to := w.entryAt(c, toOperand)
		to.becomesLink = from.IsLink()
		a, ours := w.judge(create, to)
		if !ours && !a.proceed {
			return a
		} else if to.Exists {
			return answer{errno: unix.EEXIST}
		}
		if to.held && from.nameless && from.IsFile() && from.Names == 0 {
			return result(journal.Duplicate(from.byDescriptor(), to.dir, to.name))
		}
		if a, linkable := w.judgeLinked(from, to); !linkable {
			return a
		} else if !ours {
			return proceed
		}
		if zones := w.Layout.GuardedBeneath(to.Path); len(zones) > 0 && from.IsLink() {
			return w.refuse(zones[0].Path, zones[0])
		}
		do := func() error {
			return unix.Linkat(unix.AT_FDCWD, self(from.file), to.dir, to.name, unix.AT_SYMLINK_FOLLOW)
		}
		if !to.recorded {
			return result(do())
		}
		if from.nameless {
			from.Path = ""
		}
		return w.outcome(to, w.Changes.Link(from.Target, to.Path, do))
	}
}

// judgeLinked judges the old name of a link, as a write through the new one changes both.
func (w *Watcher) judgeLinked(from, to *target) (a answer, linkable bool) {
	// As between mounts. Callers then copy.
	crossing := answer{errno: unix.EXDEV}
	if from.nameless {
		_, removed := w.judgeNameless(modify, from)
		return crossing, removed
	}
	zone, err := w.Layout.ForChange(from.Path)
	switch {
	case err != nil:
		return w.outcome(from, journal.NoteError{Err: err}), false
	case zone.Access == layout.Hidden:
		return w.refuse(from.Path, zone), false
	case from.held || to.held:
		return crossing, from.held && to.held
	case zone.Access == layout.Writable && to.recorded:
		return w.judge(modify, from)
	}
	return crossing, zone.Access == layout.Private && !to.recorded
}

func unlink(o operand, flags int) handler {
	return func(w *Watcher, c *call) answer {
		flags := flags
		if c.nr == unix.SYS_UNLINKAT {
			flags = int(int32(c.args[2]))
		}
		if flags&^unix.AT_REMOVEDIR != 0 {
			return answer{errno: unix.EINVAL}
		}
		t := w.entryAt(c, o)
		if errno := w.removalFails(t, flags != 0); errno != 0 {
			return answer{errno: errno}
		}
		if zone := w.Layout.At(t.Path); zone.Cache != "" && zone.Path == t.Path && !t.isDots() {
			return w.removeCache(t, flags != 0)
		}
		if a := w.judgePrune(t); !a.proceed {
			return a
		}
		t.harmless = flags != 0 || t.Mode.IsDir() // It removes an empty folder, or fails.
		if a, ours := w.judge(remove, t); !ours {
			return a
		}
		do := func() error { return unix.Unlinkat(t.dir, t.name, flags) }
		switch {
		case t.isDots() || t.Mode.IsDir() != (flags != 0):
			return result(do()) // It fails.
		case t.IsLink() && w.Layout.Pinned(t.Path):
			return w.refusePinned(t.Path)
		case !t.recorded:
			return result(do())
		case flags != 0 && !w.Held.Empty() && w.Held.Emptied(t.Path):
			return w.hold(t, layout.Zone{Why: "it holds a protected path"})
		}
		return w.outcome(t, w.Changes.Remove(t.Target, do))
	}
}

// removeCache answers for the folder of a cache, which tools remove to clean it. It is a mount, so it stays.
func (w *Watcher) removeCache(t *target, asFolder bool) answer {
	entries, err := journal.Names(t.Path)
	switch {
	case !asFolder:
		return answer{errno: unix.EISDIR}
	case slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return w.Layout.At(t.Path+"/"+entry.Name()).Path == t.Path }):
		return answer{errno: unix.ENOTEMPTY}
	}
	return result(err)
}

// removalFails returns the error of a removal that the sandbox would stop, but that fails outside too.
func (w *Watcher) removalFails(t *target, asFolder bool) unix.Errno {
	if !t.Exists || t.isDots() || t.held || !t.Mode.IsDir() && !asFolder {
		return 0
	}
	zone, _ := w.Layout.ForChange(t.Path) // The judgement reports a failure.
	switch {
	case zone.Access != layout.Protected && zone.Access != layout.ReadOnly || zone.Holds:
		return 0
	case !asFolder:
		return unix.EISDIR
	case !t.Mode.IsDir():
		return unix.ENOTDIR
	}
	if entries, _ := journal.Names(t.Path); len(entries) > 0 {
		return unix.ENOTEMPTY
	}
	return 0
}
