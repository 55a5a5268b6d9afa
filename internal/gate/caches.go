package gate

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/safefile"
	"github.com/remit/remit/internal/base/state"
)

// Beside each folder of caches lies a marker, which holds the path of its workspace
// and is written once in each day of use. That of a shared folder is empty.
const (
	markerSuffix = ".workspace"
	// sharedCacheLife is how long a shared folder outlasts its last use.
	sharedCacheLife = 30 * 24 * time.Hour
)

func cacheDir(dirs state.Dirs, key string) string {
	return filepath.Join(dirs.Cache, "homes", state.WorkspaceKey(key))
}

func (g *Gate) cacheDir() string { return cacheDir(g.dirs, cmp.Or(g.opts.CacheKey, g.Workspace)) }

// DropCaches removes the caches of a workspace in which nothing will run again. Shared ones stay.
func (g *Gate) DropCaches() error { return DropCachesOf(g.dirs, g.Workspace) }

// DropCachesOf is [Gate.DropCaches] for a workspace that need not exist any more.
func DropCachesOf(dirs state.Dirs, workspace string) error {
	return dropCaches(cacheDir(dirs, workspace))
}

func dropCaches(dir string) error {
	if err := safefile.RemoveAll(dir); err != nil {
		return err
	}
	return os.RemoveAll(dir + markerSuffix)
}

// tendCaches marks the gate's caches as in use, and once a day frees those that are not. A failure costs only space.
func (g *Gate) tendCaches() {
	marker := g.cacheDir() + markerSuffix
	if info, err := os.Lstat(marker); err == nil && time.Since(info.ModTime()) < 24*time.Hour {
		return
	}
	workspace := g.Workspace
	if g.opts.CacheKey != "" {
		workspace = ""
	}
	if os.MkdirAll(filepath.Dir(marker), 0o700) == nil && state.WriteFile(marker, []byte(workspace)) == nil && state.Due(filepath.Dir(marker)+".swept") {
		_, _ = SweepCaches(g.dirs, false)
	}
}

// MarkCaches gives a marker to each folder of caches that lacks one, and whose workspace the log names.
func MarkCaches(dirs state.Dirs) error {
	records, _, err := record.OpenLog(dirs.State).List(record.Filter{})
	seen := map[string]bool{}
	for _, rec := range records {
		if seen[rec.Workspace] || err != nil {
			continue
		}
		seen[rec.Workspace] = true
		if dir := cacheDir(dirs, rec.Workspace); !isGone(dir) && isGone(dir+markerSuffix) {
			err = state.WriteFile(dir+markerSuffix, []byte(rec.Workspace))
		}
	}
	return err
}

func isGone(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// SweepCaches removes the caches of workspaces that are gone, and shared ones that were long unused, and counts them.
func SweepCaches(dirs state.Dirs, dryRun bool) (swept int, err error) {
	homes := filepath.Dir(cacheDir(dirs, ""))
	entries, _ := os.ReadDir(homes) // There may be none yet.
	for _, entry := range entries {
		name, isMarker := strings.CutSuffix(entry.Name(), markerSuffix)
		if !isMarker || name == "" {
			continue
		}
		workspace, readErr := os.ReadFile(filepath.Join(homes, entry.Name()))
		info, statErr := entry.Info()
		switch {
		case readErr != nil || statErr != nil:
			continue
		case len(workspace) == 0 && time.Since(info.ModTime()) < sharedCacheLife, len(workspace) > 0 && !isGone(string(workspace)):
			continue
		}
		swept++
		if !dryRun {
			err = errors.Join(err, dropCaches(filepath.Join(homes, name)))
		}
	}
	return swept, err
}
