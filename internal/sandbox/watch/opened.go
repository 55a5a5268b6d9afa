//go:build linux

package watch

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/sandbox/layout"
)

// maxOpened bounds what [Watcher.Opened] returns.
const maxOpened = 2048

// notOwn marks the paths of what a project only depends on.
var notOwn = []string{"/node_modules/", "/site-packages/", "/vendor/", "/.git/"}

// noteOpened remembers the project's own files that the command reads, and what it misses in the private home.
func (w *Watcher) noteOpened(p place, zone layout.Zone) {
	wanted := zone.Access == layout.Writable && p.exists || zone.Path == w.Layout.Home && !p.exists
	w.mu.Lock()
	defer w.mu.Unlock()
	if !wanted || len(w.opened) >= maxOpened || slices.ContainsFunc(notOwn, func(part string) bool { return strings.Contains(p.path, part) }) {
		return
	}
	if w.opened == nil {
		w.opened = map[string]bool{}
	}
	w.opened[p.path] = true
}

// Opened returns those paths, to explain a failure. Call it after [Watcher.Stop].
func (w *Watcher) Opened() []string { return slices.Sorted(maps.Keys(w.opened)) }

// isProbe spots writes that programs try and do without: pnpm's and conda's, to
// choose a folder, Chromium's beside its own program, and fontconfig's, which has a second cache in the home.
func isProbe(path string) bool {
	rest, isTmp := strings.CutPrefix(filepath.Base(path), "_tmp_")
	return isTmp && strings.Trim(rest, "0123456789abcdef_") == "" || fspath.Within(path, "/var/cache/fontconfig") ||
		strings.HasSuffix(path, "/conda-meta/history") || strings.HasSuffix(path, "/chromium/extensions")
}
