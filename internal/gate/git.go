package gate

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/gitrepo"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/sandbox/githelper"
)

// gitServer returns what signs for the git of one run.
func (g *Gate) gitServer(needs action.Needs, blocked func(record.Block)) *githelper.Server {
	return &githelper.Server{
		Granted: g.Policy.Sandbox.Sign,
		Blocked: blocked,
		Settings: func() (*gitrepo.User, gitrepo.InForce) {
			user := gitrepo.LoadUser(g.Home(), g.getenv)
			repo, _ := gitrepo.Open(g.anchor) // Without it, only the user's own settings name keys.
			return user, user.In(repo)
		},
		Environ:  func() []string { return g.withPath(g.hostPath(needs)) },
		Writable: func(path string) bool { return g.plantable(path, needs) },
	}
}

// maskedForGit returns what the repository's settings name and the sandbox
// lacks, if git ran. git only asks whether those exist, which is not watched.
func (e *explanation) maskedForGit(failed bool) []record.Difference {
	inGit := func(c record.Change) bool { return strings.Contains("/"+c.Path, "/.git/") }
	words := record.Words(e.rec)
	if !slices.Contains(words, "git") && !slices.ContainsFunc(e.rec.Changes, inGit) {
		return nil
	}
	repo, _ := gitrepo.Open(e.anchor) // Without it nothing is named.
	if above, ok := gitrepo.WorkTree(e.anchor); ok && above != e.anchor && failed {
		found := e.masked([]string{above + "/.git"})
		for i := range found {
			found[i].Detail += "; the workspace is a subfolder of that repository"
			found[i].Need = above // Without its other files, git would take them for deleted.
		}
		return found
	}
	paths, remotes := gitrepo.LoadUser(e.Home(), e.getenv).In(repo).LocalPaths()
	reaches := func(word string) bool { return slices.Contains([]string{"fetch", "pull", "push", "ls-remote"}, word) }
	if failed && slices.ContainsFunc(words, reaches) {
		paths = append(paths, remotes...)
	}
	for i, path := range paths {
		paths[i], _ = fspath.Resolve(path) // What cannot be resolved does not exist.
	}
	found := e.masked(slices.DeleteFunc(paths, func(path string) bool { return e.spec.Layout.Placed[path] || failed && slices.Contains(e.named, path) }))
	for i := range found {
		found[i].Detail += "; the repository's git settings name it"
	}
	return found
}

// plantable reports whether a command with needs could change what path leads to.
func (g *Gate) plantable(path string, needs action.Needs) bool {
	writable := g.Policy.Writable(needs)
	route, err := fspath.Follow(path)
	return !filepath.IsAbs(path) || err != nil || writable(route.Path) ||
		slices.ContainsFunc(route.Links, func(link fspath.Link) bool { return writable(filepath.Dir(link.Path)) })
}

// hostPath returns the PATH for a program that runs outside the sandbox, and
// so must find nothing that a confined one could plant.
func (g *Gate) hostPath(needs action.Needs) []string {
	return slices.DeleteFunc(filepath.SplitList(g.getenv("PATH")), func(dir string) bool { return g.plantable(dir, needs) })
}

func (g *Gate) withPath(dirs []string) []string {
	return append(slices.Clone(g.opts.Environ), "PATH="+strings.Join(dirs, string(filepath.ListSeparator)))
}
