// Package dotenv recognises the .env files that hold a project's secrets.
//
// Such a file has a name that [Named] accepts, and is [Untracked]: what git
// tracks, anyone who has the repository can read.
package dotenv

import (
	"bytes"
	"crypto/sha1" //nolint:gosec // It is git's name for a file's contents.
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/remit/remit/internal/base/gitrepo"
)

// examples end the name of a file that only shows the variables.
var examples = []string{"example", "examples", "sample", "template", "tmpl", "tpl", "dist", "default", "defaults", "schema"}

// foreign are the folders of other people's code, whose files are no secret of the project.
var foreign = []string{".git", "node_modules", "vendor", "site-packages", ".venv"}

// A File is what tells one file from another of the same name.
type File struct {
	Inode uint64
	Born  time.Time
}

// Named reports whether path is .env or .env.SOMETHING, and no example.
func Named(path string) bool {
	name := path[strings.LastIndexByte(path, '/')+1:]
	return name == ".env" || strings.HasPrefix(name, ".env.") && !Example(name)
}

// Example reports whether path ends as that of an example or template does.
func Example(path string) bool {
	return slices.Contains(examples, strings.ToLower(strings.TrimPrefix(filepath.Ext(path), ".")))
}

// IgnorePatterns returns the lines for git's ignore file that match what [Named] does, beneath the top folder.
func IgnorePatterns() string {
	lines := []byte("*/**/.env\n*/**/.env.*\n!.env*/")
	for _, ending := range examples {
		lines = append(lines, "\n!.env*."...)
		for _, letter := range ending {
			lines = fmt.Appendf(lines, "[%c%c]", letter, unicode.ToUpper(letter))
		}
	}
	return string(lines) + "\n"
}

// Foreign reports whether path, which lies in root, is among the project's dependencies.
func Foreign(path, root string) bool {
	for name := range strings.SplitSeq(strings.TrimPrefix(path, root), "/") {
		if slices.Contains(foreign, name) {
			return true
		}
	}
	return false
}

// Secret reports whether path, in the project at root, is or was a file of secrets.
func Secret(path, root string) bool {
	return Named(path) && !Foreign(path, root) && len(Untracked([]string{path})) > 0
}

// Untracked returns those of paths that git does not track. A command can add
// any name to git's index, so an entry counts only if git has read this very
// file, or the one that it replaced, or knows its contents.
func Untracked(paths []string) []string {
	tracked := gitrepo.Tracked(paths)
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		entry, ok := tracked[path]
		if !ok {
			return false
		}
		file, exists := Stat(path)
		replaced := !entry.Changed.IsZero() && !file.Born.Before(entry.Changed)
		return !exists || entry.Inode == uint32(file.Inode) || replaced || hasID(path, entry.ID)
	})
}

func hasID(path string, id []byte) bool {
	data, err := gitrepo.ReadFile(path)
	sum := sha1.Sum(append(fmt.Appendf(nil, "blob %d\x00", len(data)), data...)) //nolint:gosec // As above.
	return err == nil && bytes.Equal(sum[:], id)
}

// Find returns the paths in root with such a name, nearest first. It lists no
// more than limit folders, or all if limit is 0, and reports whether that was all.
func Find(root string, limit int) (paths []string, complete bool) {
	// A folder with more entries than this holds data, and is left to a search without a limit.
	const crowded = 256
	// Larger folders use up the limit sooner.
	const entriesPerFolder = 16
	queue, complete, listed := []string{root}, true, 0
	for i := 0; i < len(queue); i++ {
		if limit > 0 && (i == limit || listed > limit*entriesPerFolder) {
			return paths, false
		}
		count := crowded
		if limit == 0 || i == 0 {
			count = -1
		}
		entries := list(queue[i], count)
		complete, listed = complete && len(entries) != count, listed+len(entries)
		for _, entry := range entries {
			name := entry.Name()
			switch {
			case entry.IsDir() && !slices.Contains(foreign, name):
				queue = append(queue, queue[i]+"/"+name)
			case !entry.IsDir() && Named(name):
				paths = append(paths, queue[i]+"/"+name)
			}
		}
	}
	return paths, complete
}

func list(dir string, count int) []os.DirEntry {
	// The final dot keeps a FIFO that took the folder's place from being opened.
	f, err := os.Open(dir + "/.")
	if err != nil {
		return nil
	}
	defer f.Close()
	entries, _ := f.ReadDir(count)
	return entries
}
