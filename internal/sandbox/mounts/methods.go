//go:build linux

package mounts

import (
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/sandbox/layout"
)

// A method is how a zone gets its contents.
type method int

const (
	// noMount is for a zone that looks right as it is.
	noMount method = iota
	// bindHost shows the host's files.
	bindHost
	// bindKept shows a folder that remit keeps on disk: a cache, or a session's /tmp.
	bindKept
	// cover puts something unreadable over the host's file or folder.
	cover
	// newProc and newFolder start afresh.
	newProc
	newFolder
)

func (t *Table) methodFor(zone layout.Zone) method {
	parent := t.layout.Parent(zone.Path)
	_, isPlaceholder := t.layout.Placeholders[zone.Path]
	switch {
	case isPlaceholder, t.showsAlready(zone), zone.Access == layout.Hidden && (zone.Absent || !parent.ShowsHost()):
		return noMount
	case zone.Access == layout.Hidden, zone.Access == layout.Masked && parent.ShowsHost() && isFile(zone.Path):
		return cover
	case zone.Path == "/proc":
		return newProc
	case zone.Cache != "", zone.Path == "/tmp" && t.sharedTmp:
		return bindKept
	case zone.Access == layout.ReadOnly, zone.Access == layout.Writable:
		return bindHost
	}
	return newFolder
}

// movableParents returns the private folders above path that a command could
// rename, and so move the host's files from under their paths. The topmost comes first.
func movableParents(l *layout.Layout, path string) []string {
	var dirs []string
	for dir := filepath.Dir(path); dir != "/"; dir = filepath.Dir(dir) {
		zone := l.At(dir)
		if zone.Access != layout.Private {
			break
		}
		if zone.Path != dir {
			dirs = append(dirs, dir)
		}
	}
	slices.Reverse(dirs)
	return dirs
}

// folderMode lets a masked folder be crossed but not listed, so that it never
// reads as empty. The workspace's parents can be listed, as bundlers expect.
func folderMode(l *layout.Layout, path string) uint32 {
	switch zone := l.At(path); {
	case zone.Access == layout.Masked && !fspath.Within(l.Workspace, path):
		return 0o111
	case zone.Access != layout.Private || zone.Path != path:
		return 0o755
	case path == "/tmp" || path == "/dev/shm":
		return unix.S_ISVTX | 0o777
	}
	return 0o700
}
