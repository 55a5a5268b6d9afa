//go:build linux

package watch

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/gitrepo"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/sandbox/journal"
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
	edit // changes what Landlock does not cover, so it is never left to the kernel
)

// needless reports whether the call would change nothing even without a sandbox.
func (e effect) needless(exists bool) bool { return exists && e <= ensure || !exists && e >= modify }

// judge reports whether the watcher is to make a change, and otherwise gives the answer.
func (w *Watcher) judge(e effect, t *target) (a answer, ours bool) {
	if t.nameless {
		return w.judgeNameless(e, t)
	} else if t.Path == "" {
		return result(t.err), false
	}
	zone, err := w.Layout.ForChange(t.Path)
	if err != nil {
		return w.outcome(t, journal.NoteError{Err: err}), false
	}
	if zone.Holds && (t.harmless || zone.Control.Kind == gitrepo.Pointer && t.Mode.IsDir()) {
		zone = layout.Zone{Access: layout.Writable}
	}
	if t.becomesLink && zone.Access == layout.Writable {
		zone = w.Layout.ForLink(t.Path, new(gitrepo.Judge))
	}
	switch {
	case zone.Guarded() && !zone.Holds:
		return w.judgeGuarded(e, t, zone), false
	case zone.Access != layout.Writable && zone.Access != layout.Private && !zone.Holds:
		return w.judgeOutside(e, t, zone)
	case e != edit && (fspath.WithinAny(t.Path, w.Direct) || t.Mode&fs.ModeDevice != 0 && e <= modify):
		return proceed, false
	case t.err != nil:
		return result(t.err), false
	case !t.Exists && e >= modify:
		return answer{errno: unix.ENOENT}, false
	case t.held:
		w.Held.Touch(t.Path)
		return answer{}, true
	case zone.Access == layout.Private, t.isDots() && e != edit:
		return answer{}, true
	}
	t.recorded = true
	if e.needless(t.Exists) {
		return answer{}, true
	}
	if a, ok := w.Edits.permit(t.Path); !ok {
		return a, false
	}
	// The target was the approved copy, with the host's file beneath it.
	if released, err := w.Approved.Release(t.Path, e == create || e == remove); released || err != nil {
		return w.outcome(t, cmp.Or(err, journal.ErrReplaced)), false
	}
	if zone.Holds {
		return w.hold(t, zone), false
	}
	if !t.Exists && !w.Layout.Unprotected && !w.Layout.Judge(w.Changes.MayWrite).MayCreate(t.Path) {
		w.block(record.Write, t.Path, "it would make a repository of hooks or settings that lie there, which git would then run: remove those first", "")
		return answer{errno: unix.EROFS}, false
	}
	return answer{}, true
}

// hold has the call made anew, on a copy of a protected path.
func (w *Watcher) hold(t *target, zone layout.Zone) answer {
	if err := w.Held.Take(t.Path, zone.Control.Kind > gitrepo.Opaque); err != nil {
		w.block(record.Write, t.Path, fmt.Sprintf("%s, and %v", zone.Why, err), "")
		return answer{errno: unix.EROFS}
	}
	return answer{anew: true}
}

// judgeNameless judges a file that is removed, a pipe or the like, or one of the host's that the command was given.
func (w *Watcher) judgeNameless(e effect, t *target) (a answer, ours bool) {
	if t.err == nil {
		t.err = w.Changes.Release(t.FileID)
	}
	if t.err == nil {
		t.State, t.err = t.state()
	}
	isFile := t.Mode.IsRegular() || t.Mode.IsDir()
	switch {
	case t.err == nil && isFile && t.Names == 0, t.err == nil && e == edit && !filepath.IsAbs(t.Path):
		return answer{}, true
	case e != edit:
		return proceed, false
	case t.err != nil:
		return result(t.err), false
	}
	w.block(record.Write, t.Path, cmp.Or(w.Layout.At(t.Path).Why, "it is a file of the host"), "")
	return answer{errno: unix.EROFS}, false
}

// judgeGuarded refuses a change to a protected or hidden path, unless the call would fail or change nothing anyway.
func (w *Watcher) judgeGuarded(e effect, t *target, zone layout.Zone) answer {
	switch exists := t.Exists || zone.Access == layout.Hidden && w.onHost(t.Path) != 0; {
	case !e.needless(exists):
		return w.refuse(t.Path, zone)
	case !exists:
		return answer{errno: unix.ENOENT}
	case e == create:
		return answer{errno: unix.EEXIST}
	}
	return w.readPlace(place{path: t.Path, exists: true})
}

// judgeOutside names a change that the sandbox stops.
func (w *Watcher) judgeOutside(e effect, t *target, zone layout.Zone) (a answer, ours bool) {
	if t.open && e != edit {
		return proceed, false // Landlock lets the command open its own output again.
	}
	harmless := w.harmless(e, t, zone)
	if !harmless {
		w.block(record.Write, t.Path, zone.Why, w.writeEntry(t.Path, zone))
	}
	mounted := w.Unmounted == nil
	switch {
	case e == edit && !t.Exists:
		return result(cmp.Or[error](t.err, unix.ENOENT)), false
	case e == edit && mounted && zone.Access == layout.System:
		return result(t.err), t.err == nil // Such as the mode of a private terminal. The mounts refuse the rest.
	case zone.Access == layout.Masked && !harmless: // A placeholder has no mount to refuse it.
		return answer{errno: unix.EROFS}, false
	case e == edit, !mounted && (!harmless || zone.Access != layout.System && t.Exists && !e.needless(true)):
		return answer{errno: unix.EROFS}, false
	}
	return proceed, false
}

// outcome answers a call that the watcher has made, or has tried to.
func (w *Watcher) outcome(t *target, err error) answer {
	if busy, ok := errors.AsType[journal.Busy](err); ok {
		return answer{again: busy}
	}
	if errors.Is(err, journal.ErrReplaced) {
		return answer{anew: true}
	}
	if _, ok := errors.AsType[journal.UnlinkError](err); ok {
		w.block(record.Write, t.Path, err.Error(), "")
		return answer{errno: unix.EROFS}
	}
	if _, ok := errors.AsType[journal.NoteError](err); ok {
		w.block(record.Write, t.Path, err.Error(), "")
	}
	return result(err)
}

// refuse answers for a guarded path.
func (w *Watcher) refuse(path string, zone layout.Zone) answer {
	w.block(record.Write, path, zone.Why, zone.Need(path))
	if zone.Access == layout.Hidden {
		w.Guard.Met(zone)
		return answer{errno: unix.EACCES}
	}
	return answer{errno: unix.EROFS}
}

// harmless reports whether a change outside the writable zones is no block: it
// works, or would fail on the host too, or is one that programs do without.
func (w *Watcher) harmless(e effect, t *target, zone layout.Zone) bool {
	switch {
	case zone.Path == "/proc":
		name, _, _ := strings.Cut(strings.TrimPrefix(t.Path, "/proc/"), "/")
		return !t.Exists || strings.Trim(name, "0123456789") == ""
	case zone.Path == "/dev" && t.Exists && (e == write || e == modify), isAmbient(t.Path):
		return true
	case strings.Contains(t.Path+"/", "/__pycache__/"), isProbe(t.Path):
		return true
	case t.harmless && e == edit && strings.Contains(t.Path, "/objects/"): // git touches a borrowed object, or else copies it.
		return true
	case zone.Access == layout.Masked && !t.Exists && e == create && w.onHost(t.Path) != 0:
		return false // mkdir -p gives up here, though the host has the folder.
	case t.Exists || w.onHost(t.Path) != 0:
		return e.needless(true)
	}
	return e.needless(false) || w.onHost(filepath.Dir(t.Path)) != unix.S_IFDIR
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

// makesChangesIn reports whether the changes at path are the watcher's to make.
func (w *Watcher) makesChangesIn(path string) bool {
	zone := w.Layout.At(path)
	return zone.Access == layout.Writable || zone.Holds || zone.Access == layout.Private && !fspath.WithinAny(path, w.Direct)
}

func (w *Watcher) isProtected(t *target) bool {
	zone, _ := w.Layout.ForChange(t.Path) // The judgement reports a failure.
	return !t.nameless && zone.Access == layout.Protected && !zone.Holds
}
