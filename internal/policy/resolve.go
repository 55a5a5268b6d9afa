package policy

import (
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/sandbox/layout"
)

// links remembers the file system's links for the length of one decision.
type links struct {
	follow func(path string) (string, error)
	globs  map[string]string
}

func newLinks() links { return links{follow: new(fspath.Resolver).Resolve, globs: map[string]string{}} }

// resolve follows the links in an absolute path. A path that cannot be followed
// cannot be opened either, so it stays as written.
func (l links) resolve(path string) string {
	if target, err := l.follow(path); err == nil {
		return target
	}
	return filepath.Clean(path)
}

// resolveGlob follows the links in the literal start of glob.
func (l links) resolveGlob(glob string) string {
	resolved, ok := l.globs[glob]
	if !ok {
		base, rest := splitGlob(glob)
		resolved = filepath.Join(escapeGlob(l.resolve(base)), rest)
		l.globs[glob] = resolved
	}
	return resolved
}

func resolve(path string) string { return newLinks().resolve(path) }

func (l links) resolveAll(paths []string) []string {
	resolved := make([]string, len(paths))
	for i, path := range paths {
		resolved[i] = l.resolve(path)
	}
	return resolved
}

// splitGlob separates the literal path at the start of glob from the rest.
func splitGlob(glob string) (base, rest string) {
	// The added name keeps the last one of a literal path in the base.
	glob = strings.TrimSuffix(glob, "/") + "/*"
	// The library's own base keeps the backslash before a space, a comma or a backslash.
	_, rest = doublestar.SplitPattern(glob)
	return filepath.Clean(unescapeGlob(glob[:len(glob)-len(rest)])), strings.TrimSuffix(strings.TrimSuffix(rest, "*"), "/")
}

// globCovers reports whether outer is sure to match all that inner matches.
func globCovers(outer, inner string) bool {
	base, _ := splitGlob(inner)
	return outer == inner || layout.Matches(outer, base) ||
		fspath.Within(inner, strings.TrimSuffix(outer, "/**"))
}
