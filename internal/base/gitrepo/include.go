package gitrepo

import (
	"errors"
	"fmt"
	"io/fs"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const (
	maxIncludeDepth = 10 // git's own limit
	maxIncludes     = 256
)

// A loader reads config files with their includes spliced in.
type loader struct {
	home string
	// applies judges the condition of an includeIf in file. If nil, all apply.
	applies func(condition, file string) bool

	files    []string // every file named, existing or not
	settings []setting
}

// load reads file, which the files in parents include.
func (l *loader) load(file string, parents ...string) error {
	switch {
	case slices.Contains(parents, file):
		return nil // a cycle adds nothing new
	case len(parents) > maxIncludeDepth:
		return fmt.Errorf("git config %q: includes nest more than %d deep; flatten them", parents[0], maxIncludeDepth)
	case len(l.files) > maxIncludes || len(l.settings) > maxSettings:
		return fmt.Errorf("git config %q: more than %d includes or %d settings; remove some", l.files[0], maxIncludes, maxSettings)
	}
	l.files = append(l.files, file)
	settings, err := readConfig(file)
	if err != nil {
		return err
	}
	for _, s := range settings {
		l.settings = append(l.settings, s)
		if !l.includes(s, file) {
			continue
		}
		path := expand(s.value, l.home)
		if path != "" {
			if err := l.load(join(filepath.Dir(file), path), append(parents, file)...); err != nil {
				return err
			}
		}
	}
	return nil
}

// loadOptional reads global or system files. Like git, it passes over those
// that the user may not read.
func (l *loader) loadOptional(files []string) error {
	for _, file := range files {
		before := len(l.files)
		err := l.load(file)
		unreadable := errors.Is(err, fs.ErrPermission) && len(l.files) == before+1
		if err != nil && !unreadable {
			return err
		}
	}
	return nil
}

func (l *loader) includes(s setting, file string) bool {
	if s.key == "include.path" {
		return true
	}
	rest, conditional := strings.CutPrefix(s.key, "includeif.")
	condition, isPath := strings.CutSuffix(rest, ".path")
	return conditional && isPath && (l.applies == nil || l.applies(condition, file))
}

// expand replaces a leading ~ or ~user. It returns "" if that home is unknown.
func expand(path, home string) string {
	path = strings.TrimPrefix(path, ":(optional)")
	rest, ok := strings.CutPrefix(path, "~")
	if !ok {
		return path
	}
	name, _, _ := strings.Cut(rest, "/")
	if name != "" {
		u, err := user.Lookup(name)
		if err != nil {
			return ""
		}
		home = u.HomeDir
	}
	if home == "" {
		return ""
	}
	return home + rest[len(name):]
}

// userFile returns the path of a file in git's XDG folder, or "".
func userFile(home string, getenv func(string) string, name string) string {
	dir := getenv("XDG_CONFIG_HOME")
	if filepath.IsAbs(dir) {
		return filepath.Join(dir, "git", name)
	}
	if filepath.IsAbs(home) {
		return filepath.Join(home, ".config", "git", name)
	}
	return ""
}

// defaultGlobalFiles returns the user's config files, the weaker first.
func defaultGlobalFiles(home string, getenv func(string) string) (files []string) {
	file := userFile(home, getenv, "config")
	if file != "" {
		files = append(files, file)
	}
	if filepath.IsAbs(home) {
		files = append(files, filepath.Join(home, ".gitconfig"))
	}
	return files
}

// meets reports whether r meets a gitdir or onbranch condition found in file.
func (r *Repo) meets(condition, file, home string) bool {
	if r == nil {
		return false
	}
	kind, pattern, _ := strings.Cut(condition, ":")
	if strings.HasSuffix(pattern, "/") {
		pattern += "**"
	}
	switch kind {
	case "onbranch":
		head, _ := readPointer(filepath.Join(r.GitDir, "HEAD"))
		branch, ok := strings.CutPrefix(head, "ref: refs/heads/")
		return ok && match(pattern, branch)
	case "gitdir", "gitdir/i":
		pattern = expand(pattern, home)
		if strings.HasPrefix(pattern, "./") {
			pattern = filepath.Dir(resolve(file)) + pattern[1:]
		} else if !filepath.IsAbs(pattern) {
			pattern = "/**/" + pattern
		}
		return slices.ContainsFunc([]string{r.GitDir, resolve(r.GitDir)}, func(dir string) bool {
			if kind == "gitdir/i" {
				return match(strings.ToLower(pattern), strings.ToLower(dir))
			}
			return match(pattern, dir)
		})
	}
	return false
}

func match(pattern, name string) bool {
	// Git's patterns have no alternatives, and their "x/**" excludes x itself.
	pattern = strings.ReplaceAll(strings.ReplaceAll(pattern, "{", `\{`), "}", `\}`)
	if strings.HasSuffix(pattern, "/**") {
		pattern += "/*"
	}
	ok, err := doublestar.Match(pattern, name)
	return ok && err == nil
}
