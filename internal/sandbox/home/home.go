// Package home plans a command's private home and its environment.
//
// Call [Real] for the homes to mask, and [Prepare] for what the command gets
// in their place. The package only reads; the sandbox carries the plan out.
package home

import (
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/gitrepo"
	"github.com/remit/remit/internal/base/state"
	"github.com/remit/remit/internal/sandbox/layout"
)

// Dir holds the [Mount]s and remit's own files. It is HOME only for a user who has no home.
const Dir = layout.OwnDir

// Options describes the command's surroundings.
type Options struct {
	Homes    []string      // the homes that are masked, as from [Real]
	Environ  []string      // the caller's environment, as from os.Environ
	Pass     []string      // further variables to pass in; a final * matches any ending
	Writable []string      // absolute paths that the command may write, the workspace first
	Repo     *gitrepo.Repo // nil outside a repository
	Bare     bool          // set for remit's own commands, which the user's hooks and aliases must not change
}

// A Plan lists what the command sees of the host's home, and what its own holds.
type Plan struct {
	// Home is HOME inside the sandbox.
	Home string
	// Readable lists existing paths in masked places to show read-only. They
	// are as the user spells them, so they may lead through symbolic links.
	Readable []string
	Env      []string
	Files    []File
	Caches   []layout.Cache
	Mounts   []Mount

	git *gitPlan
}

// A Mount shows the host's folder Host, which is free of symbolic links, at Path.
// That is relative to Dir, or lies in the private home, or names a file of the host's to cover with one.
type Mount struct {
	Host, Path string
	ReadOnly   bool
}

// Place returns the mount's absolute path.
func (m Mount) Place() string {
	if filepath.IsAbs(m.Path) {
		return m.Path
	}
	return filepath.Join(Dir, m.Path)
}

// A File is written at Path, which is relative to the home, or absolute.
type File struct {
	Path       string
	Data       []byte
	Executable bool
	// Copy marks a copy of the user's settings. Where the original is shown, that is used.
	Copy bool
}

// Locate returns the absolute path of one of the plan's files.
func (p Plan) Locate(file File) string {
	if filepath.IsAbs(file.Path) {
		return file.Path
	}
	return filepath.Join(p.Home, file.Path)
}

// Layout returns what the layout needs to know of the plan.
func (p Plan) Layout() layout.Home {
	h := layout.Home{Path: p.Home, Caches: p.Caches}
	for _, file := range p.Files {
		h.Files = append(h.Files, p.Locate(file))
	}
	return h
}

// Real returns the user's existing homes, free of symbolic links: $HOME, then
// the account's home if that differs and the user owns it. A system folder,
// which service accounts have as their home, never counts.
func Real(getenv func(string) string) []string {
	var homes []string
	add := func(path string, accept func(os.FileInfo) bool) {
		if !filepath.IsAbs(path) || slices.Contains(homes, path) {
			return
		}
		dir, err := filepath.EvalSymlinks(path)
		if err != nil || slices.Contains(systemFolders, dir) || slices.Contains(homes, dir) {
			return
		}
		if info, err := os.Stat(dir); err == nil && info.IsDir() && accept(info) {
			homes = append(homes, dir)
		}
	}
	add(getenv("HOME"), func(os.FileInfo) bool { return true })
	if account, err := user.LookupId(strconv.Itoa(os.Getuid())); err == nil {
		add(account.HomeDir, ownedByUser)
	}
	return homes
}

// Path returns HOME inside the sandbox: the first of homes, as the user spells it.
func Path(getenv func(string) string, homes []string) string {
	if len(homes) == 0 {
		return Dir
	}
	spelt := filepath.Clean(getenv("HOME"))
	if spelt == homes[0] {
		return spelt
	}
	if dir, _ := filepath.EvalSymlinks(spelt); dir == homes[0] {
		return spelt
	}
	return homes[0]
}

// Prepare plans the home and environment of one command.
func Prepare(o Options) (Plan, error) {
	getenv := state.Getenv(o.Environ)
	home := Path(getenv, o.Homes)
	env, err := environment(o.Environ, o.Pass, home, os.Getuid())
	if err != nil {
		return Plan{}, err
	}
	p := planner{Options: o, plan: Plan{Home: home, Env: env}, getenv: getenv, resolver: fspath.Avoiding(o.Writable)}
	if len(p.Homes) > 0 {
		p.home = p.Homes[0]
	}
	p.addToolchains()
	p.addPath()
	p.plan.Caches = []layout.Cache{{Name: "cache", Path: filepath.Join(home, ".cache")}}
	p.addGit()
	for _, add := range []func() error{p.addGo, p.addNpm, p.addCargo} {
		if err := add(); err != nil {
			return Plan{}, err
		}
	}
	return p.plan, nil
}

type planner struct {
	Options
	home     string // the first of Homes, or ""
	getenv   func(string) string
	resolver *fspath.Resolver
	plan     Plan
}

// under joins name to dir. An unknown dir, "", gives an unknown path.
func under(dir, name string) string {
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, name)
}
