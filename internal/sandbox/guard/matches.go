//go:build linux

package guard

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/sandbox/layout"
	"github.com/remit/remit/internal/sandbox/mounts"
)

// maxMet bounds the zones that a command can add by trying names.
const maxMet = 256

// Met takes in the zone of a path that the watcher has refused. If only a
// pattern held the path, it is guarded from now on like one that the policy spells out.
func (g *Guard) Met(zone layout.Zone) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.finished || g.met >= maxMet || g.known[zone.Path] {
		return
	}
	// No mount can cover a link, and an absent path has nothing to hide.
	exists := fspath.Exists(zone.Path)
	if isLink(zone.Path) || zone.Access == layout.Hidden && !exists || !g.takeIn(zone) {
		return
	}
	g.met++
	covered, _ := mounts.Covered(zone.Path)
	fresh := !covered && !changeTime(zone.Path).Before(g.checked)
	if zone.Access == layout.Protected && (!exists || fresh || g.doubted[zone.Path]) {
		g.absent[zone.Path], g.slipped[zone.Path] = true, exists && g.doubted[zone.Path]
		_ = g.noteAbsent() // The next check reports a failure.
	} else {
		_ = g.checkZone(zone) // Likewise.
	}
}

// findMatches covers what has come to match a pattern. Editors and git make
// such files all the time, so one whose name the watcher has not met stays in place.
func (g *Guard) findMatches() error {
	for _, zone := range g.layout.NewMatches() {
		if err := g.guardMatch(zone); err != nil && !gone(err) && !errors.Is(err, unix.ELOOP) {
			return fmt.Errorf("cannot guard %s, which appeared during the run (%w): run the command again", zone.Path, err)
		}
	}
	return nil
}

func (g *Guard) guardMatch(zone layout.Zone) error {
	covered, err := mounts.Covered(zone.Path)
	if covered || err != nil {
		return err
	}
	coverable := g.table != nil && !isLink(zone.Path)
	if zone.Access == layout.Protected {
		if g.unwatched.Load() && g.takeIn(zone) {
			g.absent[zone.Path] = true // Nothing has refused it.
			return g.noteAbsent()
		}
		// Where a mount was lost, this is another file of the same name.
		if doubted, seen := g.doubted[zone.Path]; !seen || coverable {
			g.doubted[zone.Path] = doubted || !g.accountedFor()
		}
	}
	if !coverable {
		return nil
	}
	return g.cover(zone)
}

// Doubted lists the new matches of protect patterns that are left in place,
// though the command could have slipped them past the watcher.
func (g *Guard) Doubted() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	var paths []string
	for path, doubted := range g.doubted {
		if doubted && !g.slipped[path] && fspath.Exists(path) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// takeIn leaves to the watcher what lies beyond a link.
func (g *Guard) takeIn(zone layout.Zone) bool {
	if _, err := mounts.Covered(zone.Path); g.known[zone.Path] || err != nil && !gone(err) {
		return false
	}
	g.known[zone.Path] = true
	g.layout.Add(zone)
	return true
}

func isLink(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().Type() == fs.ModeSymlink
}
