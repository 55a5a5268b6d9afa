// Package gitrepo reads a git repository's layout and settings without
// running git.
//
// Call [WorkTree] to find the work tree, then [Open] for its folders and
// [Protected] for the paths that make git run code. The files read may be
// hostile: each must be a regular file within a size limit.
package gitrepo

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/remit/remit/internal/base/fspath"
)

// A Repo is a clone, a linked worktree or a submodule. Its paths are absolute
// and may lead through symbolic links.
type Repo struct {
	WorkTree  string
	GitDir    string // holds HEAD and the index
	CommonDir string // holds objects and refs; GitDir, except in a linked worktree
}

// WorkTree returns the nearest folder, from dir upwards, that has a .git entry.
func WorkTree(dir string) (root string, ok bool) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", false
	}
	for {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir, true
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return "", false
		}
		dir = parent
	}
}

// Open returns the repository checked out at workTree, or nil if there is none.
func Open(workTree string) (*Repo, error) {
	workTree, err := filepath.Abs(workTree)
	if err != nil {
		return nil, err
	}
	r, err := locate(workTree)
	if r == nil {
		return nil, err
	}
	if _, err := os.Lstat(filepath.Join(r.GitDir, "HEAD")); err != nil {
		return nil, unlessAbsent(err)
	}
	return r, nil
}

// locate follows .git and commondir, whether or not a repository lies there.
func locate(workTree string) (*Repo, error) {
	gitDir := filepath.Join(workTree, ".git")
	info, err := os.Stat(gitDir)
	if err != nil {
		return nil, unlessAbsent(err)
	}
	if !info.IsDir() {
		line, err := readPointer(gitDir)
		target, ok := strings.CutPrefix(line, "gitdir: ")
		if !ok {
			return nil, err
		}
		gitDir = join(workTree, target)
	}
	common, err := readPointer(filepath.Join(gitDir, "commondir"))
	if err != nil {
		return nil, err
	}
	return &Repo{WorkTree: workTree, GitDir: gitDir, CommonDir: join(gitDir, common)}, nil
}

// Writable returns the git folders outside the work tree that add and commit
// need, free of symbolic links. A folder counts only if it names this work
// tree as its own, so a planted .git file opens nothing. A nil Repo has none.
func (r *Repo) Writable() []string {
	if r == nil || r.GitDir == r.CommonDir && isRealDotGit(r.WorkTree, r.GitDir) {
		return nil
	}
	workTree, gitDir, common := resolve(r.WorkTree), resolve(r.GitDir), resolve(r.CommonDir)
	if workTree == "" || gitDir == "" || common == "" || fspath.Within(common, workTree) {
		return nil
	}
	var owner string
	switch {
	case gitDir == common:
		owner = configuredWorkTree(gitDir)
		if owner == "" && isSetApart(gitDir) {
			owner = workTree
		}
	case filepath.Dir(gitDir) == filepath.Join(common, "worktrees"):
		// Anywhere else, the git dir could be a forgery that points both ways.
		owner = linkedWorkTree(gitDir)
	}
	if owner == "" || resolve(owner) != workTree {
		return nil
	}
	return []string{common}
}

// isSetApart reports whether a git folder is kept away from its work tree, as
// by git init --separate-git-dir. It is then neither bare nor another folder's .git.
func isSetApart(gitDir string) bool {
	settings, err := readConfig(filepath.Join(gitDir, "config"))
	return err == nil && last(settings, "core.bare") == "false" && filepath.Base(gitDir) != ".git"
}

// Borrowed returns the folders from which the repository borrows objects. A nil Repo has none.
func (r *Repo) Borrowed() []string {
	if r == nil {
		return nil
	}
	const maxDepth = 6 // git's own limit
	dirs := []string{resolve(r.CommonDir) + "/objects"}
	for i := 0; i < min(len(dirs), maxDepth); i++ {
		// Only the file in its own place is kept from commands.
		list := dirs[i] + "/info/alternates"
		if resolve(list) != list {
			continue
		}
		text, _ := ReadFile(list) // git then says what is missing.
		for line := range strings.Lines(string(text)) {
			dir := join(dirs[i], strings.TrimSpace(line))
			if filepath.Base(dir) == "objects" && dir != dirs[i] && fspath.Exists(dir+"/../HEAD") {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs[1:]
}

func isRealDotGit(workTree, gitDir string) bool {
	if gitDir != filepath.Join(workTree, ".git") {
		return false
	}
	info, err := os.Lstat(gitDir)
	return err == nil && info.IsDir()
}

// linkedWorkTree returns the work tree that a worktrees/* folder names, or "".
func linkedWorkTree(gitDir string) string {
	pointer, err := readPointer(filepath.Join(gitDir, "gitdir"))
	if err != nil || filepath.Base(pointer) != ".git" {
		return ""
	}
	return filepath.Dir(join(gitDir, pointer))
}

// configuredWorkTree returns core.worktree, or "". Like git, it reads no
// included file for it.
func configuredWorkTree(gitDir string) string {
	var workTree string
	for _, name := range []string{"config", "config.worktree"} {
		settings, err := readConfig(filepath.Join(gitDir, name))
		if err != nil {
			return ""
		}
		value := last(settings, "core.worktree")
		if value != "" {
			workTree = join(gitDir, value)
		}
	}
	return workTree
}

// WorktreeOf returns the linked worktree for which a git folder keeps the file at path, or "".
// Locks do not count: git takes those from any worktree.
func WorktreeOf(path string) string {
	if strings.HasSuffix(path, ".lock") || strings.HasSuffix(path, "/locked") {
		return ""
	}
	for dir := filepath.Dir(path); strings.Contains(dir, "/worktrees/"); dir = filepath.Dir(dir) {
		if filepath.Base(filepath.Dir(dir)) == "worktrees" {
			return linkedWorkTree(dir)
		}
	}
	return ""
}
