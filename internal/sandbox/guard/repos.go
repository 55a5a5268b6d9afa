//go:build linux

package guard

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/sandbox/layout"
)

// Visit protects the repositories between path and root, its writable zone,
// that the search has not reached yet.
func (g *Guard) Visit(root, path string) error {
	// A folder is looked at once, unless a .git shows in the path itself.
	again := strings.Contains(path+"/", "/.git/")
	for dir := filepath.Dir(path); dir != root && fspath.Within(dir, root); dir = filepath.Dir(dir) {
		if _, seen := g.visited.LoadOrStore(dir, true); seen && !again {
			break
		}
		if !g.layout.HasRepo(dir) && fspath.Exists(dir+"/.git") {
			if err := g.adopt(dir); err != nil {
				return err
			}
		}
	}
	return nil
}

// FolderMoved notes that a repository may now be where [Guard.Visit] found none.
func (g *Guard) FolderMoved() { g.visited.Clear() }

func (g *Guard) adoptAll() error {
	for _, zone := range g.layout.Sorted() {
		if zone.Access != layout.Writable {
			continue
		}
		for dir := range g.layout.FindRepos(zone.Path, 0) {
			if err := g.adopt(dir); err != nil {
				return err
			}
		}
	}
	return nil
}

func (g *Guard) adopt(dir string) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.finished || g.layout.HasRepo(dir) {
		return nil
	}
	if err := g.layout.ProtectRepo(dir); err != nil {
		return err
	}
	for _, path := range g.layout.SortedPins() {
		if err := g.table.Pin(path); err != nil && !gone(err) {
			return err
		}
	}
	for _, zone := range slices.DeleteFunc(g.layout.Sorted(), func(z layout.Zone) bool { return g.known[z.Path] || !z.Guarded() }) {
		g.known[zone.Path] = true
		if err := g.coverOrStamp(zone); gone(err) {
			g.absent[zone.Path] = true
		} else if err != nil {
			return err
		}
		g.recent = append(g.recent, changedSince(zone.Path, g.started)...)
	}
	return g.noteAbsent()
}

// changedSince lists the files at or beneath root whose inode changed after t.
func changedSince(root string, t time.Time) []string {
	var paths []string
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && changeTime(path).After(t) {
			paths = append(paths, path)
		}
		return nil // What cannot be listed cannot be run either.
	})
	return paths
}

func changeTime(path string) time.Time {
	var st unix.Stat_t
	if unix.Lstat(path, &st) != nil {
		return time.Time{}
	}
	return time.Unix(st.Ctim.Unix())
}

// fileClock reads the coarse clock that stamps files.
func fileClock() time.Time {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now) // Every kernel has it.
	return time.Unix(now.Unix())
}
