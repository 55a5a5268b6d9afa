// Package cache keeps a workspace's own caches on the host.
//
// A command sees such a cache over the user's, through overlayfs. What it adds
// or deletes goes to an upper layer of that run alone, as runs may overlap.
// Call [Begin] before the sandbox mounts, and [Run.End] when the command is dead.
package cache

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/remit/remit/internal/base/safefile"
	"github.com/remit/remit/internal/base/state"
	"github.com/remit/remit/internal/sandbox/layout"
)

const (
	// lockEnding marks the file whose lock shows that a run's layers are in use.
	lockEnding = ".lock"
	// deletionsEnding marks a cache that holds deletions, which only overlayfs understands.
	deletionsEnding = ".deletions"
)

// A Run is one command's use of the caches.
type Run struct {
	// Dir holds a folder for each cache, and Layers is for this run's upper
	// layers. Both are free of symbolic links, or empty if there is no need.
	Dir, Layers string

	layered []layout.Zone
	lock    *os.File
	// clearing removes the layers of earlier runs.
	clearing sync.WaitGroup
}

// Begin makes the folders for the caches of l, and begins to clear what earlier runs have left.
func Begin(dir string, l *layout.Layout, caches []layout.Cache) (*Run, error) {
	r := new(Run)
	if len(caches) == 0 {
		return r, nil
	}
	if err := r.begin(dir, l, caches); err != nil {
		return nil, fmt.Errorf("cannot keep the sandbox's caches: %w: set XDG_CACHE_HOME to a writable folder", err)
	}
	return r, nil
}

func (r *Run) begin(dir string, l *layout.Layout, caches []layout.Cache) (err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if r.Dir, err = filepath.EvalSymlinks(dir); err != nil {
		return err
	}
	entries, err := os.ReadDir(r.Dir)
	has := map[string]bool{}
	for _, entry := range entries {
		has[entry.Name()] = true
		if strings.HasSuffix(entry.Name(), lockEnding) {
			abandoned, _ := state.OpenAbandoned(filepath.Join(r.Dir, entry.Name()))
			r.clearing.Go(func() { release(abandoned) })
		}
	}
	r.layered = slices.DeleteFunc(l.Sorted(), func(zone layout.Zone) bool { return !l.Layered(zone) })
	for _, c := range caches {
		own := filepath.Join(r.Dir, c.Name)
		warm := slices.ContainsFunc(r.layered, func(zone layout.Zone) bool { return zone.Cache == c.Name && zone.Beneath != "" })
		if !warm && has[c.Name+deletionsEnding] {
			// The user's cache is gone, and with it what these deletions mean.
			err = errors.Join(err, safefile.RemoveAll(own), os.Remove(own+deletionsEnding))
			has[c.Name] = false
		}
		if !has[c.Name] {
			err = errors.Join(err, os.MkdirAll(own, 0o700))
		}
	}
	if err != nil || len(r.layered) == 0 {
		return err
	}
	// On a full disk the layers lie in memory, and are not saved.
	layers := filepath.Join(r.Dir, "run-"+rand.Text())
	if r.lock, _ = state.CreateLocked(layers + lockEnding); r.lock != nil && os.Mkdir(layers, 0o700) == nil {
		r.Layers = layers
	}
	return nil
}

// End saves the run's layers, and removes them. scratch, which may be nil,
// holds those that could not lie on disk. A failure only makes a later run slower.
func (r *Run) End(scratch *os.File) {
	if r == nil {
		return
	}
	defer r.clearing.Wait()
	if r.lock == nil {
		return
	}
	var used bool
	for _, zone := range r.layered {
		if upper := r.changedLayer(zone, scratch); upper != "" {
			_, used = r.save(zone, upper), true
		}
	}
	if used || r.Layers == "" {
		release(r.lock)
	} else {
		r.leave()
	}
	r.lock = nil
}

// leave lets the next run remove the empty layers while its command starts. On some disks that takes as long as the start.
func (r *Run) leave() {
	defer r.lock.Close()
	for _, zone := range r.layered {
		// overlayfs makes these without any rights, and they are not to stop an rm -r.
		dir := filepath.Join(r.Layers, layout.WorkLayer(zone.Cache))
		for _, name := range []string{"work", "incompat", "volatile"} {
			dir = filepath.Join(dir, name)
			_ = os.Chmod(dir, 0o700) // The next run can do without.
		}
	}
}

// release removes the layers that lock stands for.
func release(lock *os.File) {
	if lock == nil {
		return
	}
	defer lock.Close()
	if safefile.RemoveAll(strings.TrimSuffix(lock.Name(), lockEnding)) == nil {
		_ = os.Remove(lock.Name()) // The next run tries again.
	}
}
