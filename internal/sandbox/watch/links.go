//go:build linux

package watch

import (
	"errors"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/sandbox/layout"
)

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
