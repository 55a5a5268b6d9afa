//go:build linux

// Package guard keeps hidden paths covered while a command runs.
//
// The command can neither make nor move such a path, but the person can, and a
// mount holds a path only as long as the host leaves it alone. So [Guard.Run]
// covers what the host replaces or adds.
package guard

import (
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/sandbox/layout"
	"github.com/remit/remit/internal/sandbox/mounts"
)

// interval is the time between two checks. It is a poll because closing an
// inotify descriptor takes longer than a whole start-up.
const interval = 20 * time.Millisecond

// A Guard looks after the hidden zones of one sandbox. Without a Table it can cover nothing.
type Guard struct {
	Layout *layout.Layout
	Table  *mounts.Table

	mu sync.Mutex
}

// Run checks the zones until init ends. After an error the command must be stopped.
func (g *Guard) Run() error {
	for pause := interval; ; {
		time.Sleep(pause)
		began := time.Now()
		if err := g.check(); err != nil {
			return err
		}
		pause = max(interval, 20*time.Since(began))
	}
}

func (g *Guard) check() error {
	if covered, err := mounts.Covered(g.Layout.Workspace); !covered && (g.Table != nil || err != nil) {
		return fmt.Errorf("the workspace %s was moved or deleted during the run", g.Layout.Workspace)
	}
	if g.Table == nil {
		return nil
	}
	for _, zone := range append(g.Layout.Sorted(), g.Layout.NewMatches()...) {
		if err := g.cover(zone); err != nil {
			return fmt.Errorf("%s changed on the host during the run and cannot be hidden again (%w): run the command again", zone.Path, err)
		}
	}
	return nil
}

// Met covers a path that the watcher has refused. Until then only the watcher
// knew of it, if it is new and matches a pattern that searches a whole tree.
func (g *Guard) Met(zone layout.Zone) {
	if g.Table != nil && fspath.Exists(zone.Path) {
		_ = g.cover(zone) // The watcher still refuses it.
	}
}

func (g *Guard) cover(zone layout.Zone) error {
	if zone.Access != layout.Hidden || !g.Layout.Parent(zone.Path).ShowsHost() {
		return nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	covered, err := mounts.Covered(zone.Path)
	if !covered && err == nil {
		err = g.Table.Cover(zone)
	}
	// No mount can cover a link, and what it leads to has a zone of its own.
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP) {
		return nil
	}
	return err
}
