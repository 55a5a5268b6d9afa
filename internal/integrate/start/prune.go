package start

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/remit/remit/internal/base/safefile"
	"github.com/remit/remit/internal/base/state"
)

// runningPrefix starts the name of a file that a session keeps locked among its copies.
const runningPrefix = "running-"

func copiesDir(dirs state.Dirs) string { return filepath.Join(dirs.State, "start") }

// Prune removes the copies of the agents that have not run in a workspace since a time, and counts those.
func Prune(dirs state.Dirs, before time.Time, dryRun bool) (pruned int, err error) {
	workspaces, _ := os.ReadDir(copiesDir(dirs)) // There may be none.
	for _, workspace := range workspaces {
		for _, agent := range Agents() {
			dir := filepath.Join(copiesDir(dirs), workspace.Name(), agent)
			if !unusedSince(dir, before) {
				continue
			}
			pruned++
			if !dryRun {
				err = errors.Join(err, safefile.RemoveAll(dir))
				_ = os.Remove(filepath.Dir(dir)) // Another agent's may be left.
			}
		}
	}
	return pruned, err
}

// unusedSince goes by the folder's time, as a session changes its entries when it starts and when it ends.
func unusedSince(dir string, before time.Time) bool {
	info, err := os.Stat(dir)
	if err != nil || !info.ModTime().Before(before) {
		return false
	}
	entries, _ := os.ReadDir(dir) // If it cannot be read, it cannot be removed.
	return !slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		if !strings.HasPrefix(entry.Name(), runningPrefix) {
			return false
		}
		file, err := os.Open(filepath.Join(dir, entry.Name()))
		if err != nil {
			return true
		}
		defer file.Close()
		return !state.LockWithin(file, 0)
	})
}
