package gitrepo

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/remit/remit/internal/base/fspath"
)

// maxGitFolders bounds the walk through worktrees/ and modules/.
const maxGitFolders = 4096

// Protected returns the paths through which a command in workTree could make
// git run code later. They are absolute and sorted, need not exist, and may
// be or lead through symbolic links, which the caller must follow. Some, such
// as the global config, lie outside the work tree. One that ends in .git need
// only keep its place. userHooks adds to the user's values of core.hooksPath.
func Protected(workTree string, getenv func(string) string, userHooks ...string) ([]string, error) {
	workTree, err := filepath.Abs(workTree)
	if err != nil {
		return nil, err
	}
	p := protector{home: getenv("HOME"), visited: make(map[string]bool)}
	if err := p.userConfig(getenv); err != nil {
		return nil, err
	}
	p.userHooks = append(p.userHooks, userHooks...)
	if err := p.repository(workTree); err != nil {
		return nil, err
	}
	slices.Sort(p.paths)
	return slices.DeleteFunc(slices.Compact(p.paths), func(path string) bool { return path == os.DevNull }), nil
}

// UserHooks returns the values of core.hooksPath in the user's and the system's config.
func UserHooks(getenv func(string) string) ([]string, error) {
	p := protector{home: getenv("HOME")}
	err := p.userConfig(getenv)
	return p.userHooks, err
}

type protector struct {
	home      string
	userHooks []string // core.hooksPath values of the global and system config
	visited   map[string]bool
	folders   int
	paths     []string
}

func (p *protector) userConfig(getenv func(string) string) error {
	// The defaults count even when overridden: a later git may lack the override.
	files := append(defaultGlobalFiles(p.home, getenv), "/etc/gitconfig")
	for _, name := range []string{"GIT_CONFIG_SYSTEM", "GIT_CONFIG_GLOBAL"} {
		file := getenv(name)
		if filepath.IsAbs(file) {
			files = append(files, filepath.Clean(file))
		}
	}
	l := loader{home: p.home}
	err := l.loadOptional(files)
	p.paths, p.userHooks = append(p.paths, l.files...), l.hooksPaths()
	return err
}

// hooksPaths returns every core.hooksPath, as any of them may come into force.
func (l *loader) hooksPaths() (paths []string) {
	for _, s := range l.settings {
		if s.key == "core.hookspath" {
			path := expand(s.value, l.home)
			if path != "" {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

func (p *protector) repository(workTree string) error {
	r, err := locate(workTree)
	if err != nil {
		return err
	}
	if r == nil || !isRealDotGit(workTree, r.GitDir) {
		p.paths = append(p.paths, filepath.Join(workTree, ".git"))
	}
	if r == nil {
		return p.hooks("", p.userHooks)
	}
	if r.GitDir == r.CommonDir {
		return p.gitDir(r.GitDir, workTree, p.userHooks)
	}
	shared, err := p.controls(r.CommonDir)
	if err != nil {
		return err
	}
	if err := p.gitDir(r.GitDir, workTree, append(shared.hooksPaths(), p.userHooks...)); err != nil {
		return err
	}
	var mainCheckout string
	if filepath.Base(r.CommonDir) == ".git" {
		mainCheckout = filepath.Dir(r.CommonDir)
	}
	return p.gitDir(r.CommonDir, mainCheckout, p.userHooks)
}

// controls adds the control files of a git dir, and returns its config.
func (p *protector) controls(dir string) (*loader, error) {
	l := &loader{home: p.home}
	for _, name := range []string{"config", "config.worktree", "hooks", "commondir", "gitdir"} {
		path := filepath.Join(dir, name)
		p.paths = append(p.paths, path)
		if name == "config" || name == "config.worktree" {
			if err := l.load(path); err != nil {
				return nil, err
			}
		}
	}
	p.paths = append(p.paths, l.files...)
	return l, nil
}

// gitDir protects a git dir with its worktrees and submodules. workTree is ""
// if unknown. The hooks paths that it inherits apply beside its own.
func (p *protector) gitDir(dir, workTree string, inherited []string) error {
	if p.visited[dir] {
		return nil
	}
	p.visited[dir] = true
	l, err := p.controls(dir)
	if err != nil {
		return err
	}
	configured := last(l.settings, workTreeKey)
	if workTree == "" && configured != "" {
		workTree = join(dir, configured)
		p.paths = append(p.paths, filepath.Join(workTree, ".git"))
	}
	// A push runs the hooks of a remote on this machine, so no link may turn the way there elsewhere.
	for _, s := range l.settings {
		isURL := slices.Contains(urlKeys, s.pattern()) || slices.Contains(remoteKeys, s.pattern()) && last(l.settings, "remote."+s.value+".url") == ""
		if _, path, ok := parseURL(s.value); isURL && ok && path != "" {
			remote := join(cmp.Or(workTree, dir), path)
			p.paths = append(p.paths, remote+"/.git", remote+".git/.git")
		}
	}
	hooksPaths := append(l.hooksPaths(), inherited...)
	if err := p.hooks(workTree, append([]string{filepath.Join(dir, "hooks")}, hooksPaths...)); err != nil {
		return err
	}
	// For a push, git starts a relative hooks path in its own folder.
	beneath := slices.DeleteFunc(slices.Clone(hooksPaths), func(path string) bool { return !filepath.IsLocal(path) || filepath.Clean(path) == "." })
	if err := p.hooks(dir, beneath); err != nil {
		return err
	}
	if err := p.worktrees(filepath.Join(dir, "worktrees"), hooksPaths); err != nil {
		return err
	}
	return p.modules(filepath.Join(dir, "modules"), true)
}

// hooks protects hook folders, of which relative ones start at workTree.
func (p *protector) hooks(workTree string, dirs []string) error {
	for _, dir := range dirs {
		if workTree == "" && !filepath.IsAbs(dir) {
			continue
		}
		dir = join(workTree, dir)
		if err := p.hookFolder(dir); err != nil {
			return err
		}
		// Husky's hooks only start the scripts in the folder above.
		parent := filepath.Dir(dir)
		if filepath.Base(dir) == "_" && filepath.Base(parent) == ".husky" {
			if err := p.hookFolder(parent); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *protector) hookFolder(dir string) error {
	p.paths = append(p.paths, dir)
	entries, err := p.list(dir)
	for _, e := range entries {
		if e.Type() == fs.ModeSymlink {
			p.paths = append(p.paths, filepath.Join(dir, e.Name()))
		}
	}
	return err
}

func (p *protector) worktrees(dir string, hooksPaths []string) error {
	entries, err := p.list(dir)
	if err != nil {
		return err
	}
	for _, e := range entries {
		gitDir := filepath.Join(dir, e.Name())
		// Until its commondir is written, the folder is being made, and its files are yet to appear.
		if !mayBeDir(e) || p.visited[gitDir] || !fspath.Exists(filepath.Join(gitDir, "commondir")) {
			continue
		}
		workTree := linkedWorkTree(gitDir)
		if workTree != "" {
			p.paths = append(p.paths, filepath.Join(workTree, ".git"))
		}
		if err := p.gitDir(gitDir, workTree, hooksPaths); err != nil {
			return err
		}
	}
	return nil
}

// modules finds git dirs at any depth, since a submodule's name may hold slashes.
func (p *protector) modules(dir string, top bool) error {
	entries, err := p.list(dir)
	if err != nil {
		return err
	}
	isGitDir := !top && slices.ContainsFunc(entries, func(e fs.DirEntry) bool {
		return e.Name() == "config" && !e.IsDir()
	})
	if isGitDir {
		return p.gitDir(dir, "", p.userHooks)
	}
	for _, e := range entries {
		if mayBeDir(e) {
			if err := p.modules(filepath.Join(dir, e.Name()), false); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *protector) list(dir string) ([]fs.DirEntry, error) {
	p.folders++
	if p.folders > maxGitFolders {
		return nil, fmt.Errorf("more than %d hook, worktree and submodule folders at %q; remove unused ones", maxGitFolders, dir)
	}
	return readDir(dir)
}

func mayBeDir(e fs.DirEntry) bool { return e.IsDir() || e.Type() == fs.ModeSymlink }
