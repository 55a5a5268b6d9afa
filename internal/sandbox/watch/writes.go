//go:build linux

package watch

import (
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/sandbox/layout"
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
		need = zone.Need(path)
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
