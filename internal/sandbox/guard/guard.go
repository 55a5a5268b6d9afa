//go:build linux

// Package guard keeps protected and hidden paths so while a command runs.
//
// A mount holds such a path only as long as it exists and the host leaves it
// alone. So [Guard.Run] covers again what the host replaces, finds nested
// repositories, and [Guard.Finish] notes in the journal what appeared although
// the watcher refuses to create it. [Quarantine] then moves that aside.
package guard

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/sandbox/journal"
	"github.com/remit/remit/internal/sandbox/layout"
	"github.com/remit/remit/internal/sandbox/mounts"
)

// interval is the time between two checks. It is a poll because closing an
// inotify descriptor takes longer than a whole start-up.
const interval = 20 * time.Millisecond

// A Guard looks after the guarded zones of one sandbox.
type Guard struct {
	layout  *layout.Layout
	table   *mounts.Table
	journal *journal.Writer
	started time.Time
	activity
	// visited holds the folders in which Visit has looked for a .git.
	visited sync.Map

	mu       sync.Mutex
	finished bool
	// checked is when the last check began.
	checked time.Time
	// known holds the zones that the guard has taken in.
	known map[string]bool
	// met counts those of them that came through [Guard.Met].
	met int
	// absent holds the protected paths that must not appear.
	absent map[string]bool
	// slipped holds those of them that appeared when the command could have made them.
	slipped map[string]bool
	// doubted holds the new matches of protect patterns, and whether the command could have made each.
	doubted map[string]bool
	// recent holds control files that had changed when their repository was found.
	recent []string
	// Without mounts, stamps holds the files of each protected zone, and changed those that have changed.
	stamps  map[string]map[string]stamp
	changed map[string]bool
}

// New returns the guard of a sandbox whose command has not started. Without
// a table it can cover nothing, and looks for changes.
func New(l *layout.Layout, table *mounts.Table, j *journal.Writer) (*Guard, error) {
	g := &Guard{
		layout: l, table: table, journal: j, started: fileClock(), checked: fileClock(),
		known: map[string]bool{}, absent: map[string]bool{}, slipped: map[string]bool{}, doubted: map[string]bool{},
		stamps: map[string]map[string]stamp{}, changed: map[string]bool{},
	}
	for _, zone := range l.Sorted() {
		g.known[zone.Path] = true
		if zone.Access == layout.Protected && zone.Absent {
			g.absent[zone.Path] = true
		} else if zone.Access == layout.Protected && table == nil {
			g.stamps[zone.Path] = stampsOf(zone.Path)
		}
	}
	return g, g.noteAbsent()
}

// noteAbsent lets the next start finish the check, should init be killed.
func (g *Guard) noteAbsent() error { return g.journal.Suspect(slices.Sorted(maps.Keys(g.absent))) }

// Run checks the zones until [Guard.Finish]. After an error the command must be stopped.
func (g *Guard) Run() error {
	time.Sleep(interval)
	searched := make(chan error, 1)
	go func() { searched <- g.adoptAll() }()
	for {
		began := time.Now()
		g.mu.Lock()
		finished, err := g.finished, error(nil)
		if !finished {
			err = g.check()
		}
		g.mu.Unlock()
		if finished || err != nil {
			return err
		}
		select {
		case err := <-searched:
			if err != nil {
				return err
			}
		case <-time.After(max(interval, 20*time.Since(began))):
		}
	}
}

func (g *Guard) check() error {
	g.checked = fileClock()
	g.markStale()
	defer g.dropStale()
	g.compareStamps()
	if covered, err := mounts.Covered(g.layout.Workspace); !covered && (g.table != nil || err != nil) {
		return fmt.Errorf("the workspace %s was moved or deleted during the run", g.layout.Workspace)
	}
	if err := g.findMatches(); err != nil {
		return err
	}
	for _, zone := range g.layout.Sorted() {
		if !zone.Guarded() {
			continue
		}
		if err := g.checkZone(zone); err != nil {
			return fmt.Errorf("%s changed on the host during the run and cannot be covered again (%w): run the command again", zone.Path, err)
		}
	}
	return nil
}

func (g *Guard) checkZone(zone layout.Zone) error {
	if !g.layout.Parent(zone.Path).ShowsHost() {
		return nil
	}
	covered, err := mounts.Covered(zone.Path)
	switch {
	case covered, g.stamps[zone.Path] != nil:
		return nil
	case gone(err):
		delete(g.slipped, zone.Path)
		if zone.Access != layout.Protected || g.absent[zone.Path] {
			return nil
		}
		g.absent[zone.Path] = true
		return g.noteAbsent()
	case g.absent[zone.Path] && g.mayBeTheCommands(zone.Path):
		return nil
	}
	if err := g.cover(zone); gone(err) {
		return nil
	} else if err != nil {
		return err
	}
	if !g.absent[zone.Path] {
		return nil
	}
	delete(g.absent, zone.Path)
	return g.noteAbsent()
}

// mayBeTheCommands judges a path that has appeared. A verdict against it
// stands, however quiet the command is afterwards.
func (g *Guard) mayBeTheCommands(path string) bool {
	g.slipped[path] = g.slipped[path] || !g.accountedFor()
	return g.slipped[path]
}

func (g *Guard) cover(zone layout.Zone) error {
	if g.table == nil {
		return g.coverOrStamp(zone)
	}
	root := g.layout.Parent(zone.Path).Path
	var parents []string
	for dir := filepath.Dir(zone.Path); dir != root; dir = filepath.Dir(dir) {
		parents = append(parents, dir)
	}
	for _, dir := range slices.Backward(parents) {
		if err := g.table.Pin(dir); err != nil {
			return err
		}
	}
	return g.table.Cover(zone)
}

func gone(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) }

// Finish runs once the command's processes are dead, and notes what slipped through.
func (g *Guard) Finish() error {
	var err error
	if g.suspected.Load() {
		err = g.adoptAll()
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.finished, err = true, errors.Join(err, g.findMatches())
	var slipped []string
	for path := range g.absent {
		if _, err := mounts.Covered(path); !gone(err) && g.mayBeTheCommands(path) {
			slipped = append(slipped, path)
		}
	}
	g.compareStamps()
	for path := range g.changed {
		if g.slipped[path] {
			slipped = append(slipped, path)
		}
	}
	if g.suspected.Load() {
		slipped = append(slipped, g.recent...)
	}
	slices.Sort(slipped)
	return errors.Join(err, g.journal.Suspect(slipped))
}
