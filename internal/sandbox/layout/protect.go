package layout

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/gitrepo"
)

// settings are the names at the top of a project that make an agent, an editor
// or a shell run code outside the sandbox. Deeper down they are only data:
// packages ship them.
var settings = []string{
	"remit.yaml",
	".claude", ".mcp.json", ".codex", ".gemini", ".opencode", "opencode.json", "opencode.jsonc",
	".cursor", ".windsurf", ".vscode", ".idea", ".zed", ".devcontainer",
	".envrc", ".husky",
}

// IsSettings reports whether a path, relative to the top of a project, is among its settings.
func IsSettings(path string) bool {
	top, _, _ := strings.Cut(path, "/")
	return slices.Contains(settings, strings.ToLower(top))
}

// worktrees is where Claude Code makes them. Each is a project, with settings of its own.
const worktrees = "/.claude/worktrees"

// LeadsToWorktrees reports whether path, in the zone, is the folder of Claude Code's worktrees or the one above it.
func (z Zone) LeadsToWorktrees(path string) bool {
	return z.Why == whySettings && fspath.Within(z.Project+worktrees, path)
}

func (z Zone) hasWorktreeAt(path string) bool {
	return z.Builtin && z.Why == whySettings && strings.HasPrefix(path, z.Project+worktrees+"/")
}

const (
	whyGit      = "git's hooks and configuration are protected"
	whySettings = "agent and editor settings are protected"
)

func (b builder) addProtected(req Request) error {
	for _, path := range req.Fixed {
		if err := b.protect(path, Zone{Why: whyFixed, Holds: path == req.Workspace+"/remit.yaml"}); err != nil {
			return err
		}
	}
	protect := func(path, why string) error { return b.protect(path, Zone{Why: why}) }
	if err := b.addPatterns(req.Protect, Protected, "read-only by sandbox.protect", protect); err != nil {
		return err
	}
	if err := b.addBans(req.Uneditable, Protected, "read-only by an edit rule", protect); err != nil {
		return err
	}
	if b.Unprotected {
		return nil
	}
	userHooks, err := gitrepo.UserHooks(req.Getenv)
	if err != nil {
		return err
	}
	b.Git = req.Git
	b.Git.UserHooks = userHooks
	if rt, err := b.Follow(req.Workspace + "/.git"); err == nil && fspath.Exists(rt.Path+"/HEAD") {
		b.pin(rt.Path)
	}
	projects := []string{req.Workspace}
	for _, dir := range slices.Concat(projects, b.Named) {
		if b.enclosing(dir).Access == Writable {
			projects = slices.AppendSeq(projects, b.findRepos(dir, startFolders))
		}
	}
	for _, dir := range projects {
		if err := b.protectProject(dir, req.Getenv); err != nil {
			return err
		}
	}
	return nil
}

// hasRepo reports whether the repository whose work tree is dir is protected.
func (l *Layout) hasRepo(dir string) bool {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.Repos[dir]
}

// protectRepo adds the control files and settings of a repository found during the run.
func (l *Layout) protectRepo(dir string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return builder{l, new(fspath.Resolver)}.protectProject(dir, func(string) string { return "" })
}

func (b builder) protectProject(dir string, getenv func(string) string) error {
	if b.Repos[dir] || b.Unprotected {
		return nil
	}
	b.Repos[dir] = true
	controls, err := gitrepo.Protected(dir, getenv, b.Git.UserHooks...)
	if err != nil && dir == b.Workspace {
		return err
	} else if err != nil {
		// A broken fixture need not stop the run. Its hooks may be anywhere, so all of it is protected.
		return b.protect(filepath.Join(dir, ".git"), Zone{Why: whyGit, Builtin: true, Holds: true, Project: dir})
	}
	if repo, _ := gitrepo.Open(dir); repo != nil && repo.GitDir != repo.CommonDir && b.opensOnlyGitDir(repo.CommonDir) {
		controls = append(controls, repo.CommonDir+"/HEAD", repo.CommonDir+"/index") // They are the main checkout's.
	}
	for _, path := range controls {
		if err := b.protectControl(path, dir); err != nil {
			return err
		}
	}
	for _, name := range settings {
		if err := b.protectSettings(filepath.Join(dir, name), dir, linkDepth); err != nil {
			return err
		}
	}
	return nil
}

// linkDepth is how far down in a folder of settings links are looked for, as to .claude/hooks/NAME.
const linkDepth = 2

// protectSettings protects path, and what the links in it lead to, unless that is prose or the whole project.
func (b builder) protectSettings(path, project string, depth int) error {
	if depth == linkDepth || b.leadsToSettings(path, project) {
		if err := b.protect(path, Zone{Why: whySettings, Builtin: true, Holds: true, Project: project}); err != nil {
			return err
		}
	}
	if depth == 0 || path == project+worktrees || !b.Found(path) {
		return nil
	}
	entries, _ := os.ReadDir(path) // It may be a file.
	for _, entry := range entries {
		if entry.Type() == fs.ModeSymlink || entry.IsDir() && depth > 1 {
			if err := b.protectSettings(path+"/"+entry.Name(), project, depth-1); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b builder) leadsToSettings(path, project string) bool {
	rt, err := b.Follow(path)
	zone := b.enclosing(rt.Path)
	return err == nil && zone.Access == Writable && zone.Path != rt.Path && !fspath.Within(project, rt.Path) && filepath.Ext(rt.Path) != ".md"
}

// opensOnlyGitDir reports whether a git folder is writable for the sake of a linked worktree alone.
func (b builder) opensOnlyGitDir(dir string) bool {
	rt, err := b.Follow(dir)
	return err != nil || b.enclosing(filepath.Dir(rt.Path)).Access != Writable && rt.Path != b.Workspace
}

// protectControl gives a zone to a control file that [Layout.ForChange] would not know by its name.
func (b builder) protectControl(path, project string) error {
	rt, err := b.Follow(path)
	if err == nil && filepath.Base(path) == ".git" {
		b.pinLinks(rt)
		b.Ways[rt.Path] = true
		return nil
	}
	root := b.enclosing(rt.Path)
	if _, known := new(gitrepo.Judge).Classify(root.Path, rt.Path); err == nil && known && root.Access == Writable && len(rt.Links) == 0 {
		return nil
	}
	return b.protect(path, Zone{Why: whyGit, Builtin: true, Holds: true, Project: project})
}

// protect makes path read-only, and all that leads to it immovable.
func (b builder) protect(path string, zone Zone) error {
	rt, err := b.Follow(path)
	if errors.Is(err, fs.ErrPermission) && b.enclosing(rt.Path).Access != Writable {
		return nil
	}
	if err != nil {
		return fmt.Errorf("cannot protect %s: %w", path, err)
	}
	if zone.Builtin && rt.Path != b.Workspace && slices.Contains(b.Named, rt.Path) {
		return nil
	}
	if !zone.Builtin {
		for _, beneath := range b.Zones {
			if beneath.Access == Writable && fspath.Within(beneath.Path, rt.Path) {
				b.set(beneath.Path, ReadOnly, zone.Why)
			}
		}
	}
	switch enclosing := b.enclosing(rt.Path); {
	case enclosing.Access != Writable:
		b.pinLinks(rt)
	case enclosing.Path == rt.Path:
		b.set(rt.Path, ReadOnly, zone.Why)
	default:
		zone.Access = Protected
		b.guard(rt, zone)
		for _, named := range b.Named {
			if zone.Builtin && fspath.Within(named, rt.Path) && b.enclosing(named).Path == rt.Path {
				b.set(named, Writable, "")
			}
		}
	}
	return nil
}

func (b builder) guard(rt fspath.Route, zone Zone) {
	zone.Path, zone.Absent = rt.Path, rt.Absent
	b.Zones[rt.Path], b.Folded[strings.ToLower(rt.Path)] = zone, rt.Path
	if !zone.Holds {
		b.pin(filepath.Dir(rt.Path))
	}
	b.pinLinks(rt)
}

func (b builder) pinLinks(rt fspath.Route) {
	for _, l := range rt.Links {
		b.pin(l.Path)
	}
}

// pin marks path and its parents, where they exist and a command could move them.
func (b builder) pin(path string) {
	for ; path != "/" && !b.Pins[path]; path = filepath.Dir(path) {
		if zone := b.enclosing(path); b.Found(path) && zone.Access == Writable && zone.Path != path {
			b.Pins[path] = true
		}
	}
}
