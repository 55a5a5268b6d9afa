package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/remit/remit/internal/gate"
)

// Snapshot returns the work in the clone, which [Manager.Checkout] put at c. Its
// Head descends from Base, and has the files of the work tree that are tracked or
// that no .gitignore names. The agent's own commits are kept if they are sound
// and build on Base, and what they leave out is committed with message. Unchanged
// work keeps its Head. While git is stopped, as in a rebase, Head is that of the
// project's branch, and the files are side work. See [Manager.PolicyFile] for hidden files.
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
	found, err := c.readRefs(ctx)
	if err != nil {
		return from, err
	}
	tips := found.commitsOf("HEAD", heads+OwnBranch(c.id))
	if found.stopped != "" {
		tips, message = found.commitsOf(heads+OwnBranch(c.id)), "The files of a stopped "+found.stopped
	}
	parent, err := c.tip(ctx, from, tips)
	if err != nil {
		return from, err
	}
	tree, err := c.capture(ctx, parent, from.Head, found.forced...)
	if err != nil {
		return from, err
	}
	to := from
	if to.Head, err = s.commit(ctx, tree, parent, message); err != nil {
		return from, err
	}
	to.Stopped = found.stopped
	if to.Stopped != "" {
		found.named = append(found.named, ref{"files", to.Head})
		to.Head = parent
	}
	var displaced []SideWork
	if to.Side, displaced, err = c.sideWork(ctx, found.named, from.Head, to.Head); err != nil {
		return from, err
	}
	if err := c.collectLFS(ctx, &to); err != nil {
		return from, err
	}
	if to.Gaps, err = c.gaps(ctx, to.Head); err != nil {
		return from, err
	}
	if to.SideBundle, err = s.sideBundle(ctx, to); err != nil {
		return from, err
	}
	if to.Head != from.Head || len(to.Bundle) == 0 || !maps.Equal(to.LFS, from.LFS) {
		if to.Bundle, err = s.bundle(ctx, to); err != nil {
			return from, err
		}
	}
	if to.Stopped == "" { // Otherwise the clone stays as it is, for its agent to go on.
		err = c.setHead(ctx, to.Head, parent, displaced...)
	}
	if isGitError(err) {
		// The work is safe. The clone's .git is past repair, so a checkout of the new head makes it anew.
		return to, s.note(to.Base, slices.DeleteFunc([]string{from.Head}, func(head string) bool { return head == to.Head })...)
	} else if err != nil {
		return from, err
	}
	return to, s.note(to.Base, from.Head, to.Head)
}

// gaps says what the checkout could not bring, and what head cannot hold.
func (c *clone) gaps(ctx context.Context, head string) ([]string, error) {
	lacking, _ := os.ReadFile(c.gapsFile()) // A clone that the first release made has none.
	changed, err := c.changedSubmodules(ctx, head)
	return append(fields(lacking), changed...), err
}

// commit returns parent if that has the files of tree.
func (s *store) commit(ctx context.Context, tree, parent, message string) (string, error) {
	if same, err := s.succeeds(ctx, "diff-tree", "--quiet", "-r", parent, tree); same || err != nil {
		return parent, err
	}
	files, err := s.git(ctx, "diff-tree", "-r", "--stat=72", "--stat-count=20", parent, tree)
	if err != nil {
		return "", err
	}
	message = cmp.Or(strings.TrimSpace(printable(message)), "Save the project's work") + "\n\n" + files
	return s.commitTree(ctx, tree, message, parent)
}

func (s *store) commitTree(ctx context.Context, tree, message string, parents ...string) (string, error) {
	name, email, _ := strings.Cut(strings.TrimSuffix(cmp.Or(s.Author, defaultAuthor), ">"), " <")
	args := []string{"-c", "user.name=" + name, "-c", "user.email=" + email, "commit-tree", tree}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	out, err := s.run(ctx, command{args: args, stdin: lines(message)})
	return strings.TrimSpace(string(out)), err
}

// tip returns the first of tips that has new commits which can be kept, or else from.Head.
func (c *clone) tip(ctx context.Context, from Commits, tips []string) (string, error) {
	for _, tip := range tips {
		if tip == from.Head {
			continue
		}
		if ok, err := c.adopt(ctx, tip, from); ok || unlessGitError(err) != nil {
			return tip, err
		}
	}
	return from.Head, nil
}

// importCommit copies a commit from the clone to the store, which has the commit have.
func (c *clone) importCommit(ctx context.Context, commit, have string) error {
	if whole, err := c.succeeds(ctx, "rev-list", "--quiet", "--objects", commit, "^"+have); whole || err != nil {
		return err
	}
	pack, err := c.sh(ctx, script{
		text:  ownObjects + "git -c core.commitGraph=false pack-objects --quiet --revs --stdout --no-use-bitmap-index",
		stdin: lines(commit, "^"+have), limit: MaxBundle,
	})
	if err != nil {
		return err
	}
	return c.indexPack(ctx, pack)
}

// adopt brings tip into the store, and reports whether it is new work on the base.
func (c *clone) adopt(ctx context.Context, tip string, from Commits) (bool, error) {
	if err := c.importCommit(ctx, tip, from.Head); err != nil {
		return false, err
	}
	if old, err := c.succeeds(ctx, "merge-base", "--is-ancestor", tip, from.Head); old || err != nil {
		return false, err
	}
	if foreign := from.foreign(); len(foreign) > 1 {
		return c.holdsAll(ctx, tip, foreign)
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
