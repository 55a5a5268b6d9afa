package project

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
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
		if err := s.build(ctx, src, c, opt.Lease); err != nil {
			return fmt.Errorf("cannot check out project %s: %w", id, err)
		}
	}
	return s.note(c.Base, c.Head)
}

// CheckoutFresh makes a second clone, which has exactly the files that an export
// of c would, and returns its folder. It lasts until [Manager.RemoveFresh].
func (m Manager) CheckoutFresh(ctx context.Context, id string, src Source, c Commits) (string, error) {
	s, c, err := m.openAt(ctx, id, c, nil)
	if err != nil {
		return "", err
	}
	defer s.close()
	if err := m.RemoveFresh(id); err != nil {
		return "", err
	}
	_, err = s.fill(ctx, m.freshDir(id), src, c, nil)
	return m.freshDir(id), err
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
func (s *store) build(ctx context.Context, src Source, at Commits, lease gate.Lease) error {
	staging := filepath.Join(s.scratch(s.id), "clone")
	gaps, err := s.fill(ctx, staging, src, at, s.restoreSide(ctx, at))
	if err != nil {
		return err
	}
	if err := os.WriteFile(s.gapsFile(), []byte(strings.Join(gaps, "\x00")), 0o600); err != nil {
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

// gapsFile says what the clone's checkout could not bring.
func (s *store) gapsFile() string { return filepath.Join(s.dir, "gaps") }

// fill makes a new clone in dir. Its gaps name the submodules and LFS files that could not be had.
func (s *store) fill(ctx context.Context, dir string, src Source, c Commits, side []SideWork) (gaps []string, err error) {
	if err := errors.Join(safefile.RemoveAll(s.scratch(s.id)), s.unpackLFS(ctx, c)); err != nil {
		return nil, err
	}
	at := checkout{dir: dir, repo: src.Repo, url: src.Repo, commit: c.Head, trusted: c.start()}
	if gaps, err = s.fillRepository(ctx, at, side); err != nil {
		return nil, err
	}
	// The agent commits as the user, if git knows one.
	for _, setting := range [][2]string{{"user.name", authorName}, {"user.email", authorEmail}} {
		if _, err := s.asUser(ctx, s.dir, "config", "--global", "--includes", "--get", setting[0]); err == nil {
			continue
		}
		if _, err := s.run(ctx, command{args: []string{"config", setting[0], setting[1]}, env: at.env()}); err != nil {
			return nil, err
		}
	}
	return gaps, nil
}

// fillRepository checks out the project, or one of its submodules, with all that lies in it.
func (s *store) fillRepository(ctx context.Context, at checkout, side []SideWork) (gaps []string, err error) {
	gitDir := filepath.Join(at.dir, ".git")
	shallow, err := s.shallow()
	if err != nil {
		return nil, err
	}
	entries, err := s.entries(ctx, at.commit)
	if err = errors.Join(err, initGitDir(gitDir, OwnBranch(s.id), false, shallow)); err != nil {
		return nil, err
	}
	pack, err := os.Create(filepath.Join(gitDir, "objects", "pack", "pack-"+at.commit+".pack"))
	if err != nil {
		return nil, err
	}
	tips := []string{at.commit}
	steps := [][]string{{"index-pack", pack.Name()}, {"read-tree", "--reset", "-u", "--no-recurse-submodules", at.commit}}
	if at.depth == 0 {
		steps = append(steps, []string{"update-ref", "HEAD", at.commit})
	} else {
		steps = append(steps, []string{"update-ref", "--no-deref", "HEAD", at.commit})
	}
	if slices.ContainsFunc(entries, entry.isSubmodule) {
		steps = append(steps, []string{"config", "submodule.active", "."})
	}
	for _, w := range side {
		tips = append(tips, w.Commit)
		steps = append(steps, []string{"update-ref", heads + w.Branch, w.Commit})
	}
	_, err = s.run(ctx, command{args: packArgs(), stdin: lines(tips...), stdout: pack})
	if err = errors.Join(err, pack.Close()); err != nil {
		return nil, err
	}
	for _, args := range steps {
		if _, err := s.run(ctx, command{args: args, env: at.env()}); err != nil {
			return nil, err
		}
	}
	if gaps, err = s.fillLFS(ctx, at, entries); err != nil {
		return nil, err
	}
	more, err := s.fillSubmodules(ctx, at, entries)
	return append(gaps, more...), err
}
