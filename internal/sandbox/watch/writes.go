//go:build linux

package watch

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/layout"
	"github.com/remit/remit/internal/record"
)

// An effect is what a call does to a path.
type effect int

const (
	create effect = iota // fails if the path exists
	ensure               // creates it, or only reads it
	write                // creates or modifies it
	modify               // this and the rest fail if it is absent
	remove
	stamp // sets its owner or times, which the record does not count as a change
)

func (e effect) creates() bool { return e <= write }

// needless reports whether the call would change nothing even without a sandbox.
func (e effect) needless(exists bool) bool { return exists && e <= ensure || !exists && e >= modify }

func change(e effect, o operand) handler {
	return func(w *Watcher, c *call) answer {
		p, err := w.locate(c, o)
		if err != nil {
			return result(err)
		}
		// An inherited file is on the host's own mount, and Landlock does not
		// cover its mode, owner or times.
		if p.held && e >= modify && c.nr != unix.SYS_TRUNCATE {
			zone := w.Layout.At(p.path)
			if (zone.Access == layout.ReadOnly || zone.Access == layout.Masked) && w.onHost(p.path) != 0 {
				return w.refuse(p.path, zone)
			}
		}
		if w.Unmounted != nil && (e == modify || e == stamp) && w.onHost(p.path) != 0 {
			if zone := w.Layout.At(p.path); zone.Access == layout.System && filepath.IsAbs(p.path) {
				return answer{errno: unix.EROFS}
			}
		}
		return w.changePlace(c, e, p)
	}
}

// setTimes answers a call for which no path means the descriptor itself.
func setTimes(o operand) handler {
	byPath, byDescriptor := change(stamp, o), change(stamp, descriptor())
	return func(w *Watcher, c *call) answer {
		if c.args[o.path] == 0 {
			return byDescriptor(w, c)
		}
		return byPath(w, c)
	}
}

// change refuses a call that it cannot follow: the record must not miss a change.
func (w *Watcher) change(c *call, e effect, o operand) answer {
	p, err := w.locate(c, o)
	if err != nil {
		return result(err)
	}
	return w.changePlace(c, e, p)
}

func (w *Watcher) changePlace(c *call, e effect, p place) answer {
	a := w.noteChange(e, p)
	if a.proceed && (e.creates() || w.Unmounted != nil && e == modify) {
		var makes string
		if !p.exists {
			makes = p.path
		}
		w.Guard.LetThrough(int(c.tid), int(c.nr), makes)
	}
	return a
}

func (w *Watcher) noteChange(e effect, p place) answer {
	if e == ensure && p.exists {
		return w.readPlace(p)
	}
	a, writable := w.judge(e, p)
	if !writable || e == stamp || e.needless(p.exists) {
		return a
	}
	if w.Unmounted != nil && e == remove && w.Layout.Pinned(p.path) {
		return answer{errno: unix.EBUSY}
	}
	if err := w.Held.Release(p.path, e == create); err != nil {
		return result(err)
	}
	if p.exists {
		return w.noted(p.path, w.Journal.Touch(p.path))
	}
	return w.noted(p.path, w.Journal.TouchAbsent(p.path))
}

func (w *Watcher) noted(path string, err error) answer {
	if err == nil {
		return proceed
	}
	w.block(record.Write, path, "remit could not note the change: "+err.Error(), "")
	return result(err)
}

// judge names a change that the sandbox stops, and reports whether the change
// would reach the host.
func (w *Watcher) judge(e effect, p place) (a answer, writable bool) {
	if !filepath.IsAbs(p.path) {
		return proceed, false // A pipe or a socket.
	}
	zone := w.Layout.At(p.path)
	if zone.Access == layout.Writable {
		if err := w.Guard.Visit(zone.Path, p.path); err != nil {
			return w.noted(p.path, err), false
		}
		if control, ok := w.Layout.GitControl(p.path); ok && e != stamp {
			zone = control
		} else {
			zone = w.Layout.At(p.path)
		}
	}
	switch {
	case zone.Access == layout.Writable:
		return proceed, true
	case zone.Access == layout.Private, p.held && !zone.Guarded():
	case zone.Guarded():
		if !e.needless(p.exists || zone.Access == layout.Hidden && w.onHost(p.path) != 0) {
			return w.refuse(p.path, zone), false
		}
	case !w.harmless(e, p, zone):
		w.block(record.Write, p.path, zone.Why, w.writeEntry(p.path, zone))
		if w.Unmounted != nil {
			return answer{errno: unix.EROFS}, false
		}
	case w.Unmounted != nil && zone.Access != layout.System && !e.needless(p.exists) && p.exists:
		return answer{errno: unix.EROFS}, false
	}
	return proceed, false
}

// refuse answers for a guarded path, which may have no mount since it does not exist.
func (w *Watcher) refuse(path string, zone layout.Zone) answer {
	var need string
	if zone.Builtin {
		w.Guard.Suspect()
		if w.onHost(zone.Path) != 0 && filepath.Base(zone.Path) != ".git" {
			need = zone.Path
		}
	} else if zone.Guarded() {
		w.Guard.Met(zone)
	}
	w.block(record.Write, path, zone.Why, need)
	if zone.Access == layout.Hidden {
		return answer{errno: unix.EACCES}
	}
	return answer{errno: unix.EROFS}
}

// harmless reports whether a change outside the writable zones is no block: it
// works, or would fail on the host too, or is one that programs do without.
func (w *Watcher) harmless(e effect, p place, zone layout.Zone) bool {
	switch {
	case zone.Path == "/proc":
		name, _, _ := strings.Cut(strings.TrimPrefix(p.path, "/proc/"), "/")
		return !p.exists || strings.Trim(name, "0123456789") == ""
	case zone.Path == "/dev" && p.exists && (e == write || e == modify), isAmbient(p.path):
		return true
	case strings.Contains(p.path+"/", "/__pycache__/"):
		return true
	case zone.Access == layout.Masked && !p.exists && e == create && w.onHost(p.path) != 0:
		return false // mkdir -p gives up here, though the host has the folder.
	case p.exists || w.onHost(p.path) != 0:
		return e.needless(true)
	}
	return e.needless(false) || w.onHost(filepath.Dir(p.path)) != unix.S_IFDIR
}

// writeEntry returns the sandbox.write entry for path. One that does not exist grants nothing.
func (w *Watcher) writeEntry(path string, zone layout.Zone) string {
	if w.onHost(path) == 0 {
		path = filepath.Dir(path)
	}
	if !zone.Grantable(path) {
		return ""
	}
	return path
}

func symlink(o operand) handler {
	return func(w *Watcher, c *call) answer {
		p, err := w.locate(c, o)
		if err != nil {
			return result(err)
		}
		if zones := w.Layout.GuardedBeneath(p.path); len(zones) > 0 && !p.exists {
			return w.refuse(zones[0].Path, zones[0])
		}
		return w.changePlace(c, create, p)
	}
}

// link notes the old name too, as a write through the new one changes both.
func link(from, to operand) handler {
	return func(w *Watcher, c *call) answer {
		source := from
		source.follow = c.nr == unix.SYS_LINKAT && c.args[4]&unix.AT_SYMLINK_FOLLOW != 0
		if p, err := w.locate(c, source); err == nil && p.exists {
			if a := w.noteLinked(p); !a.proceed {
				return a
			}
		}
		return w.change(c, create, to)
	}
}

func (w *Watcher) noteLinked(p place) answer {
	if zone := w.Layout.At(p.path); zone.Access != layout.Writable && !zone.Guarded() {
		if w.Unmounted != nil && zone.Access != layout.Private {
			return answer{errno: unix.EXDEV}
		}
		return proceed // It is on another mount, and callers fall back to a copy.
	}
	return w.noteChange(modify, p)
}

func rename(fromOperand, toOperand operand) handler {
	return func(w *Watcher, c *call) answer {
		from, err := w.locate(c, fromOperand)
		if err != nil {
			return result(err)
		}
		to, err := w.locate(c, toOperand)
		if err != nil {
			return result(err)
		}
		w.Guard.LetThrough(int(c.tid), int(c.nr), "")
		a, fromWritable := w.judge(remove, from)
		if !a.proceed || !from.exists {
			if zone := w.Layout.At(from.path); from.exists && w.Unmounted != nil && outside(zone) && !zone.Guarded() {
				w.judge(write, to) // The record names both ends, as it does where a mount refuses.
			}
			return a
		}
		a, toWritable := w.judge(write, to)
		if w.Unmounted != nil && a.proceed && fromWritable != toWritable {
			return answer{errno: unix.EXDEV} // As between mounts. Callers then copy, which is noted.
		}
		if w.Unmounted != nil && a.proceed && w.Layout.Pinned(to.path) {
			return w.refusePinned(to.path)
		}
		if !fromWritable || !toWritable {
			return a
		}
		if a := w.judgeFolderMove(from.path, to.path); !a.proceed {
			return a
		}
		if to.exists && c.nr == unix.SYS_RENAMEAT2 && c.args[4]&unix.RENAME_EXCHANGE != 0 {
			if a := w.judgeFolderMove(to.path, from.path); !a.proceed {
				return a
			}
		}
		if err := errors.Join(w.Held.Release(from.path, true), w.Held.Release(to.path, true)); err != nil {
			return result(err)
		}
		return w.noted(to.path, w.Journal.Move(from.path, to.path))
	}
}

// judgeFolderMove stops a rename that would carry a guarded path off, or put one in place.
func (w *Watcher) judgeFolderMove(from, to string) answer {
	if w.Layout.Pinned(from) {
		return w.refusePinned(from)
	}
	info, err := os.Lstat(from)
	if err != nil || info.Mode().IsRegular() {
		return proceed
	}
	for _, zone := range w.Layout.GuardedBeneath(to) {
		if _, err := os.Lstat(from + strings.TrimPrefix(zone.Path, to)); err == nil || !info.IsDir() {
			return w.refuse(zone.Path, zone)
		}
	}
	if zone, ok := w.Layout.MovedMatch(from, to); ok {
		return w.refuse(zone.Path, zone)
	}
	w.Guard.FolderMoved()
	return proceed
}
