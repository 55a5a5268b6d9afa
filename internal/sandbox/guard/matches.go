//go:build linux

package guard

import (
	"fmt"

	"github.com/remit/remit/internal/fspath"

	"github.com/remit/remit/internal/layout"
	"github.com/remit/remit/internal/sandbox/mounts"
)

// maxMet bounds the zones that a command can add by trying names.
const maxMet = 256

// Met takes in the zone of a path that the watcher has refused. If only a
// pattern held the path, it is guarded from now on like one that the policy spells out.
func (g *Guard) Met(zone layout.Zone) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.finished || g.met >= maxMet || !g.takeIn(zone) {
		return
	}
	g.met++
	// The next check reports a failure of either.
	if zone.Access == layout.Protected && (!fspath.Exists(zone.Path) || !changeTime(zone.Path).Before(g.checked)) {
		g.absent[zone.Path] = true
		_ = g.noteAbsent()
	} else {
		_ = g.cover(zone)
	}
}

// findMatches takes in what has come to match a pattern since the last check.
func (g *Guard) findMatches() error {
	var found bool
	for _, zone := range g.layout.NewMatches() {
		if g.takeIn(zone) && zone.Access == layout.Protected {
			g.absent[zone.Path], found = true, true // So it was, at the last check.
		}
	}
	if !found {
		return nil
	}
	if err := g.noteAbsent(); err != nil {
		return fmt.Errorf("cannot guard a new match of sandbox.protect: %w", err)
	}
	return nil
}

// takeIn leaves to the watcher what no mount can cover: a link, and what lies beyond one.
func (g *Guard) takeIn(zone layout.Zone) bool {
	if g.known[zone.Path] {
		return false
	}
	if _, err := mounts.Covered(zone.Path); err != nil && !gone(err) || zone.Access == layout.Hidden && isLink(zone.Path) {
		return false
	}
	g.known[zone.Path] = true
	g.layout.Add(zone)
	return true
}
