package home

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/fspath"
)

// addToolchains shows the well-known toolchain folders and those that variables name.
func (p *planner) addToolchains() {
	for _, home := range p.Homes {
		names := list(home)
		present := func(folder string) bool {
			first, _, _ := strings.Cut(folder, "/")
			return slices.Contains(names, first)
		}
		for _, folder := range toolchainFolders {
			if present(folder) {
				p.expose(filepath.Join(home, folder))
			}
		}
	}
	for _, name := range pathVariables {
		for _, path := range filepath.SplitList(p.getenv(name)) {
			p.expose(path)
		}
	}
}

// list returns the names in a folder. One that cannot be listed offers no toolchain.
func list(dir string) []string {
	f, err := os.Open(dir + "/")
	if err != nil {
		return nil
	}
	defer f.Close()
	names, _ := f.Readdirnames(-1)
	return names
}

// addPath shows the folders on PATH, with what their programs need beside them.
func (p *planner) addPath() {
	for _, entry := range filepath.SplitList(p.getenv("PATH")) {
		dir, ok := p.vet(entry)
		if !ok || p.isToolFolder(dir) || !p.masked(entry) && !p.masked(dir) {
			continue
		}
		if name := filepath.Base(dir); name == "bin" || name == "sbin" {
			p.addPrefix(filepath.Dir(dir))
		}
		p.expose(entry)
	}
}

// addPrefix shows what belongs to the programs in prefix/bin.
func (p *planner) addPrefix(prefix string) {
	if p.isTooWide(prefix) || p.covered(prefix) {
		return
	}
	has := func(name string) bool {
		_, ok := p.resolver.Existing(filepath.Join(prefix, name))
		return ok
	}
	if slices.ContainsFunc(toolchainMarkers, has) && p.expose(prefix) {
		return
	}
	for _, name := range prefixFolders {
		p.expose(filepath.Join(prefix, name))
	}
}

// expose makes path readable if it needs that and is safe. It reports whether
// the command can read the path.
func (p *planner) expose(path string) bool {
	resolved, ok := p.vet(path)
	if !ok {
		return false
	}
	if path = filepath.Clean(path); !p.masked(path) && !p.masked(resolved) {
		return true
	}
	if !slices.Contains(p.plan.Readable, path) && (path != resolved || !p.covered(path)) {
		p.plan.Readable = append(p.plan.Readable, path)
	}
	return true
}

// exposeProgram shows path if it is an executable file.
func (p *planner) exposeProgram(path string) {
	if !filepath.IsAbs(path) {
		return
	}
	if info, err := os.Stat(path); err == nil && isProgram(info) {
		p.expose(path)
	}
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
	for _, home := range p.Homes {
		if !fspath.Within(resolved, home) {
			continue
		}
		rel := resolved[len(home)+1:]
		if slices.Contains(sharedFolders, rel) || fspath.WithinAny(rel, secretFolders) {
			return "", false
		}
	}
	return resolved, true
}

// isTooWide reports whether dir holds a home, or is a place that all programs share.
func (p *planner) isTooWide(dir string) bool {
	return slices.Contains(systemFolders, dir) || dir == "/run/user" || filepath.Dir(dir) == "/run/user" ||
		slices.ContainsFunc(p.Homes, func(home string) bool { return fspath.Within(home, dir) })
}

// isToolFolder reports whether dir is a ~/.tool or ~/.config/tool folder, where
// programs keep their credentials.
func (p *planner) isToolFolder(dir string) bool {
	parent, name := filepath.Dir(dir), filepath.Base(dir)
	return slices.ContainsFunc(p.Homes, func(home string) bool {
		return parent == home && name[0] == '.' && name != ".bin" || parent == filepath.Join(home, ".config")
	})
}

func (p *planner) masked(path string) bool {
	return fspath.Within(path, "/tmp") || fspath.Within(path, "/run") ||
		fspath.WithinAny(path, p.Homes)
}

func (p *planner) covered(path string) bool {
	return fspath.WithinAny(path, p.plan.Readable)
}
