// Package toolchain plans what a command gets of the user's tools: their
// programs, settings and caches, and the environment.
//
// [Prepare] goes through the table in table.go, the folders on PATH and git's
// settings. It only reads; the sandbox carries the plan out. To support
// another tool, add a row to the table, and try it in test/e2e/toolchain.
package toolchain

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/gitrepo"
	"github.com/remit/remit/internal/base/state"
	"github.com/remit/remit/internal/sandbox/home"
	"github.com/remit/remit/internal/sandbox/layout"
)

// Options describes the command's surroundings.
type Options struct {
	Homes    []string      // the homes that are masked, as from [home.Real]
	Environ  []string      // the caller's environment, as from os.Environ
	Pass     []string      // further variables to pass in; a final * matches any ending
	Writable []string      // absolute paths that the command may write, the workspace first
	Caches   []string      // further caches, from the policy
	Repo     *gitrepo.Repo // nil outside a repository
	Bare     bool          // set for remit's own commands, which the user's hooks and aliases must not change
}

type planner struct {
	Options
	getenv   func(string) string
	resolver *fspath.Resolver
	plan     home.Plan
	// moved holds the values of [folders] that the user has set, and passed those that hold inside too.
	moved, passed map[string]string
	// installs holds the folders whose settings have been looked at.
	installs map[string]bool
}

// Prepare plans the home and environment of one command. Once the layout is built, call [Git.Fit].
func Prepare(o Options) (home.Plan, *Git, error) {
	p := planner{Options: o, getenv: state.Getenv(o.Environ), resolver: fspath.Avoiding(o.Writable), installs: map[string]bool{}}
	p.plan.Home = home.Path(p.getenv, o.Homes)
	var err error
	if p.plan.Env, err = environment(o.Environ, o.Pass, p.plan.Home, os.Getuid()); err != nil {
		return home.Plan{}, nil, err
	}
	p.findFolders()
	for _, t := range tools {
		p.addTool(t)
	}
	for _, path := range o.Caches {
		p.addCache("own-"+state.WorkspaceKey(path), path, path)
	}
	p.addDefaults()
	for _, name := range pathVariables {
		for _, path := range filepath.SplitList(p.getenv(name)) {
			p.addInstall(path)
		}
	}
	p.addPath()
	git := p.addGit()
	return p.plan, git, nil
}

func (p *planner) addTool(t tool) {
	for _, pattern := range t.show {
		for _, path := range p.find(pattern) {
			p.expose(path)
		}
	}
	for _, pattern := range t.installs {
		for _, path := range p.find(pattern) {
			p.addInstall(path)
		}
	}
	first := len(p.plan.Files)
	for _, pattern := range t.settings {
		for _, path := range p.find(pattern) {
			p.copySettings(path, p.carry(pattern, path))
		}
	}
	for _, dir := range p.aboveWorkspace() {
		for _, name := range t.pins {
			p.copySettings(filepath.Join(dir, name), filepath.Join(dir, name))
		}
	}
	for _, c := range t.caches {
		inside, host := p.inside(c.path), p.onHost(c.path)
		if strings.Contains(c.path, "*") {
			found := slices.DeleteFunc(p.find(c.path), func(path string) bool { return !fspath.Exists(path) })
			if len(found) == 0 {
				continue
			}
			inside, host = found[0], found[0]
		}
		if path := p.settingIn(p.plan.Files[first:], c.setting); path != "" {
			inside, host = path, path
		} else if c.name == pnpmStore {
			inside, host = p.placePnpmStore(inside, host)
		}
		if c.cold {
			host = ""
		}
		p.addCache(c.name, inside, host)
	}
	for _, pattern := range t.secrets {
		for _, path := range p.find(pattern) {
			p.plan.Masked = append(p.plan.Masked, p.carry(pattern, path))
		}
	}
}

// aboveWorkspace returns the home, and the folders of it that hold the workspace.
func (p *planner) aboveWorkspace() []string {
	if len(p.Homes) == 0 {
		return nil
	}
	dirs := []string{p.Homes[0]}
	for dir := filepath.Dir(p.Writable[0]); strings.HasPrefix(dir, p.Homes[0]+"/"); dir = filepath.Dir(dir) {
		dirs = append(dirs, dir)
	}
	return dirs
}

// addCache adds a cache, with the host's beneath it if that is a folder safe to show.
func (p *planner) addCache(name, path, host string) {
	cache := layout.Cache{Name: name, Path: path}
	if dir, ok := p.vet(host); ok {
		if info, err := os.Stat(dir); err == nil && info.IsDir() {
			cache.Host = dir
		}
	}
	// One that starts empty is kept with the cache that it lies in.
	if cache.Host != "" || !slices.ContainsFunc(p.plan.Caches, func(c layout.Cache) bool { return fspath.Within(path, c.Path) }) {
		p.plan.Caches = append(p.plan.Caches, cache)
	}
}

// addFile places data at path, in place of an earlier file.
func (p *planner) addFile(path string, data []byte) {
	if data != nil {
		p.plan.Files = slices.DeleteFunc(p.plan.Files, func(f home.File) bool { return f.Path == path })
		p.plan.Files = append(p.plan.Files, home.File{Path: path, Data: data, Copy: true})
	}
}

// read returns a file of the user's, or nil. One that a command could have
// written counts as absent, since it may choose host paths to show.
func (p *planner) read(path string) []byte {
	path, ok := p.resolver.Existing(path)
	if !ok {
		return nil
	}
	data, _ := gitrepo.ReadFile(path) // Without a copy, the tool's read is blocked and named.
	return data
}

// copyFile places a copy of the host's file at path.
func (p *planner) copyFile(file, path string) {
	if data := p.read(file); data != nil {
		p.addFile(path, data)
	} else if resolved, _ := fspath.Resolve(file); filepath.IsAbs(file) && fspath.WithinAny(resolved, p.Writable) {
		p.plan.Readable = append(p.plan.Readable, file) // That repeats the links to it.
	}
}
