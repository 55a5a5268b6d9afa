package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/remit/remit/internal/gate"
)

const (
	authorName  = "remit"
	authorEmail = "remit@localhost"
)

// Snapshot returns the work in the clone, which [Manager.Checkout] put at c. Its
// Head descends from Base, and has the files of the work tree that are tracked or
// that no .gitignore names. The agent's own commits are kept if they are sound
// and build on Base, and what they leave out is committed with message. Unchanged
// work keeps its Head. See [Manager.PolicyFile] for hidden files.
func (m Manager) Snapshot(ctx context.Context, id string, c Commits, message string, lease gate.Lease) (Commits, error) {
	s, c, err := m.openAt(ctx, id, c, nil)
	if err != nil {
		return Commits{}, err
	}
	defer s.close()
	if !slices.Contains(s.notes.Clone, c.Head) {
		return Commits{}, fmt.Errorf("project %s is not checked out at %.12s on this machine", id, c.Head)
	}
	c, err = s.snapshot(ctx, c, message, lease)
	if errors.Is(err, errTooLarge) {
		return Commits{}, fmt.Errorf("the project's work is over %d MiB: take the large files out of its folder and its commits, or name them in .gitignore", MaxBundle>>20)
	} else if err != nil {
		return Commits{}, fmt.Errorf("cannot commit the project's work: %w", err)
	}
	return c, nil
}

func (s *store) snapshot(ctx context.Context, from Commits, message string, lease gate.Lease) (Commits, error) {
	c, err := s.openClone(lease)
	if err != nil {
		return from, err
	}
	parent, err := c.tip(ctx, from)
	if err != nil {
		return from, err
	}
	tree, err := c.capture(ctx, parent, from.Head)
	if err != nil {
		return from, err
	}
	to := from
	if to.Head, err = s.commit(ctx, tree, parent, message); err != nil {
		return from, err
	}
	if to.Head != from.Head || len(to.Bundle) == 0 {
		if to.Bundle, err = s.bundle(ctx, to.Base, to.Head); err != nil {
			return from, err
		}
	}
	if err = c.setHead(ctx, to.Head, parent); isGitError(err) {
		// The work is safe. The clone's .git is past repair, so a checkout of the new head makes it anew.
		return to, s.note(to.Base, slices.DeleteFunc([]string{from.Head}, func(head string) bool { return head == to.Head })...)
	} else if err != nil {
		return from, err
	}
	return to, s.note(to.Base, from.Head, to.Head)
}

// commit returns parent if that has the files of tree.
func (s *store) commit(ctx context.Context, tree, parent, message string) (string, error) {
	if same, err := s.succeeds(ctx, "diff-tree", "--quiet", "-r", parent, tree); same || err != nil {
		return parent, err
	}
	message = cmp.Or(strings.TrimSpace(strings.ReplaceAll(message, "\x00", "")), "Save the project's work")
	out, err := s.run(ctx, command{
		args:  []string{"-c", "user.name=" + authorName, "-c", "user.email=" + authorEmail, "commit-tree", "-p", parent, tree},
		stdin: lines(message),
	})
	return strings.TrimSpace(string(out)), err
}

// tip returns the agent's last commit, from HEAD or else the project's branch.
// If neither has new commits that can be kept, it returns from.Head.
func (c *clone) tip(ctx context.Context, from Commits) (string, error) {
	// The clone's refs are read beside gitDir's configuration.
	out, err := c.sh(ctx, script{args: []string{"HEAD", heads + OwnBranch(c.id)}, text: `rm -r "$GIT_DIR/refs"
ln -s "$PWD/.git/refs" "$PWD/.git/packed-refs" "$GIT_DIR"
[ -f .git/HEAD ] && head -c 1000 .git/HEAD >"$GIT_DIR/HEAD"
for name; do git rev-parse --quiet --verify "$name" || true; done`})
	if err = errors.Join(unlessGitError(err), c.renew()); err != nil {
		return "", err
	}
	for _, tip := range slices.Compact(strings.Fields(string(out))) {
		if !isObjectID(tip) || tip == from.Head {
			continue
		}
		if ok, err := c.adopt(ctx, tip, from); ok || unlessGitError(err) != nil {
			return tip, err
		}
	}
	return from.Head, nil
}

// adopt brings tip into the store, and reports whether it is new work on the base.
func (c *clone) adopt(ctx context.Context, tip string, from Commits) (bool, error) {
	pack, err := c.sh(ctx, script{
		text:  ownObjects + "git -c core.commitGraph=false pack-objects --quiet --revs --stdout --no-use-bitmap-index",
		stdin: lines(tip, "^"+from.Head), limit: MaxBundle,
	})
	if err != nil {
		return false, err
	}
	if err := c.indexPack(ctx, pack); err != nil {
		return false, err
	}
	if old, err := c.succeeds(ctx, "merge-base", "--is-ancestor", tip, from.Head); old || err != nil {
		return false, err
	}
	out, err := c.git(ctx, "rev-list", "--boundary", tip, "^"+from.Base)
	commits := strings.Fields(out)
	// A merge with an ancestor of the base would need history that a seed may lack.
	beyond := func(commit string) bool { return commit[0] == '-' && commit[1:] != from.Base }
	return slices.Contains(commits, tip) && slices.Contains(commits, "-"+from.Base) && !slices.ContainsFunc(commits, beyond), err
}

func unlessGitError(err error) error {
	if isGitError(err) {
		return nil
	}
	return err
}
