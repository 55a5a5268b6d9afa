package project

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/repourl"
)

// maxSideWork bounds the commits that are kept beside a project's branch.
const maxSideWork = 100

// SideWork is a commit of the clone that the project's branch does not hold:
// that of another branch, a tag or a stash, or the files of a stopped rebase.
type SideWork struct {
	// Branch is its own, or else one that remit names after the commit.
	Branch, Commit, Subject string
}

// A ref is a name that the clone has for a commit.
type ref struct{ name, commit string }

// refs is what the clone's .git says. Nothing in it is checked.
type refs struct {
	// named holds the branches first, and HEAD last.
	named []ref
	// stopped names the operation that git is in the middle of, if any.
	stopped string
	// forced holds the files in the index that git would ignore, as after git add --force.
	forced []string
}

// commitsOf returns the commits of the names that exist, in the order of names.
func (r refs) commitsOf(names ...string) (commits []string) {
	for _, name := range names {
		if i := slices.IndexFunc(r.named, func(r ref) bool { return r.name == name }); i >= 0 {
			commits = append(commits, r.named[i].commit)
		}
	}
	return slices.Compact(commits)
}

// readRefs reads the clone's refs and index beside gitDir's configuration.
func (c *clone) readRefs(ctx context.Context) (found refs, err error) {
	out, err := c.sh(ctx, script{text: ownObjects + `for sign in rebase-merge:rebase rebase-apply:rebase MERGE_HEAD:merge \
	CHERRY_PICK_HEAD:cherry-pick REVERT_HEAD:revert sequencer:cherry-pick BISECT_START:bisect; do
	if [ -e ".git/${sign%:*}" ]; then echo "stopped ${sign#*:}"; fi
done
if [ -f .git/index ] && [ -n "$(GIT_INDEX_FILE=.git/index git ls-files --unmerged)" ]; then echo "stopped merge"; fi
rm -r "$GIT_DIR/refs"
ln -s "$PWD/.git/refs" "$PWD/.git/packed-refs" "$GIT_DIR"
if [ -f .git/HEAD ]; then head -c 1000 .git/HEAD >"$GIT_DIR/HEAD"; fi
git for-each-ref --format='%(refname) %(objectname)' refs/heads refs/stash || true
git for-each-ref --format='%(refname) %(if)%(*objectname)%(then)%(*objectname)%(else)%(objectname)%(end)' refs/tags || true
if [ -f .git/logs/refs/stash ]; then cut -d' ' -f2 .git/logs/refs/stash | sed 's|^|refs/stash |'; fi
echo "HEAD $(git rev-parse --quiet --verify HEAD)"
printf '\0'
if [ -f .git/index ]; then GIT_INDEX_FILE=.git/index git ls-files -z --cached --ignored --exclude-standard || true; fi`})
	out, forced, _ := bytes.Cut(out, []byte{0})
	found.forced = fields(forced)
	for line := range strings.Lines(string(out)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		if isObjectID(value) {
			found.named = append(found.named, ref{name, value})
		} else if name == "stopped" && found.stopped == "" {
			found.stopped = value
		}
	}
	return found, errors.Join(unlessGitError(err), c.renew())
}

// sideWork brings into the store the commits of named that head does not hold. It passes over a
// damaged one. displaced holds those that lose their only name once HEAD and the project's branch move.
func (c *clone) sideWork(ctx context.Context, named []ref, have, head string) (side, displaced []SideWork, err error) {
	for _, r := range named {
		if r.commit == head || slices.ContainsFunc(side, func(w SideWork) bool { return w.Commit == r.commit }) {
			continue
		}
		subject, isNew, err := c.inspect(ctx, r.commit, have, head)
		if unlessGitError(err) != nil {
			return nil, nil, err
		} else if err != nil || !isNew {
			continue
		}
		work := SideWork{Branch: sideBranch(r, OwnBranch(c.id)), Commit: r.commit, Subject: subject}
		side = append(side, work)
		if r.name == "HEAD" || r.name == heads+OwnBranch(c.id) {
			displaced = append(displaced, work)
		}
		if len(side) > maxSideWork {
			return nil, nil, fmt.Errorf("over %d branches, tags and stashes hold work that its branch lacks: delete some", maxSideWork)
		}
	}
	return side, displaced, nil
}

// inspect imports a commit, and reports whether head lacks it.
func (c *clone) inspect(ctx context.Context, commit, have, head string) (subject string, isNew bool, err error) {
	if err := c.importCommit(ctx, commit, have); err != nil {
		return "", false, err
	}
	out, err := c.git(ctx, "log", "--max-count=1", "--format=:%s", commit+"^{commit}", "^"+head, "--")
	return fmt.Sprintf("%.200s", strings.TrimPrefix(out, ":")), out != "", err
}

// sideBranch keeps a branch's name, if that can stand beside the project's own.
func sideBranch(r ref, own string) string {
	branch, isBranch := strings.CutPrefix(r.name, heads)
	clashes := strings.HasPrefix(own+"/", branch+"/") || strings.HasPrefix(branch, own+"/")
	if isBranch && !clashes && repourl.CheckBranch(branch) == nil {
		return branch
	}
	return "kept-" + r.commit[:12]
}

// sideBundle is apart from the project's own, which must open even where this one's history is lacking.
func (s *store) sideBundle(ctx context.Context, c Commits) ([]byte, error) {
	if len(c.Side) == 0 {
		return nil, nil
	}
	header, revs := fmt.Sprintf("%s-%s\n", bundleSignature, c.Base), append(c.beside(), "^"+c.Base)
	for _, w := range c.Side {
		header += w.Commit + " " + heads + w.Branch + "\n"
		revs = append(revs, w.Commit)
	}
	return s.pack(ctx, header, MaxBundle, revs...)
}

// restoreSide returns the side work that the store has, or can take from its bundle.
func (s *store) restoreSide(ctx context.Context, c Commits) []SideWork {
	return slices.DeleteFunc(slices.Clone(c.Side), func(w SideWork) bool {
		return !isObjectID(w.Commit) || s.unbundle(ctx, Commits{Base: c.Base, Head: w.Commit, Bundle: c.SideBundle}) != nil
	})
}

// refList holds a line with each commit and its ref.
func refList(side []SideWork) []byte {
	var list bytes.Buffer
	for _, w := range side {
		fmt.Fprintln(&list, w.Commit, heads+w.Branch)
	}
	return list.Bytes()
}
