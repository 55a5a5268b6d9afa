//go:build linux

package guard

import (
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/sandbox/layout"
)

// A stamp tells one state of a file from the next.
type stamp struct {
	inode   uint64
	size    int64
	changed syscall.Timespec
}

// stampsOf returns those of the files at or beneath root.
func stampsOf(root string) map[string]stamp {
	stamps := map[string]stamp{}
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		var st syscall.Stat_t
		if err == nil && !entry.IsDir() && syscall.Lstat(path, &st) == nil {
			stamps[path] = stamp{st.Ino, st.Size, st.Ctim}
		}
		return nil // What cannot be listed counts as removed.
	})
	return stamps
}

// coverOrStamp holds an existing zone with a mount. Without mounts, it notes the zone's files.
func (g *Guard) coverOrStamp(zone layout.Zone) error {
	if g.table != nil {
		return g.table.Cover(zone)
	}
	if !fspath.Exists(zone.Path) {
		return fs.ErrNotExist
	}
	if zone.Access == layout.Protected {
		g.stamps[zone.Path] = stampsOf(zone.Path)
	}
	return nil
}

// compareStamps finds the protected files that have changed since it last ran.
func (g *Guard) compareStamps() {
	for root, before := range g.stamps {
		now := stampsOf(root)
		for path := range before {
			if _, ok := now[path]; !ok {
				g.changed[path] = true
			}
		}
		for path, stamp := range now {
			if stamp != before[path] {
				g.changed[path] = true
				g.mayBeTheCommands(path)
			}
		}
		g.stamps[root] = now
	}
}

// Changed lists the protected files that no mount held, that changed or
// vanished during the run, and that are not to be quarantined.
func (g *Guard) Changed() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(g.changed)), func(path string) bool { return g.slipped[path] && fspath.Exists(path) })
}

// Unwatched notes that no watcher sees the command, so any change may be its own.
func (g *Guard) Unwatched() {
	g.unwatched.Store(true)
	g.Suspect()
}
