package toolchain

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/sandbox/home"
	"github.com/remit/remit/internal/sandbox/layout"
)

// findFolders notes where the user has moved the tools' folders. A variable
// passes in if the tool can write there inside, or only reads there. Otherwise
// the default place is used inside, and shows what the host has in the other.
func (p *planner) findFolders() {
	p.moved, p.passed = map[string]string{}, map[string]string{}
	p.noteFolders(func(name string) string { return cmp.Or(p.getenv(name), p.getenv(strings.ToUpper(name))) })
	// These two files hold variables in all but name.
	goEnv, npmrc := p.read(p.onHost("$GOENV")), p.read(p.onHost("$npm_config_userconfig"))
	p.noteFolders(func(name string) string {
		if name == "npm_config_cache" {
			return p.expandHome(setting(npmrc, "cache"))
		}
		return setting(goEnv, name)
	})
	for _, name := range slices.Sorted(maps.Keys(p.moved)) {
		path := p.moved[name]
		resolved, _ := fspath.Resolve(path)
		if fspath.Within(path, p.plan.Home) || fspath.WithinAny(resolved, p.Writable) || slices.Contains(pathVariables, name) || matches(p.Pass, name) {
			p.passed[name] = path
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.moved)) {
		// The default is spelled out where a copy of those files would say otherwise.
		if p.passed[name] != "" || p.getenv(name) == "" {
			p.plan.SetVariable(name, p.inside("$"+name))
			p.plan.Folders = append(p.plan.Folders, name)
		}
	}
}

func (p *planner) noteFolders(lookUp func(name string) string) {
	for name := range folders {
		// GOPATH is a list, whose first entry is written to.
		path, _, _ := strings.Cut(lookUp(name), string(filepath.ListSeparator))
		if filepath.IsAbs(path) && p.moved[name] == "" {
			p.moved[name] = filepath.Clean(path)
		}
	}
}

// onHost and inside return where a path of the table lies.
func (p *planner) onHost(path string) string { return p.expand(path, p.moved) }
func (p *planner) inside(path string) string { return p.expand(path, p.passed) }

func (p *planner) expand(path string, values map[string]string) string {
	start, rest, _ := strings.Cut(path, "/")
	if start == "~" {
		return filepath.Join(p.plan.Home, rest)
	}
	if dir := values[start[1:]]; dir != "" {
		return filepath.Join(dir, rest)
	}
	return filepath.Join(p.expand(folders[start[1:]], values), rest)
}

// carry returns where the host's match of a pattern lies inside.
func (p *planner) carry(pattern, match string) string {
	start, _, _ := strings.Cut(pattern, "/")
	return p.inside(start) + strings.TrimPrefix(match, p.onHost(start))
}

// find returns the host's paths that match a path of the table.
func (p *planner) find(pattern string) []string {
	start, rest, _ := strings.Cut(pattern, "/")
	paths := []string{p.onHost(start)}
	for name := range strings.FieldsFuncSeq(rest, func(r rune) bool { return r == '/' }) {
		var deeper []string
		for _, dir := range paths {
			deeper = append(deeper, p.matchesIn(dir, name)...)
		}
		paths = deeper
	}
	return paths
}

func (p *planner) matchesIn(dir, pattern string) []string {
	if !strings.Contains(pattern, "*") {
		return []string{filepath.Join(dir, pattern)}
	}
	if _, ok := p.resolver.Existing(dir); !ok {
		return nil
	}
	var paths []string
	for _, entry := range list(dir) {
		if ok, _ := filepath.Match(pattern, entry.Name()); ok {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

// list returns the entries of a folder. One that cannot be listed offers nothing.
func list(dir string) []os.DirEntry {
	f, err := os.Open(dir + "/")
	if err != nil {
		return nil
	}
	defer f.Close()
	entries, _ := f.ReadDir(-1)
	return entries
}

func (p *planner) expandHome(path string) string {
	for _, prefix := range []string{"~/", "${HOME}/", "$HOME/", "${user.home}/"} {
		if rest, ok := strings.CutPrefix(path, prefix); ok {
			return filepath.Join(p.plan.Home, rest)
		}
	}
	return path
}

// expose makes path readable if it needs that and is safe. It reports whether
// the command can read the path.
func (p *planner) expose(path string) bool {
	resolved, ok := p.vet(path)
	if !ok {
		return false
	}
	path = filepath.Clean(path)
	if !p.masked(path) && !p.masked(resolved) {
		return true
	}
	if !slices.Contains(p.plan.Readable, path) && (path != resolved || !p.covered(path)) {
		p.plan.Readable = append(p.plan.Readable, path)
	}
	return true
}

// vet resolves a path that is to be shown. It refuses one that is absent, that
// a command could redirect, or that holds more than tools.
func (p *planner) vet(path string) (resolved string, ok bool) {
	resolved, ok = p.resolver.Existing(path)
	if !ok || p.isTooWide(resolved) {
		return "", false
	}
	// The plan holds the clean spelling, which after a ".." may name another file.
	if clean, _ := p.resolver.Existing(filepath.Clean(path)); clean != resolved {
		return "", false
	}
	for _, dir := range p.Homes {
		rel, inHome := strings.CutPrefix(resolved, dir+"/")
		if inHome && (rel == ".cargo" || slices.Contains(layout.SharedFolders, rel) || fspath.WithinAny(rel, secretFolders)) {
			return "", false
		}
	}
	return resolved, true
}

// isTooWide reports whether dir holds a home, or is a place that all programs share.
func (p *planner) isTooWide(dir string) bool {
	return home.IsSystemFolder(dir) || dir == "/run/user" || filepath.Dir(dir) == "/run/user" ||
		slices.ContainsFunc(p.Homes, func(home string) bool { return fspath.Within(home, dir) })
}

func (p *planner) masked(path string) bool {
	return fspath.WithinAny(path, []string{"/tmp", "/run", p.plan.Home}) || fspath.WithinAny(path, p.Homes)
}

// covered reports whether path lies in something that is shown, and is not masked there.
func (p *planner) covered(path string) bool {
	return fspath.WithinAny(path, p.plan.Readable) && !fspath.WithinAny(path, p.plan.Masked)
}
