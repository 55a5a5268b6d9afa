package start

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/fspath"
)

const maxImports = 100

var importLine = pattern(`(?:^|\s)@(\S+\.md)\b`)

// addImports gives the agent the Markdown files that the user's own instructions import.
func (l *launch) addImports(c *privateCopy) {
	// A command could point a link in the workspace at any of the user's files, or name one in a file there.
	links := fspath.Avoiding([]string{c.workspace})
	files := []string{filepath.Join(c.user, c.instructions)}
	for i := 0; i < min(len(files), maxImports); i++ {
		source, ok := links.Existing(files[i])
		if !ok || fspath.Within(source, c.workspace) {
			continue
		}
		name, inFolder := strings.CutPrefix(files[i], c.user+"/")
		if !inFolder {
			l.setup.Read = append(l.setup.Read, files[i])
		} else if !matchesAny(c.settings, name) {
			c.copied = append(slices.Clip(c.copied), name)
		}
		text, _ := readOptional(source, maxHeld) // Then it imports nothing.
		for _, match := range importLine().FindAllStringSubmatch(string(text), -1) {
			path := filepath.Clean(match[1])
			if rest, ok := strings.CutPrefix(path, "~/"); ok {
				path = filepath.Join(l.getenv("HOME"), rest)
			} else if !filepath.IsAbs(path) {
				path = filepath.Join(filepath.Dir(files[i]), path)
			}
			if !slices.Contains(files, path) {
				files = append(files, path)
			}
		}
	}
}
