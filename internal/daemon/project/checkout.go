package project

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/remit/remit/internal/base/safefile"
	"github.com/remit/remit/internal/gate"
	"github.com/remit/remit/internal/sandbox"
)

// CheckoutOptions adjusts [Manager.Checkout].
type CheckoutOptions struct {
	// Lease, if set, must last for the clone to change.
	Lease gate.Lease
	// Exact also undoes changes to tracked files and removes untracked ones, as a reviewer needs.
	Exact bool
}

// Checkout makes [Manager.Dir] a clone on the project's own branch at c.Head,
// from what this machine has, else the seed, else the source. A clone that
// continues c.Head keeps its ignored files, and unless opt.Exact, all its edits.
// The seed function may be nil, or return nil.
func (m Manager) Checkout(ctx context.Context, id string, src Source, c Commits, seed func() ([]byte, error), opt CheckoutOptions) error {
	s, c, err := m.openAt(ctx, id, c, &origin{src, seed})
	if err != nil {
		return err
	}
	defer s.close()
	_, err = os.Lstat(filepath.Join(m.Dir(id), ".git", "HEAD"))
	continues := err == nil && slices.Contains(s.notes.Clone, c.Head)
	if continues && !opt.Exact {
		return nil
	}
	if err := awaitLease(ctx, opt.Lease); err != nil {
		return err
	}
	if err := s.note(c.Base); err != nil {
		return err
	}
	// What cannot be reset in place is made anew.
	if !continues || s.reset(ctx, c, opt.Lease) != nil {
		if err := s.build(ctx, c, opt.Lease); err != nil {
			return fmt.Errorf("cannot check out project %s: %w", id, err)
		}
	}
	return s.note(c.Base, c.Head)
}

// CheckoutFresh makes a second clone, which has exactly the files that an export
// of c would, and returns its folder. It lasts until [Manager.RemoveFresh].
func (m Manager) CheckoutFresh(ctx context.Context, id string, c Commits) (string, error) {
	s, c, err := m.openAt(ctx, id, c, nil)
	if err != nil {
		return "", err
	}
	defer s.close()
	if err := m.RemoveFresh(id); err != nil {
		return "", err
	}
	return m.freshDir(id), s.fill(ctx, m.freshDir(id), c.Head, nil)
}

// RemoveFresh removes the folder of [Manager.CheckoutFresh], if there is one.
func (m Manager) RemoveFresh(id string) error { return safefile.RemoveAll(m.freshDir(id)) }

func awaitLease(ctx context.Context, lease gate.Lease) error {
	for lease != nil && lease() <= 0 && ctx.Err() == nil {
		time.Sleep(sandbox.LeasePoll)
	}
	return context.Cause(ctx)
}

// reset undoes the edits in the clone, and keeps its ignored files.
func (s *store) reset(ctx context.Context, at Commits, lease gate.Lease) error {
	c, err := s.openClone(lease)
	if err != nil {
		return err
	}
	submodules, pathspecs, err := c.load(ctx, at.Head)
	if err != nil {
		return err
	}
	// git clean stumbles over hidden folders, so the result is judged by the files.
	_, err = c.sh(ctx, script{writes: true, args: pathspecs, stdin: indexInfo(submodules), text: ownObjects + `git update-index -z --index-info
git checkout-index --all --force
git clean -fdq -- "$@" || true`})
	if err != nil {
		return err
	}
	found, err := c.capture(ctx, at.Head, at.Head)
	if err != nil {
		return err
	}
	if _, err := s.git(ctx, "diff-tree", "--quiet", "-r", at.Head, found); err != nil {
		return err
	}
	return c.setHead(ctx, at.Head, at.Base)
}

// build replaces the clone. It fills a new folder on the host, where no agent
// has been, since no sandbox may create a workspace's protected files.
func (s *store) build(ctx context.Context, at Commits, lease gate.Lease) error {
	staging := filepath.Join(s.scratch(s.id), "clone")
	if err := s.fill(ctx, staging, at.Head, s.restoreSide(ctx, at)); err != nil {
		return err
	}
	if err := awaitLease(ctx, lease); err != nil {
		return err
	}
	if err := safefile.RemoveAll(s.Dir(s.id)); err != nil {
		return err
	}
	if err := os.Rename(staging, s.Dir(s.id)); err != nil {
		return err
	}
	c, err := s.openClone(lease)
	if err != nil {
		return err
	}
	return c.setHead(ctx, at.Head, at.Head)
}

func (s *store) fill(ctx context.Context, dir, head string, side []SideWork) error {
	gitDir := filepath.Join(dir, ".git")
	shallow, err := s.shallow()
	if err = errors.Join(err, safefile.RemoveAll(s.scratch(s.id))); err != nil {
		return err
	}
	if err := initGitDir(gitDir, OwnBranch(s.id), false, shallow); err != nil {
		return err
	}
	pack, err := os.Create(filepath.Join(gitDir, "objects", "pack", "pack-"+head+".pack"))
	if err != nil {
		return err
	}
	tips := []string{head}
	steps := [][]string{{"index-pack", pack.Name()}, {"read-tree", "--reset", "-u", "--no-recurse-submodules", head}, {"update-ref", "HEAD", head}}
	for _, w := range side {
		tips = append(tips, w.Commit)
		steps = append(steps, []string{"update-ref", heads + w.Branch, w.Commit})
	}
	_, err = s.run(ctx, command{args: packArgs(), stdin: lines(tips...), stdout: pack})
	if err = errors.Join(err, pack.Close()); err != nil {
		return err
	}
	// The agent commits as the user, if git knows one.
	for _, setting := range [][2]string{{"user.name", authorName}, {"user.email", authorEmail}} {
		if _, err := s.asUser(ctx, s.dir, "config", "--global", "--includes", "--get", setting[0]); err != nil {
			steps = append(steps, []string{"config", setting[0], setting[1]})
		}
	}
	for _, args := range steps {
		if _, err := s.run(ctx, command{args: args, env: []string{"GIT_DIR=" + gitDir, "GIT_WORK_TREE=" + dir}}); err != nil {
			return err
		}
	}
	return nil
}
