package gitrepo

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/fspath"
)

// A Kind is a sort of control file: one that decides what git runs, reads as configuration, writes or sends.
type Kind int

// The kinds. All after Opaque can be judged by their contents.
const (
	// Opaque is a hook or the like, which only a person can judge.
	Opaque Kind = iota + 1
	Sample
	Config
	// Pointer is the .git of a work tree, CommonDir and BackPointer the commondir and gitdir of a linked one.
	Pointer
	CommonDir
	BackPointer
	Alternates
	// The rest steer a rebase, a cherry-pick or git am that has stopped.
	Todo
	Strategy
	SequencerOptions
	ApplyOptions
)

// Sequences reports whether the file belongs to a git command that is under way.
func (k Kind) Sequences() bool { return k >= Todo }

// controls maps paths in a git folder to their kinds. Those in wholeFolders count with all that they hold.
var (
	controls = map[string]Kind{
		"config": Config, "config.worktree": Config, "commondir": CommonDir, "gitdir": BackPointer, "objects/info/alternates": Alternates,
		"rebase-merge": Opaque, "rebase-merge/git-rebase-todo": Todo, "rebase-merge/strategy": Strategy,
		"rebase-apply": Opaque, "rebase-apply/apply-opt": ApplyOptions,
		"sequencer": Opaque, "sequencer/todo": Todo, "sequencer/opts": SequencerOptions,
	}
	// The last two are the old ways to name a remote.
	wholeFolders = []string{"hooks", "remotes", "branches"}
)

// A Control is a control file.
type Control struct {
	Kind Kind
	// Path is the file, or the folder that counts as a whole. Dir is its git folder, or for a Pointer its work tree.
	Path, Dir string
}

// A Place says how far a path can be trusted.
type Place int

// The places.
const (
	// Guarded is where commands write, and their changes to control files are judged.
	Guarded Place = iota
	// Shown is where commands only read, and Unseen where they do not see the host's files at all.
	Shown
	Unseen
	// Unguarded is where a command can write anything.
	Unguarded
)

// A Judge finds control files, and tells harmless changes to them from those that need a person.
type Judge struct {
	// Place is asked about paths without symbolic links.
	Place func(path string) Place
	// Listed reports whether the policy names a host.
	Listed func(host string) bool
	// Open reports whether a command may still write to a file through a descriptor.
	Open func(path string) bool
	// Common is the git folder of the workspace, if it has one, and UserHooks are the user's values of core.hooksPath.
	Common    string
	UserHooks []string
	// From and To, if set, make it judge as if that folder had been renamed.
	From, To string
}

// locate returns where the file that is to be at path is now.
func (j *Judge) locate(path string) string {
	if j.To != "" && fspath.Within(path, j.To) {
		return j.From + path[len(j.To):]
	}
	return path
}

func (j *Judge) exists(path string) bool {
	return !isAbsent(j.locate(path))
}

// isAbsent takes what cannot be examined to be there.
func isAbsent(path string) bool {
	_, err := os.Lstat(path)
	return err != nil && unlessAbsent(err) == nil
}

// isGitDir follows git's own test, less the HEAD, which the folder of a linked worktree's objects can do without.
func (j *Judge) isGitDir(dir string) bool {
	parent := filepath.Dir(dir)
	return strings.EqualFold(filepath.Base(dir), ".git") || j.exists(dir+"/objects") && j.exists(dir+"/refs") || j.exists(dir+"/commondir") ||
		strings.EqualFold(filepath.Base(parent), "worktrees") && j.isGitDir(filepath.Dir(parent))
}

// Classify returns the control file that path, which lies in root, is or lies in. It ignores case, as some file systems do.
func (j *Judge) Classify(root, path string) (Control, bool) {
	for end := len(root); end < len(path); {
		dir, rest := path[:end], strings.ToLower(path[end+1:])
		first, beneath, _ := strings.Cut(rest, "/")
		spelled, _, _ := strings.Cut(path[end+1:], "/")
		end += 1 + len(spelled)
		kind := controls[rest]
		switch {
		case rest == ".git":
			return Control{Pointer, path, dir}, true
		case kind == CommonDir, kind != 0 && j.isGitDir(dir):
			return Control{kind, path, dir}, true
		case !slices.Contains(wholeFolders, first) && !j.startsUserHooks(first) || !j.isGitDir(dir):
		case first == "hooks" && strings.HasSuffix(beneath, ".sample") && !strings.Contains(beneath, "/"):
			return Control{Sample, path, dir}, true
		default:
			return Control{Opaque, path[:end], dir}, true
		}
	}
	return Control{}, false
}

// startsUserHooks reports whether the user's hooks lie in a folder of that name. For a push, git looks for it in its own folder.
func (j *Judge) startsUserHooks(name string) bool {
	return slices.ContainsFunc(j.UserHooks, func(path string) bool { return fspath.Within(strings.ToLower(filepath.Clean(path)), name) })
}

// Enclosing returns the outermost git folder, from root down, in which path lies, or "".
func (j *Judge) Enclosing(root, path string) (gitDir string) {
	for dir := filepath.Dir(path); dir != "/" && fspath.Within(dir, root); dir = filepath.Dir(dir) {
		if j.isGitDir(dir) {
			gitDir = dir
		}
	}
	return gitDir
}

// IsLinkProbe reports whether a link with that text is the one by which git init finds out whether links work.
func IsLinkProbe(path, text string) bool {
	name := filepath.Base(path)
	return text == "testing" && len(name) == len("tXXXXXX") && name[0] == 't'
}

// MayCreate reports whether a new folder or file at path leaves git nothing to run
// that lay there before: a folder becomes a repository, or a work tree, by what it holds.
func (j *Judge) MayCreate(path string) bool {
	dir := filepath.Dir(path)
	switch strings.ToLower(filepath.Base(path)) {
	case ".git":
		return j.hasNoHooks(dir, path)
	case "objects":
		return !j.exists(dir+"/refs") || j.isGitDir(dir) || j.isHarmlessDir(dir)
	case "refs":
		return !j.exists(dir+"/objects") || j.isGitDir(dir) || j.isHarmlessDir(dir)
	}
	return true
}

// isHarmlessDir reports whether a command could have made all control files of the git folder dir without a question.
func (j *Judge) isHarmlessDir(dir string) bool {
	for name, kind := range controls {
		path := dir + "/" + name
		if j.exists(path) && !j.IsHarmless(Control{kind, path, dir}, j.locate(path)) {
			return false
		}
	}
	for _, name := range slices.Concat(wholeFolders, j.UserHooks) {
		if !filepath.IsAbs(name) && !j.holdsOnlySamples(filepath.Join(dir, name)) {
			return false
		}
	}
	return filepath.WalkDir(j.locate(dir), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type() == fs.ModeSymlink {
			return fs.ErrInvalid
		}
		return err
	}) == nil
}

// IsHarmless reports whether the file that is now at source is harmless as the control file c. So is any folder.
func (j *Judge) IsHarmless(c Control, source string) bool {
	info, err := os.Lstat(source)
	if err != nil || !info.Mode().IsRegular() {
		return err == nil && info.IsDir()
	}
	text, err := ReadFile(source)
	return err == nil && (c.Kind == Sample || !j.Open(source)) && j.Harmless(c, nil, append([]byte{}, text...))
}

func (j *Judge) holdsOnlySamples(dir string) bool {
	if info, err := os.Lstat(j.locate(dir)); err != nil || !info.IsDir() {
		return !j.exists(dir)
	}
	entries, err := readDir(j.locate(dir))
	return err == nil && !slices.ContainsFunc(entries, func(e fs.DirEntry) bool {
		return filepath.Base(dir) != "hooks" || !strings.HasSuffix(e.Name(), ".sample")
	})
}

// hasNoHooks reports whether the folders that core.hooksPath names in a new work tree are still empty.
func (j *Judge) hasNoHooks(workTree, gitDir string) bool {
	common, err := readPointer(j.locate(gitDir + "/commondir"))
	l := new(loader)
	for _, file := range []string{join(gitDir, common) + "/config", gitDir + "/config.worktree"} {
		if err != nil || l.load(j.locate(file)) != nil {
			return false
		}
	}
	return !slices.ContainsFunc(append(l.hooksPaths(), j.UserHooks...), func(dir string) bool {
		return !filepath.IsAbs(dir) && (!j.holdsOnlySamples(filepath.Join(workTree, dir)) || !j.holdsOnlySamples(filepath.Join(gitDir, dir)))
	})
}

// isTrusted reports whether a git folder is the person's or was judged. Any other may have come with a project's files.
func (j *Judge) isTrusted(dir string) bool {
	return strings.Contains(dir+"/", "/.git/") || j.Common != "" && fspath.Within(dir, j.Common)
}

// MayMove reports whether the control file c, which lies in [Judge.To], stays harmless when its whole repository is moved there.
func (j *Judge) MayMove(c Control) bool {
	source := j.locate(c.Path)
	if c.Kind != Pointer && j.isTrusted(c.Dir) && !j.isTrusted(j.locate(c.Dir)) {
		return j.IsHarmless(c, source)
	}
	if info, err := os.Lstat(source); err != nil || !info.Mode().IsRegular() {
		return err == nil
	}
	text, err := ReadFile(source)
	switch {
	case err != nil:
		return false
	case c.Kind == Config:
		return j.configMayMove(c, text)
	case c.Kind == Pointer:
		// After git mv, a submodule's pointer leads nowhere until git mends it.
		target, place := j.follow(c.Dir, strings.TrimPrefix(pointerText(text), "gitdir: "))
		return place != Unguarded && (!j.exists(target) || j.isTrusted(target))
	case c.Kind == Alternates, c.Kind == CommonDir:
		return j.Harmless(c, nil, append([]byte{}, text...))
	}
	return true
}

// follow returns where a path that a control file names leads from base. A link
// that a command could turn elsewhere makes the place unguarded.
func (j *Judge) follow(base, path string) (string, Place) {
	if strings.HasPrefix(path, "~") {
		return "", Unguarded
	} else if filepath.IsAbs(path) {
		base = "/"
	}
	reached := base
	for name := range strings.SplitSeq(path, "/") {
		// The way back out of a folder is sure only if no link is in its place, or can be put there.
		if name == ".." && !fspath.Within(base, reached) && (resolve(reached) != reached || j.Place(filepath.Dir(reached)) == Guarded) {
			return "", Unguarded
		}
		reached = filepath.Join(reached, name)
	}
	path = reached
	route, err := fspath.Follow(j.locate(path))
	if err != nil && !errors.Is(err, fs.ErrPermission) {
		return "", Unguarded
	}
	for _, link := range route.Links {
		place := j.Place(link.Path)
		if place == Guarded || place == Unguarded {
			return "", Unguarded
		}
	}
	if len(route.Links) > 0 {
		path = route.Path
	}
	return path, j.Place(path)
}
