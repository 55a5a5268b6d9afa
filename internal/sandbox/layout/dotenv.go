package layout

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/remit/remit/internal/base/dotenv"
	"github.com/remit/remit/internal/base/fspath"
)

const whyDotenv = "an untracked .env file is hidden until it is allowed"

// dotenvFolders is how many folders are searched for .env files before the
// command starts, which must not take longer in a larger workspace.
const dotenvFolders = 48

// Dotenv says where .env files are hidden.
type Dotenv struct {
	// Roots are the projects.
	Roots []string
	// Except holds the patterns of files that are not hidden.
	Except []string
	// Thorough has every folder searched before the start, for a sandbox whose reads are not watched.
	Thorough bool
}

// A LateDotenv is what [Layout.At] needs to hide the .env files in folders that were not searched.
type LateDotenv struct {
	Roots, Except, Allowed []string
	// Started is when the layout was built, in Unix nanoseconds. A later file is the command's.
	Started int64
}

func (b builder) hideDotenv(req Request) error {
	late := LateDotenv{Except: req.Dotenv.Except, Started: time.Now().UnixNano()}
	for _, entry := range slices.Concat(req.Read, req.Write) {
		path, _ := b.Resolve(entry.Path)
		late.Allowed = append(late.Allowed, path)
	}
	limit := dotenvFolders
	if req.Dotenv.Thorough {
		limit = 0
	}
	var found []string
	for _, root := range req.Dotenv.Roots {
		paths, complete := dotenv.Find(root, limit)
		if !complete {
			late.Roots = append(late.Roots, root)
		}
		for _, path := range paths {
			// A link's target holds the secrets, unless that is an example.
			target, _ := b.Existing(path)
			info, err := os.Stat(target)
			if err == nil && info.Mode().IsRegular() && b.At(target).ShowsHost() && !late.allows(path) && !late.allows(target) && !dotenv.Example(target) {
				found = append(found, target)
			}
		}
	}
	for _, path := range dotenv.Untracked(found) {
		if err := b.hide(req, path, Zone{Why: whyDotenv, Cause: EnvFile}); err != nil {
			return err
		}
	}
	b.Late = late
	return nil
}

func (d *LateDotenv) allows(path string) bool {
	return slices.Contains(d.Allowed, path) || slices.ContainsFunc(d.Except, func(pattern string) bool { return Matches(pattern, path) })
}

// covers reports whether path lies where a .env file is hidden, and may not have been found.
func (d *LateDotenv) covers(path string) bool {
	return slices.ContainsFunc(d.Roots, func(root string) bool { return fspath.Within(path, root) && !dotenv.Foreign(path, root) })
}

func (d *LateDotenv) hides(path string) bool {
	if !dotenv.Named(path) || !d.covers(path) || slices.Contains(d.Roots, filepath.Dir(path)) || d.allows(path) {
		return false
	}
	file, exists := dotenv.Stat(path)
	return exists && file.Born.UnixNano() < d.Started && len(dotenv.Untracked([]string{path})) > 0
}

// AddDotenv gives a zone to each hidden .env file beneath dir that has none yet.
func (l *Layout) AddDotenv(dir string) {
	if !slices.ContainsFunc(l.Late.Roots, func(root string) bool { return fspath.Within(dir, root) || fspath.Within(root, dir) }) {
		return
	}
	paths, _ := dotenv.Find(dir, 0)
	for _, path := range paths {
		if zone := l.At(path); zone.Cause == EnvFile {
			zone.Absent = false
			l.mu.Lock()
			l.Zones[path] = zone
			l.mu.Unlock()
		}
	}
}
