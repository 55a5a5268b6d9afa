package layout

import (
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/fspath"
)

// MayBeProtected reports whether a write entry for path, which lies in the
// writable dir, could lift a built-in protection. It goes by names alone.
func MayBeProtected(path, dir string) bool {
	for name := range strings.SplitSeq(strings.TrimPrefix(path, dir), "/") {
		if name == ".git" || name == "HEAD" || slices.Contains(settings, name) {
			return true
		}
	}
	return false
}

// AlwaysReadable reports whether every sandbox shows path, which is free of
// links, as the host has it.
func AlwaysReadable(path, home string) bool {
	return !fspath.Within(path, home) && !fspath.Within(home, path) &&
		fspath.WithinAny(path, []string{"/usr", "/etc", "/opt", "/bin", "/lib"})
}
