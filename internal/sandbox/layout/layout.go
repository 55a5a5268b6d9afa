// Package layout works out what a confined command sees of the file system.
//
// [Build] turns the workspace and the policy's paths into zones. The sandbox
// mounts those zones, and its watcher asks [Layout.At] to explain an access,
// so that what is enforced and what is reported come from one table.
package layout

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/gitrepo"
)

// Access is what a command may do in a zone.
type Access int

const (
	// ReadOnly shows the host's files.
	ReadOnly Access = iota
	// Writable shows the host's files, and changes reach the host.
	Writable
	// Protected lies in a writable zone. A change to it is held or refused.
	Protected
	// Hidden cannot be read, written or created.
	Hidden
	// Masked shows nothing of the host but the zones beneath it.
	Masked
	// Private is writable, and its changes never reach the host's files.
	Private
	// System is the sandbox's own /dev or /proc.
	System
)

// A Cause is why a zone restricts. Most zones have none.
type Cause int

const (
	// Unlisted is for what no entry makes writable.
	Unlisted Cause = iota + 1
	// RealHome is for what takes the place of the user's home.
	RealHome
	// EnvFile is for an untracked .env file.
	EnvFile
	// Secret is for remit's own files and the system's secrets.
	Secret
)

// A Zone is a path and all beneath it that no deeper zone claims.
type Zone struct {
	_      struct{} `cbor:",toarray"` // Their names would be most of what init is sent.
	Path   string
	Access Access
	// Why is the restriction, as the record words it.
	Why string
	// Cause tells those built-in restrictions apart on which something else depends.
	Cause Cause
	// Absent is set where the path did not exist when the zone was made.
	Absent bool
	// Builtin marks a protection that a write entry for the path lifts.
	Builtin bool
	// Holds marks a protection under which a change waits for a person, and is not refused.
	Holds bool
	// Project is the work tree to which such a zone belongs. [Layout.ForChange] sets Control for a file of git's.
	Project string
	Control gitrepo.Control
	// Cache names a private zone that lasts between runs. Beneath is the host's cache that shows through it.
	Cache, Beneath string
}

// A Layout is the file system of one sandbox. All its paths are absolute and
// free of symbolic links. Its methods are safe for concurrent use.
type Layout struct {
	Workspace string
	// Home is the private home, unless the user has no home.
	Home  string
	Zones map[string]Zone
	// Globs are hide and protect patterns, kept for paths that appear later.
	Globs []Glob
	// Late hides the .env files that have no zone.
	Late LateDotenv
	// Pins are the folders and links on the way to a protected or hidden path.
	// They cannot be renamed or removed.
	Pins map[string]bool
	// Folded maps the paths of those zones, in lower case, to their own spelling.
	Folded map[string]string
	// Links are the host's symbolic links on the way to a zone. Masks repeat them.
	Links map[string]string
	// Placeholders are empty and unreadable, where the host has something; true marks a folder.
	Placeholders map[string]bool
	// Placed holds the files that remit writes into the private home and the masks.
	Placed map[string]bool
	// Sockets are the host's Unix sockets that may be used.
	Sockets []string
	// Named holds the policy's write entries.
	Named []string
	// Ways are the paths to which no link may come to lead: the .git of a work tree or of a remote.
	Ways map[string]bool
	// Git is what git's control files are judged by.
	Git GitFacts
	// Unprotected is set where nothing in the workspace ever runs on the host.
	Unprotected bool
	// Repos holds the work trees whose control files are protected.
	Repos map[string]bool

	mu sync.RWMutex
	// visited holds the folders that have been looked at for a .git.
	visited sync.Map
}

// At returns the zone that decides for path.
func (l *Layout) At(path string) Zone {
	l.mu.RLock()
	defer l.mu.RUnlock()
	zone := l.enclosing(path)
	for _, glob := range l.Globs {
		stricter := zone.Access == Writable || glob.Access == Hidden && zone.ShowsHost()
		if stricter && glob.covers(path) {
			zone = Zone{Path: path, Access: glob.Access, Why: glob.Why, Absent: true}
		}
	}
	if zone.ShowsHost() && l.Late.hides(path) {
		return Zone{Path: path, Access: Hidden, Why: whyDotenv, Cause: EnvFile, Absent: true}
	}
	return zone
}

func (l *Layout) enclosing(path string) Zone {
	for whole := path; ; {
		if zone, ok := l.Zones[path]; ok && !zone.hasWorktreeAt(whole) {
			return zone
		}
		if path = parent(path); path == "/" {
			return l.Zones["/"]
		}
	}
}

// parent is [filepath.Dir] for a path that is clean already, as each call of a command needs several.
func parent(path string) string {
	if slash := strings.LastIndexByte(path, '/'); slash > 0 {
		return path[:slash]
	}
	return "/"
}

// Parent returns the zone in which the zone at path is mounted.
func (l *Layout) Parent(path string) Zone {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.enclosing(filepath.Dir(path))
}

// Sorted returns the zones, each after those that contain it.
func (l *Layout) Sorted() []Zone {
	l.mu.RLock()
	defer l.mu.RUnlock()
	paths := slices.AppendSeq(make([]string, 0, len(l.Zones)), maps.Keys(l.Zones))
	slices.Sort(paths)
	zones := make([]Zone, len(paths))
	for i, path := range paths {
		zones[i] = l.Zones[path]
	}
	return zones
}

// Pinned reports whether path leads to a protected or hidden path.
func (l *Layout) Pinned(path string) bool {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.Pins[path]
}

// GuardedBeneath returns the protected and hidden zones strictly beneath path.
func (l *Layout) GuardedBeneath(path string) []Zone {
	l.mu.RLock()
	defer l.mu.RUnlock()
	var zones []Zone
	for _, zone := range l.Zones {
		if zone.Guarded() && zone.Path != path && fspath.Within(zone.Path, path) {
			zones = append(zones, zone)
		}
	}
	for way := range l.Ways {
		if way != path && fspath.Within(way, path) {
			zones = append(zones, Zone{Path: way, Access: Protected, Why: whyGit, Holds: true})
		}
	}
	return zones
}

// Guarded reports whether the zone is protected or hidden.
func (z Zone) Guarded() bool { return z.Access == Protected || z.Access == Hidden }

// ShowsHost reports whether the host's files are in the zone.
func (z Zone) ShowsHost() bool { return z.Access <= Protected || z.Beneath != "" }

// Withholds reports whether the host has files of its own at the zone's path, which are not shown.
func (z Zone) Withholds() bool { return z.Access == Masked || z.Cause == RealHome }

// Grantable reports whether a write entry for path, which lies in the zone, would open it.
func (z Zone) Grantable(path string) bool {
	return !reserved(path) && (z.Withholds() || z.Cause == Unlisted || z.Cause == EnvFile)
}

// Need returns the read or write entry that would open path, which lies in the zone, or "".
func (z Zone) Need(path string) string {
	if !z.Grantable(path) {
		return ""
	}
	return path
}
