package project

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/remit/remit/internal/base/repourl"
)

const (
	resolveTimeout = 30 * time.Second
	heads          = "refs/heads/"
)

// asUser runs git in gitDir with the user's configuration and credentials, and
// lets it ask nobody.
func (m Manager) asUser(ctx context.Context, gitDir string, args ...string) (string, error) {
	env := slices.DeleteFunc(slices.Clone(m.Environ), func(variable string) bool {
		name, isGits := strings.CutPrefix(variable, "GIT_")
		return isGits && !slices.ContainsFunc([]string{"CONFIG_", "SSH", "SSL_", "HTTP_", "PROXY_", "EXEC_PATH="}, func(kept string) bool {
			return strings.HasPrefix(name, kept)
		})
	})
	env = append(env, "GIT_DIR="+gitDir, "GIT_ALLOW_PROTOCOL=file:https:http:ssh:git", "GIT_NO_LAZY_FETCH=1", "LC_ALL=C",
		"GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "SSH_ASKPASS_REQUIRE=never", "GCM_INTERACTIVE=never")
	c := command{args: args, env: env}
	if m.Token != "" {
		config, err := m.openTokenConfig()
		if err != nil {
			return "", err
		}
		defer config.Close()
		c.args, c.held, c.redact = append([]string{"-c", "include.path=" + tokenConfig}, args...), config, m.withoutToken()
	}
	out, err := c.run(ctx)
	return string(out), err
}

// refs returns what repo advertises for names: commits, and the targets of symbolic refs.
func (m Manager) refs(ctx context.Context, repo string, names ...string) (commits, targets map[string]string, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, resolveTimeout, fmt.Errorf("no answer in %s", resolveTimeout))
	defer cancel()
	out, err := m.asUser(ctx, os.DevNull, append([]string{"ls-remote", "--symref", "--", repo}, names...)...)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot read the repository %s: %w: check its name, and that git can read it without a prompt", repo, err)
	}
	commits, targets = map[string]string{}, map[string]string{}
	for line := range strings.SplitSeq(out, "\n") {
		value, name, _ := strings.Cut(line, "\t")
		if target, ok := strings.CutPrefix(value, "ref: "); ok {
			targets[name] = target
		} else {
			commits[name] = value
		}
	}
	return commits, targets, nil
}

func (src Source) checked() (_ Source, err error) {
	if src.Repo, err = repourl.Clean(src.Repo); err != nil {
		return src, err
	}
	return src, repourl.CheckBranch(src.Branch)
}

// Resolve checks within 30 seconds that the source is there and has the branch.
// It returns src with Repo cleaned, and the default branch if it named none.
func (m Manager) Resolve(ctx context.Context, src Source) (_ Source, err error) {
	if src.Repo, err = repourl.Clean(src.Repo); err != nil {
		return Source{}, err
	}
	ref := "HEAD"
	if src.Branch != "" {
		if err := repourl.CheckBranch(src.Branch); err != nil {
			return Source{}, err
		}
		ref = heads + src.Branch
	}
	commits, targets, err := m.refs(ctx, src.Repo, ref)
	if err != nil {
		return Source{}, err
	}
	if src.Branch == "" {
		src.Branch = strings.TrimPrefix(targets[ref], heads)
	}
	switch {
	case ref == "HEAD" && (commits[ref] == "" || repourl.CheckBranch(src.Branch) != nil):
		return Source{}, fmt.Errorf("the repository %s has no default branch with a commit: name a branch, or make a first commit", src.Repo)
	case commits[ref] == "":
		return Source{}, fmt.Errorf("the repository %s has no branch %s: name one that it has, or none for its default", src.Repo, src.Branch)
	case !isObjectID(commits[ref]):
		return Source{}, fmt.Errorf("the repository %s does not name its commits by SHA-1, which projects need", src.Repo)
	}
	return src, nil
}

// Fetch pins the project's base at the tip of the source's branch, unless this
// machine has pinned one. The seed holds the base with its history or, failing
// that, without. It is nil if even that is over [MaxSeed].
func (m Manager) Fetch(ctx context.Context, id string, src Source) (base string, seed []byte, err error) {
	s, err := m.open(ctx, id)
	if err != nil {
		return "", nil, err
	}
	defer s.close()
	if s.notes.Base == "" {
		if err := s.fetchBase(ctx, src, ""); err != nil {
			return "", nil, err
		}
	}
	seed, err = s.seed(ctx)
	return s.notes.Base, seed, err
}

// fetchBase fills the store from the source. An empty base is the branch's tip.
func (s *store) fetchBase(ctx context.Context, src Source, base string) error {
	src, err := src.checked()
	if err != nil {
		return err
	}
	if err := s.empty(); err != nil {
		return err
	}
	err = s.fetch(ctx, src.Repo, heads+src.Branch)
	if base == "" && err == nil {
		base, err = s.git(ctx, "rev-parse", "--verify", heads+"source^{commit}")
	} else if base != "" && (err == nil || isGitError(err)) {
		// The branch may since have been rewritten or deleted.
		if _, err = s.git(ctx, "merge-base", "--is-ancestor", base, heads+"source"); isGitError(err) {
			err = s.fetch(ctx, src.Repo, base)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot fetch %s from %s: %w", src.Branch, src.Repo, err)
	}
	return s.note(base)
}

func (s *store) fetch(ctx context.Context, repo, what string) error {
	args := []string{"-c", "fetch.fsckObjects=true", "-c", "fetch.writeCommitGraph=false"}
	// Many old histories have these harmless flaws.
	for _, flaw := range []string{"zeroPaddedFilemode", "zeroPaddedDate", "badTimezone", "badDate", "badEmail", "badName", "missingEmail", "missingNameBeforeEmail", "missingSpaceBeforeDate", "missingSpaceBeforeEmail"} {
		args = append(args, "-c", "fetch.fsck."+flaw+"=ignore")
	}
	_, err := s.asUser(ctx, s.dir, append(args, "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--update-shallow", "--update-head-ok", "--", repo, "+"+what+":"+heads+"source")...)
	return err
}

// Export makes branch in the source, and returns its commit: c.Head, or a copy without
// forged authors and control characters. It moves a branch only if that
// stands at earlier, the project's last export, and is not checked out. It runs
// none of a local source's hooks.
func (m Manager) Export(ctx context.Context, id string, src Source, c Commits, seed func() ([]byte, error), branch, earlier string) (string, error) {
	src, err := src.checked()
	if err = errors.Join(err, repourl.CheckBranch(branch)); err != nil {
		return "", err
	}
	if branch == src.Branch {
		return "", fmt.Errorf("the project started from %s, and does not move it: export to another branch", branch)
	}
	s, c, err := m.openAt(ctx, id, c, &origin{src, seed})
	if err != nil {
		return "", err
	}
	defer s.close()
	head, err := s.cleanHistory(ctx, c)
	if err != nil {
		return "", err
	}
	if err := s.pushLFS(ctx, src, c); err != nil {
		return "", err
	}
	return head, s.push(ctx, src, head, branch, earlier)
}

func (s *store) push(ctx context.Context, src Source, head, branch, earlier string) error {
	ref := heads + branch
	commits, targets, err := s.refs(ctx, src.Repo, ref)
	at := commits[ref]
	if err != nil || at == head {
		return err
	}
	ours := at == "" || at == earlier
	if !ours && branch == OwnBranch(s.id) { // A kill may have kept an export from being recorded.
		if ours, err = s.succeeds(ctx, "merge-base", "--is-ancestor", at, head); err != nil {
			return err
		}
	}
	switch {
	case !ours && branch == OwnBranch(s.id) && earlier != "":
		return fmt.Errorf("others have pushed to %s in %s since this project's last export: follow up with --update-base, or export to another branch", branch, src.Repo)
	case !ours || targets[ref] != "":
		return fmt.Errorf("%s has a branch %s that is not this project's last export: export to another branch", src.Repo, branch)
	}
	args := []string{"push", "--quiet", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no", "--force-with-lease=" + ref + ":" + commits[ref]}
	if repourl.IsLocal(src.Repo) {
		args = append(args, "--receive-pack=git -c core.hooksPath=/dev/null -c core.fsmonitor=false -c core.alternateRefsCommand=true"+
			" -c receive.denyCurrentBranch=refuse -c receive.autogc=false receive-pack")
	}
	if _, err := s.asUser(ctx, s.dir, append(args, "--", src.Repo, head+":"+ref)...); err != nil {
		return fmt.Errorf("cannot export to %s in %s: %w: mend that, or export to another branch", branch, src.Repo, err)
	}
	return nil
}
