package layout

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/remit/remit/internal/base/fspath"
)

// maxMatches bounds the mounts that one pattern may ask for. The kernel allows 100,000 in all.
const maxMatches = 40000

// addPatterns applies each pattern to the paths that match it now, and keeps
// it for those that appear later.
func (b builder) addPatterns(entries []Entry, access Access, label string, apply func(path, why string) error) error {
	for _, entry := range entries {
		why := fmt.Sprintf("%s (%s)", label, entry.Source)
		paths, isGlob, err := b.expand(entry.Path)
		if err != nil {
			return fmt.Errorf("%s: %w", entry.Source, err)
		}
		if isGlob {
			b.Globs = append(b.Globs, Glob{Pattern: entry.Path, Access: access, Why: why})
		}
		for _, path := range paths {
			if err := apply(path, why); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b builder) expand(pattern string) (paths []string, isGlob bool, err error) {
	var literal strings.Builder
	for i := 0; i < len(pattern) && !isGlob; i++ {
		if isGlob = strings.IndexByte("*?[{", pattern[i]) >= 0; pattern[i] == '\\' && i+1 < len(pattern) {
			i++
		}
		literal.WriteByte(pattern[i])
	}
	if !isGlob {
		return []string{literal.String()}, false, nil
	}
	base, rest := doublestar.SplitPattern(pattern)
	search := &searchFS{FS: os.DirFS(base), base: base}
	err = doublestar.GlobWalk(search, rest, func(path string, entry fs.DirEntry) error {
		if paths = append(paths, filepath.Join(base, path)); len(paths) > maxMatches {
			return fmt.Errorf("%s matches over %d paths: name the folders that hold them", pattern, maxMatches)
		}
		if entry.IsDir() {
			return doublestar.SkipDir
		}
		return nil
	}, doublestar.WithNoFollow())
	for _, path := range search.shut {
		err = cmp.Or(err, b.checkUnlocked(path))
	}
	return paths, true, err
}

// NewMatches returns the zones of paths that a hide pattern matches, and that have
// appeared since the layout was built. It leaves out patterns that search a whole tree.
func (l *Layout) NewMatches() []Zone {
	var zones []Zone
	for _, glob := range l.Globs {
		if glob.Access != Hidden || strings.Contains(strings.TrimSuffix(glob.Pattern, "/**"), "**") {
			continue
		}
		l.mu.RLock()
		paths, _, _ := builder{Layout: l}.expand(glob.Pattern) // The watcher still refuses what is missed.
		paths = slices.DeleteFunc(paths, func(path string) bool { return l.Pins[path] || l.enclosing(path).Guarded() })
		l.mu.RUnlock()
		for _, path := range paths {
			if zone := l.At(path); zone.Guarded() && fspath.Exists(path) {
				zones = append(zones, zone)
			}
		}
	}
	return zones
}

// checkUnlocked refuses a path that is out of reach only because a writable
// folder shuts out its own owner: one command could lock the folder, so that
// nothing in it is covered, and the next unlock it.
func (b builder) checkUnlocked(path string) error {
	info, err := os.Stat(path)
	for errors.Is(err, fs.ErrPermission) {
		path = filepath.Dir(path)
		info, err = os.Stat(path)
	}
	if err == nil && info.Mode()&0o500 != 0o500 && b.enclosing(path).Access == Writable {
		return fmt.Errorf("cannot look in %s for paths to hide or protect: run chmod u+rx on it", path)
	}
	return nil
}

// A searchFS is the folder in which a pattern is matched. It keeps the paths
// that permissions shut, which doublestar passes over.
type searchFS struct {
	fs.FS
	base string
	shut []string
}

func (s *searchFS) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(s.FS, name)
	return entries, s.note(name, err)
}

func (s *searchFS) Stat(name string) (fs.FileInfo, error) {
	info, err := fs.Stat(s.FS, name)
	return info, s.note(name, err)
}

func (s *searchFS) note(name string, err error) error {
	if errors.Is(err, fs.ErrPermission) {
		s.shut = append(s.shut, filepath.Join(s.base, name))
	}
	return err
}

// Matches reports whether the valid pattern matches path or a folder that holds it.
func Matches(pattern, path string) bool {
	pattern = strings.TrimSuffix(strings.TrimSuffix(pattern, "/**"), "/")
	// The second alone misses a name in which a final * stands for nothing.
	return doublestar.MatchUnvalidated(pattern, path) || doublestar.MatchUnvalidated(pattern+"/**", path)
}
