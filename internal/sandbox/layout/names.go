package layout

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/remit/remit/internal/base/dotenv"
)

// Shown reports whether the zone shows what it holds, so that no read in it is blocked.
func (z Zone) Shown() bool { return z.Access != Hidden && z.Access != Masked && z.Access != System }

// SuspectNames returns a test of a file's name. If the test fails, a file of
// that name in a folder that is [Zone.Shown] is shown too, wherever that is.
func (l *Layout) SuspectNames() func(name string) bool {
	names := map[string]bool{".": true, "..": true}
	for _, zone := range l.Sorted() {
		if !zone.Shown() {
			names[filepath.Base(zone.Path)] = true
		}
	}
	var patterns []string
	for _, glob := range l.Globs {
		if glob.Access != Hidden {
			continue
		}
		last := filepath.Base(strings.TrimSuffix(glob.Pattern, "/**"))
		// An exception opens a folder whose files stay hidden, and braces or brackets can hold a slash.
		if len(glob.Except) > 0 || strings.ContainsAny(glob.Pattern, "{[") {
			last = "*"
		}
		patterns = append(patterns, last)
	}
	return func(name string) bool {
		return names[name] || len(l.Late.Roots) > 0 && dotenv.Named(name) ||
			slices.ContainsFunc(patterns, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, name) })
	}
}
