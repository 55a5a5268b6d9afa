//go:build linux

package watch

import (
	"errors"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/sandbox/layout"
)

func execute(o operand) handler {
	return func(w *Watcher, c *call) answer {
		w.noteExec(int(c.tid))
		w.Changes.Check()
		if first := w.FirstExec; first != nil {
			w.FirstExec = nil
			if err := first(int(c.tid)); err != nil {
				return result(err)
			}
		} else if w.Unmounted != nil {
			// Only the first caller is init's own copy, whose memory cannot be read.
			if _, err := w.locate(c, o); errors.Is(err, unix.EPERM) {
				return result(err)
			}
		}
		return w.read(c, o.followed())
	}
}

// ambient holds what the C library and similar code try on their own, and do
// well without. It is blocked like the rest, but naming it would only mislead.
var ambient = []string{"/run/systemd", "/run/nscd", "/run/udev", "/run/mount", "/run/setrans", "/dev/log", "/dev/pts"}

func isAmbient(path string) bool {
	return fspath.WithinAny(path, ambient)
}

// isPlainRead reports whether c only reads, with nothing to refuse or to name. Several threads may ask at once.
func (w *Watcher) isPlainRead(c *call) bool {
	o, flags := at(0, 1), int(int32(c.args[2]))
	lists, opens := c.nr == unix.SYS_GETDENTS64, c.nr == unix.SYS_OPENAT && flags&(writeFlags|unix.O_PATH) == 0
	if !lists && !opens || c.arch != nativeArch || w.Unmounted != nil || w.Approved != nil {
		return false
	}
	w.answering.RLock()
	defer w.answering.RUnlock()
	if lists || !w.Held.Empty() {
		return w.Held.Empty()
	}
	o.follow = followsLink(flags)
	dir, name, follow, err := w.spelling(c, o)
	if err != nil || !follow && w.plainlyShown(dir, name) {
		return true
	}
	p, err := w.resolve(c, dir, name, follow)
	zone := w.Layout.At(p.path)
	if err != nil || p.open || !zone.Shown() || zone.Withholds() {
		return false
	}
	w.noteOpened(p, zone)
	return true
}

func (w *Watcher) read(c *call, o operand) answer {
	p, err := w.locate(c, o)
	if err != nil || p.open {
		w.noteOpen(p, w.Layout.At(p.path))
		return proceed
	}
	return w.readPlace(p)
}

// plainlyShown spares the walkers of trees a look-up for each file. They open
// one name at a time, in a folder that they have open, and follow no link.
func (w *Watcher) plainlyShown(dir int, name string) bool {
	return dir != unix.AT_FDCWD && !w.holdsUnshown && !strings.Contains(name, "/") && !w.suspectName(name)
}

// noteOpen keeps plainlyShown true. Opens in /proc are never named, and of /dev only the top has absent names.
func (w *Watcher) noteOpen(p place, zone layout.Zone) {
	if p.exists && !zone.Shown() && (zone.Access != layout.System || p.path == "/dev") {
		w.holdsUnshown = true
	}
}

// takeHandle answers an open with O_PATH, which reads nothing.
func (w *Watcher) takeHandle(c *call, o operand) answer {
	p, err := w.locate(c, o)
	if err == nil && w.Held.Removed(p.path) {
		return answer{errno: unix.ENOENT}
	} else if err == nil {
		w.noteOpen(p, w.Layout.At(p.path))
	}
	return proceed
}

func (w *Watcher) readPlace(p place) answer {
	if !w.Approved.Open(p.path) || w.Held.Removed(p.path) {
		return answer{errno: unix.ENOENT}
	}
	zone := w.Layout.At(p.path)
	w.noteOpened(p, zone)
	switch zone.Access {
	case layout.Hidden:
		if p.exists || w.onHost(p.path) != 0 {
			w.Guard.Met(zone)
			w.block(record.Read, p.path, zone.Why, zone.Need(p.path))
			return answer{errno: unix.EACCES}
		}
	case layout.Masked, layout.Private:
		if w.Layout.Withholds(p.path, p.exists) && !isAmbient(p.path) && w.onHost(p.path) != 0 {
			w.block(record.Read, p.path, zone.Why, p.path)
		}
	case layout.System:
		if zone.Path == "/dev" && !p.exists && !isAmbient(p.path) && w.onHost(p.path) != 0 {
			w.block(record.Read, p.path, "the host's devices are hidden", p.path)
		}
	}
	w.noteOpen(p, zone)
	return proceed
}
