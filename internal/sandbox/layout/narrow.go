package layout

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/fspath"
)

// narrow makes req.Within the workspace. It starts from the finished layout of
// the whole workspace and only takes away, so it cannot open anything.
func (b builder) narrow(req Request) error {
	dir := req.Within
	if dir == "" || dir == req.Workspace {
		return nil
	}
	if rt, err := b.Follow(dir); err != nil || rt.Absent || rt.Path != dir || !fspath.Within(dir, req.Workspace) {
		return fmt.Errorf("cannot work in %q: it is no longer a folder in %s: put it back, or name another", dir, req.Workspace)
	}
	// A repository on the way may keep its hooks in dir, however deep it lies.
	for above := filepath.Dir(dir); above != req.Workspace; above = filepath.Dir(above) {
		if fspath.Exists(above + "/.git") {
			if err := b.protectProject(above, req.Getenv); err != nil {
				return err
			}
		}
	}
	if err := b.checkOpen(dir); err != nil {
		return err
	}
	for _, project := range slices.AppendSeq([]string{dir}, b.findRepos(dir, startFolders)) {
		if err := b.protectProject(project, req.Getenv); err != nil {
			return err
		}
	}
	// Its own settings may be links that lead back to it.
	if err := b.checkOpen(dir); err != nil {
		return err
	}
	b.closeAllBut(dir, append([]string{req.Workspace}, req.GitDirs...))
	return nil
}

func (b builder) checkOpen(dir string) error {
	zone := b.At(dir)
	if slices.Contains(strings.Split(strings.TrimPrefix(dir, b.Workspace), "/"), ".git") {
		zone = Zone{Access: Protected, Why: "it is git's own folder"}
	}
	if zone.Access != Writable {
		return fmt.Errorf("cannot work in %q: %s: name a folder that commands may change", dir, zone.Why)
	}
	return nil
}

// closeAllBut makes what lies in roots read-only, but for dir.
func (b builder) closeAllBut(dir string, roots []string) {
	closed := func(path string) bool { return fspath.WithinAny(path, roots) && !fspath.Within(path, dir) }
	for _, root := range roots {
		if b.enclosing(root).Access == Writable {
			b.set(root, ReadOnly, whyNarrowed)
		}
	}
	maps.DeleteFunc(b.Zones, func(path string, zone Zone) bool {
		return closed(path) && (zone.Access == Writable || zone.Access == Protected)
	})
	maps.DeleteFunc(b.Pins, func(path string, _ bool) bool { return closed(path) || path == dir })
	b.Named = slices.DeleteFunc(b.Named, closed)
	b.Workspace = dir
	b.set(dir, Writable, "")
}
