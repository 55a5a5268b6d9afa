package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/gitrepo"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/safefile"
	"github.com/remit/remit/internal/gate"
	"github.com/remit/remit/internal/sandbox/home"
)

// gitTimeout bounds each of remit's own git commands.
const gitTimeout = 10 * time.Minute

// A worktree is a subagent's own checkout of the workspace's HEAD.
type worktree struct {
	dir string
	// admin is its folder inside the repository's commonDir.
	commonDir, admin string
	// base is the commit that it starts from.
	base  string
	gate  *gate.Gate
	lease gate.Lease
}

// addWorktree writes git's few pointer files itself, which no sandbox may.
func (s *session) addWorktree(ctx context.Context, id string) (_ *worktree, err error) {
	repo, err := gitrepo.Open(s.gate.Workspace)
	if err != nil {
		return nil, err
	}
	notTop := errors.New("the workspace is not the top of a git repository")
	if repo == nil {
		return nil, notTop
	}
	// remit writes there, so a link must not lead it into another repository.
	repo.CommonDir, err = filepath.EvalSymlinks(repo.CommonDir)
	if err != nil {
		return nil, err
	}
	if !fspath.Within(repo.CommonDir, s.gate.Workspace) && !slices.Contains(repo.Writable(), repo.CommonDir) {
		return nil, notTop
	}
	head, err := headOf(ctx, s.gate, s.Lease)
	if err != nil {
		return nil, fmt.Errorf("the repository needs a commit at HEAD: %w", err)
	}
	w := &worktree{dir: filepath.Join(s.gate.Dirs().Worktrees(), id), commonDir: repo.CommonDir, admin: filepath.Join("worktrees", "remit-"+id), base: head, lease: s.Lease}
	defer func() {
		if err != nil {
			err = errors.Join(err, w.remove())
		}
	}()
	if err := w.link(); err != nil {
		return nil, err
	}
	w.gate, err = s.gate.InSession(id).InWorktree(w.dir)
	if err != nil {
		return nil, err
	}
	return w, w.checkOut(ctx)
}

// checkOut can run the repository's filters, so it goes through the gate. It
// fills a folder apart, as no command may create a workspace's protected files.
func (w *worktree) checkOut(ctx context.Context) error {
	staging := home.Mount{Host: w.gate.Workspace + ".new", Path: "checkout"}
	if err := os.Mkdir(staging.Host, 0o700); err != nil {
		return err
	}
	defer os.RemoveAll(staging.Host)
	workTree := "--work-tree=" + path.Join(home.Dir, staging.Path)
	if _, err := git(ctx, w.gate, w.lease, []home.Mount{staging}, workTree, "reset", "--hard", "--quiet", "--no-recurse-submodules"); err != nil {
		return err
	}
	if err := os.Rename(filepath.Join(w.dir, ".git"), filepath.Join(staging.Host, ".git")); err != nil {
		return err
	}
	if err := os.Remove(w.dir); err != nil {
		return err
	}
	return os.Rename(staging.Host, w.dir)
}

// finish removes the worktree unless it holds the subagent's work, and says so in r.
func (w *worktree) finish(ctx context.Context, r *Report) error {
	// Git's own files, which even git status rewrites, are not work. A moved branch is.
	r.Changes = slices.DeleteFunc(r.Changes, func(c record.Change) bool {
		file := filepath.Join(w.gate.Workspace, c.Path)
		return fspath.Within(file, filepath.Join(w.commonDir, w.admin)) || fspath.Within(file, filepath.Join(w.commonDir, "objects"))
	})
	r.Verdict = verdictOf(r)
	head, err := headOf(ctx, w.gate, w.lease)
	if err == nil && head != w.base {
		r.Sharing.Commit = head
	}
	if err == nil && head == w.base && len(r.Changes) == 0 {
		r.Sharing.Worktree = ""
		err = w.remove()
	}
	return errors.Join(err, w.gate.DropCaches())
}

func (w *worktree) link() error {
	if err := os.MkdirAll(w.dir, 0o700); err != nil {
		return err
	}
	dir, err := filepath.EvalSymlinks(w.dir)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(w.commonDir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(w.admin, 0o777); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, ".git"), []byte("gitdir: "+filepath.Join(w.commonDir, w.admin)+"\n"), 0o666); err != nil {
		return err
	}
	for _, file := range []struct{ name, line string }{
		// Other sandboxes cannot see the worktree, so without a lock git would prune it there.
		{"locked", "it holds the work of a remit subagent"},
		{"HEAD", w.base},
		{"gitdir", filepath.Join(dir, ".git")},
		// This comes last, as a sandbox that starts meanwhile takes it to mean that the rest is written.
		{"commondir", "../.."},
	} {
		if err := root.WriteFile(filepath.Join(w.admin, file.name), []byte(file.line+"\n"), 0o666); err != nil {
			return err
		}
	}
	return nil
}

// remove does nothing for a nil worktree.
func (w *worktree) remove() error {
	if w == nil {
		return nil
	}
	root, err := os.OpenRoot(w.commonDir)
	if err != nil {
		return err
	}
	defer root.Close()
	return errors.Join(root.RemoveAll(w.admin), safefile.RemoveAll(w.dir))
}

func headOf(ctx context.Context, g *gate.Gate, lease gate.Lease) (string, error) {
	return git(ctx, g, lease, nil, "rev-parse", "--verify", "HEAD^{commit}")
}

func git(ctx context.Context, g *gate.Gate, lease gate.Lease, mounts []home.Mount, args ...string) (string, error) {
	stdout, stderr := &tail{max: maxShown}, &tail{max: maxShown}
	setup := gate.Setup{Own: "a subagent's worktree", Bare: true, Mounts: mounts, Timeout: gitTimeout, Lease: lease}
	a := action.Action{Argv: append([]string{"git"}, args...)}
	rec, err := g.Run(ctx, a, gate.Streams{Stdout: stdout, Stderr: stderr, Setup: setup})
	if err == nil && rec.Outcome != record.Succeeded {
		err = fmt.Errorf("git: %s: %s", record.Headline(rec), stderr.lastLine())
	}
	return stdout.String(), err
}
