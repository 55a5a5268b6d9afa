package layout

import (
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/remit/remit/internal/base/fspath"
)

// ForChange returns the zone that decides on a change to path. Unlike
// [Layout.At], it knows the repositories on the way there, however new or deep.
func (l *Layout) ForChange(path string) (Zone, error) {
	zone := l.At(path)
	if zone.Access != Writable {
		return zone, nil
	}
	if err := l.visit(zone.Path, path); err != nil {
		return zone, err
	}
	return l.withoutLooking(path), nil
}

func (l *Layout) withoutLooking(path string) Zone {
	zone := l.At(path)
	if zone.Access != Writable {
		return zone
	}
	if control, ok := l.gitControl(path); ok {
		return control
	}
	// Some file systems ignore case.
	l.mu.RLock()
	defer l.mu.RUnlock()
	for folded := strings.ToLower(path); len(folded) > len(zone.Path); folded = filepath.Dir(folded) {
		if spelled, ok := l.Folded[folded]; ok && !fspath.Within(path, spelled) && l.Zones[spelled].Guarded() {
			return l.Zones[spelled]
		}
	}
	return zone
}

// visit protects the repositories between path and root, its writable zone.
func (l *Layout) visit(root, path string) error {
	// A folder is looked at once, unless a .git shows in the path itself.
	again := strings.Contains(path+"/", "/.git/")
	for dir := filepath.Dir(path); dir != root && fspath.Within(dir, root); dir = filepath.Dir(dir) {
		if _, seen := l.visited.LoadOrStore(dir, true); seen && !again {
			break
		}
		if !l.hasRepo(dir) && fspath.Exists(dir+"/.git") {
			if err := l.protectRepo(dir); err != nil {
				return err
			}
		}
	}
	return nil
}

// MovedMatch finds a guarded path that a rename of the folder from to to would carry off or put in place.
func (l *Layout) MovedMatch(from, to string) (match Zone, found bool) {
	l.visited.Clear()
	_ = filepath.WalkDir(from, func(path string, _ fs.DirEntry, _ error) error {
		for _, name := range []string{path, to + strings.TrimPrefix(path, from)} {
			if match = l.withoutLooking(name); match.Guarded() {
				found = true
				return fs.SkipAll
			}
		}
		return nil
	})
	return match, found
}

// HoldsZone reports whether a mount lies at or beneath path.
func (l *Layout) HoldsZone(path string) bool {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.holds(path, func(z Zone) bool { return !z.Guarded() })
}

// Direct returns the private zones in which a command may make its own changes.
// Landlock's rights pass down through mounts, so one above a writable zone is not among them.
func (l *Layout) Direct() (paths []string) {
	for _, zone := range l.Sorted() {
		if zone.Access == Private && !l.holds(zone.Path, func(z Zone) bool { return z.Access == Writable }) {
			paths = append(paths, zone.Path)
		}
	}
	return paths
}

// Writable reports whether a command may change path.
func (l *Layout) Writable(path string) bool { return l.withoutLooking(path).Access == Writable }

// Roots returns the writable zones that lie in no other.
func (l *Layout) Roots() (paths []string) {
	for _, zone := range l.Sorted() {
		if zone.Access == Writable && l.Parent(zone.Path).Access != Writable {
			paths = append(paths, zone.Path)
		}
	}
	return paths
}
