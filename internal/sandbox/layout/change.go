package layout

import (
	"maps"
	"path/filepath"
	"strings"

	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/gitrepo"
)

// ForChange returns the zone that decides on a change to path. Unlike
// [Layout.At], it knows the repositories on the way there, however new or deep.
func (l *Layout) ForChange(path string) (Zone, error) {
	zone := l.At(path)
	if zone.Access == Writable && !l.Unprotected {
		if err := l.visit(zone.Path, path); err != nil {
			return zone, err
		}
	}
	return l.Known(path, &gitrepo.Judge{UserHooks: l.Git.UserHooks}), nil
}

// Known is [Layout.ForChange] without the search for repositories, and with git's folders as judge sees them.
func (l *Layout) Known(path string, judge *gitrepo.Judge) Zone {
	zone := l.At(path)
	if zone.Access != Writable && !zone.Builtin {
		return zone
	}
	if control, ok := l.gitControl(path, judge); ok && (zone.Access == Writable || control.Kind != gitrepo.Pointer && control.Kind != gitrepo.Sample) {
		return Zone{Path: control.Path, Access: Protected, Why: whyGit, Builtin: true, Holds: true, Control: control}
	}
	if zone.Access != Writable {
		return zone
	}
	// Some file systems ignore case.
	l.mu.RLock()
	defer l.mu.RUnlock()
	for folded := strings.ToLower(path); len(folded) > len(zone.Path); folded = parent(folded) {
		if spelled, ok := l.Folded[folded]; ok && !fspath.Within(path, spelled) && l.Zones[spelled].Guarded() {
			return l.Zones[spelled]
		}
	}
	return zone
}

// ForLink returns the zone that decides on a symbolic link at path, which is
// otherwise writable. git writes its logs and messages through one.
func (l *Layout) ForLink(path string, judge *gitrepo.Judge) Zone {
	zone := l.At(path)
	root := zone.Path
	if fspath.Within(path, l.Workspace) {
		root = l.Workspace
	}
	if dir := judge.Enclosing(root, path); dir != "" && !l.Unprotected {
		control := gitrepo.Control{Kind: gitrepo.Opaque, Path: path, Dir: dir}
		return Zone{Path: path, Access: Protected, Why: "git would write through a link in its own folder", Holds: true, Control: control}
	}
	return zone
}

// Abandoned returns the folder of the repository to which a protected zone belongs,
// if that is not the workspace's own and has been removed. Otherwise it returns "".
func (l *Layout) Abandoned(zone Zone) string {
	if c := zone.Control; c.Kind != 0 && c.Kind != gitrepo.Pointer && c.Dir != l.Git.Common && !fspath.Exists(c.Dir+"/HEAD") {
		return c.Dir
	}
	if zone.Project == "" || zone.Project == l.Workspace {
		return ""
	}
	if repo, err := gitrepo.Open(zone.Project); repo != nil || err != nil {
		return ""
	}
	return zone.Project
}

// visit protects the repositories between path and root, its writable zone.
func (l *Layout) visit(root, path string) error {
	// A folder is looked at once, unless a .git shows in the path itself.
	again := strings.Contains(path+"/", "/.git/")
	for dir := parent(path); dir != root && fspath.Within(dir, root); dir = parent(dir) {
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

// Changed makes the repositories at and around path be looked at anew.
func (l *Layout) Changed(path string) {
	l.visited.Clear()
	if filepath.Base(path) == ".git" {
		_ = l.forget(filepath.Dir(path)) // The next change there reports a failure.
	} else if project, _, ok := strings.Cut(path, "/.git/"); ok {
		_ = l.forget(project)
	}
}

func (l *Layout) forget(project string) error {
	l.mu.Lock()
	delete(l.Repos, project)
	l.mu.Unlock()
	if !fspath.Exists(project + "/.git") {
		return nil
	}
	return l.protectRepo(project)
}

// Moved forgets the repositories that were in the folder from.
func (l *Layout) Moved(from string) {
	l.visited.Clear()
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.Repos, func(dir string, _ bool) bool { return fspath.Within(dir, from) })
	maps.DeleteFunc(l.Zones, func(path string, zone Zone) bool {
		return zone.Project != "" && fspath.Within(zone.Project, from) && fspath.Within(path, from)
	})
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
func (l *Layout) Writable(path string) bool {
	return l.Known(path, new(gitrepo.Judge)).Access == Writable
}

// Roots returns the writable zones that lie in no other.
func (l *Layout) Roots() (paths []string) {
	for _, zone := range l.Sorted() {
		if zone.Access == Writable && l.Parent(zone.Path).Access != Writable {
			paths = append(paths, zone.Path)
		}
	}
	return paths
}
