package layout

import (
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

// A Ban is the doublestar pattern of a deny rule or of sandbox.hide, and those of its exceptions.
type Ban struct {
	Pattern string
	Except  []string
	Source  string
}

// Covers reports whether the pattern matches path, and no exception does.
func (b Ban) Covers(path string) bool {
	return (&Glob{Pattern: b.Pattern, Except: b.Except}).covers(path)
}

// A Glob is a pattern that the watcher applies to paths that appear later.
type Glob struct {
	Pattern string
	Access  Access
	Why     string
	// Except holds the patterns that it leaves alone.
	Except []string
	// Passages are folders that it matches, left open for an exception beneath.
	Passages []string
}

func (g *Glob) covers(path string) bool {
	return Matches(g.Pattern, path) && !g.excepts(path) && !slices.Contains(g.Passages, path) && !g.spellsBeneath(path)
}

func (g *Glob) excepts(path string) bool {
	return slices.ContainsFunc(g.Except, func(pattern string) bool { return Matches(pattern, path) })
}

func (b builder) addBans(bans []Ban, access Access, label string, apply func(path, why string) error) error {
	for _, ban := range bans {
		glob := Glob{Pattern: ban.Pattern, Access: access, Why: fmt.Sprintf("%s (%s)", label, ban.Source), Except: ban.Except}
		paths, isGlob, err := b.expand(strings.TrimSuffix(ban.Pattern, "/**"))
		if err == nil {
			paths, err = glob.carve(paths)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", ban.Source, err)
		}
		for _, path := range paths {
			if err := apply(path, glob.Why); err != nil {
				return err
			}
		}
		if isGlob || len(glob.Passages) > 0 {
			b.Globs = append(b.Globs, glob)
		}
	}
	return nil
}

// carve drops the excepted paths, and replaces each folder that may hold an
// exception with its contents.
func (g *Glob) carve(paths []string) (covered []string, err error) {
	for i := 0; i < len(paths); i++ {
		path := paths[i]
		if g.excepts(path) {
			continue
		}
		info, err := os.Lstat(path)
		isFolder := err == nil && info.IsDir() || errors.Is(err, fs.ErrNotExist)
		if !isFolder || !slices.ContainsFunc(g.Except, func(pattern string) bool { return mayMatchBeneath(pattern, path) }) {
			covered = append(covered, path)
			continue
		}
		children, err := os.ReadDir(path)
		if errors.Is(err, fs.ErrNotExist) && !g.spellsBeneath(path) {
			covered = append(covered, path) // It may come to be a file.
			continue
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("cannot look for the rule's exceptions: %w", err)
		}
		g.Passages = append(g.Passages, path)
		for _, child := range children {
			paths = append(paths, filepath.Join(path, child.Name()))
		}
		if len(paths) > maxMatches {
			return nil, fmt.Errorf("%s and its exceptions cover over %d paths: name the folders that hold the exceptions", g.Pattern, maxMatches)
		}
	}
	return covered, nil
}

// spellsBeneath reports whether an exception names dir as one of its folders.
func (g *Glob) spellsBeneath(dir string) bool {
	return slices.ContainsFunc(g.Except, func(pattern string) bool {
		base, _ := doublestar.SplitPattern(pattern)
		return fspath.Within(base, dir)
	})
}

// mayMatchBeneath compares pattern with dir, name by name.
func mayMatchBeneath(pattern, dir string) bool {
	for name := range strings.SplitSeq(dir, "/") {
		first, rest, deeper := strings.Cut(pattern, "/")
		if first == "**" || strings.Count(first, "{") != strings.Count(first, "}") {
			return true
		}
		if !deeper || !doublestar.MatchUnvalidated(first, name) {
			return false
		}
		pattern = rest
	}
	return true
}
