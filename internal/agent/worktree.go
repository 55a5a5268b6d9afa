package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/remit/remit/internal/action"
	"github.com/remit/remit/internal/agent/tools"
	"github.com/remit/remit/internal/gate"
	"github.com/remit/remit/internal/gitrepo"
	"github.com/remit/remit/internal/layout"
	"github.com/remit/remit/internal/record"
)

// A worktree is a subagent's own checkout of the workspace's HEAD.
type worktree struct {
	dir string
	// admin is its folder inside the repository's commonDir.
	commonDir, admin string
	gate             *gate.Gate
}

// addWorktree writes git's few pointer files itself, which no sandbox may. The
// checkout can run the repository's filters, so it goes through the gate.
func (s *session) addWorktree(ctx context.Context, id string) (_ *worktree, err error) {
	repo, err := gitrepo.Open(s.gate.Workspace)
	if err != nil {
		return nil, err
	}
	if repo == nil || !layout.Within(repo.CommonDir, s.gate.Workspace) && !slices.Contains(repo.Writable(), repo.CommonDir) {
		return nil, errors.New("the workspace is not the top of a git repository")
	}
	head, err := git(ctx, s.gate, "rev-parse", "--verify", "HEAD^{commit}")
	if err != nil {
		return nil, err
	}
	w := &worktree{dir: filepath.Join(s.gate.Dirs().Worktrees(), id), commonDir: repo.CommonDir, admin: filepath.Join("worktrees", "remit-"+id)}
	defer func() {
		if err != nil {
			err = errors.Join(err, w.remove())
		}
	}()
	if err := w.link(head); err != nil {
		return nil, err
	}
	if w.gate, err = s.gate.InSession(id).InWorktree(w.dir); err != nil {
		return nil, err
	}
	_, err = git(ctx, w.gate, "reset", "--hard", "--quiet")
	return w, err
}

func (w *worktree) link(head string) error {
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
	write := func(name, line string) error {
		return root.WriteFile(filepath.Join(w.admin, name), []byte(line+"\n"), 0o666)
	}
	return errors.Join(root.MkdirAll(w.admin, 0o777),
		write("HEAD", head), write("commondir", "../.."), write("gitdir", filepath.Join(dir, ".git")),
		os.WriteFile(filepath.Join(dir, ".git"), []byte("gitdir: "+filepath.Join(w.commonDir, w.admin)+"\n"), 0o666))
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
	return errors.Join(root.RemoveAll(w.admin), os.RemoveAll(w.dir))
}

func git(ctx context.Context, g *gate.Gate, args ...string) (string, error) {
	stdout, stderr := &tail{max: maxShown}, &tail{max: maxShown}
	rec, err := tools.Pipes{Stdout: stdout, Stderr: stderr}.
		Run(ctx, g, action.Action{Argv: append([]string{"git"}, args...)}, gate.Streams{Setup: gate.Setup{Own: "a subagent's worktree", Bare: true}})
	if err == nil && rec.Outcome != record.Succeeded {
		err = fmt.Errorf("git %s: %s: %s", args[0], record.Headline(rec), stderr.lastLine())
	}
	return stdout.String(), err
}
