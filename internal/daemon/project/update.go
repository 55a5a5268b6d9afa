package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// start returns the commit from which the project's diff starts.
func (c Commits) start() string { return cmp.Or(c.NewBase, c.Base) }

// foreign returns the commits whose history is not the project's own work.
func (c Commits) foreign() []string {
	return slices.DeleteFunc([]string{c.Base, c.NewBase, c.Pushed}, func(commit string) bool { return commit == "" })
}

// own returns the arguments of git rev-list for the project's own commits up to tip.
func (c Commits) own(tip string) []string { return append([]string{tip, "--not"}, c.foreign()...) }

// Update merges into c.Head what others have pushed to the project's branch since it was exported
// as earlier, and then the source's branch as it is now. A conflict is committed with its markers,
// and its paths are returned, so that an agent needs no more than an editor to resolve it.
func (m Manager) Update(ctx context.Context, id string, src Source, c Commits, seed func() ([]byte, error), earlier string) (_ Commits, conflicts []string, err error) {
	s, c, err := m.openAt(ctx, id, c, &origin{src, seed})
	if err != nil {
		return c, nil, err
	}
	defer s.close()
	if c, conflicts, err = s.update(ctx, src, c, earlier); err != nil {
		return c, nil, fmt.Errorf("cannot take in the changes to %s: %w", src.Branch, err)
	}
	return c, conflicts, nil
}

func (s *store) update(ctx context.Context, src Source, from Commits, earlier string) (c Commits, conflicts []string, err error) {
	own := heads + OwnBranch(s.id)
	tips, _, err := s.refs(ctx, src.Repo, heads+src.Branch, own)
	if err != nil {
		return from, nil, err
	}
	// A fetch leaves out only what a ref holds.
	if _, err := s.git(ctx, "update-ref", "HEAD", from.Head); err != nil {
		return from, nil, err
	}
	c = from
	if pushed := tips[own]; earlier != "" && pushed != "" && pushed != earlier {
		// Others built on the export, which may be a copy.
		if c.Head, err = s.cleanHistory(ctx, c); err != nil {
			return from, nil, err
		}
		if err := s.fetch(ctx, src.Repo, pushed); err != nil {
			return from, nil, err
		}
		if c.Head == earlier {
			c.Head = pushed // They may have rebased it, or dropped a commit.
		} else if c.Head, conflicts, err = s.merge(ctx, c.Head, pushed, OwnBranch(s.id)); err != nil {
			return from, nil, err
		}
		c.Pushed = pushed
	}
	base := tips[heads+src.Branch]
	if base == "" {
		return from, nil, errors.New("that branch is gone: start another project")
	}
	if base != c.start() {
		if err := s.fetch(ctx, src.Repo, base); err != nil {
			return from, nil, err
		}
		// A merge would bring back what was taken out of its history.
		if kept, err := s.succeeds(ctx, "merge-base", "--is-ancestor", c.start(), base); err != nil || !kept {
			return from, nil, cmp.Or(err, errors.New("its history was rewritten: start another project"))
		}
		c.NewBase = base
	}
	head, more, err := s.merge(ctx, c.Head, base, src.Branch)
	if err != nil || head == from.Head {
		return c, nil, err
	}
	c.Head = head
	if c.Bundle, err = s.bundle(ctx, c); errors.Is(err, errTooLarge) {
		err = fmt.Errorf("with the project's work they are over %d MiB: start another project", MaxBundle>>20)
	}
	return c, append(conflicts, more...), err
}

// merge returns a commit that holds both, and the paths that conflict. It needs git 2.38.
func (s *store) merge(ctx context.Context, ours, theirs, name string) (merged string, conflicts []string, err error) {
	for _, pair := range [][2]string{{theirs, ours}, {ours, theirs}} {
		if holds, err := s.succeeds(ctx, "merge-base", "--is-ancestor", pair[0], pair[1]); holds || err != nil {
			return pair[1], nil, err
		}
	}
	// Its status is 1 both for a conflict and for some failures, and only the first prints a tree.
	out := &capped{room: maxOutput}
	_, err = s.run(ctx, command{args: []string{"merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs}, stdout: out})
	result := fields(out.data)
	if len(result) == 0 || !isObjectID(result[0]) {
		return "", nil, fmt.Errorf("git merge-tree, which needs git 2.38, failed: %w", err)
	}
	message := "Merge " + name
	if len(result) > 1 {
		message += "\n\nThis leaves conflicts, which a later commit resolves."
	}
	merged, err = s.commitTree(ctx, result[0], message, ours, theirs)
	return merged, result[1:], err
}

// HasConflicts reports whether the work still holds a marker that [Manager.Update] wrote.
func (d Diff) HasConflicts() bool {
	return regexp.MustCompile(`(?m)^\+(<{7,}|>{7,}) [0-9a-f]{40}`).Match(d.Patch)
}

// holdsAll reports whether tip descends from each of commits.
func (s *store) holdsAll(ctx context.Context, tip string, commits []string) (bool, error) {
	lacking, err := s.git(ctx, slices.Concat([]string{"rev-list", "--max-count=1"}, commits, []string{"^" + tip})...)
	return strings.TrimSpace(lacking) == "", err
}
