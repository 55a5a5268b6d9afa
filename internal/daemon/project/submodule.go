package project

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/repourl"
)

const maxSubmoduleDepth = 5

// A checkout is a commit, the repository that it comes from, and the folder that it goes to.
type checkout struct {
	dir, repo, commit string
	// url is where the repository is said to be. It is not repo if that is a local source's copy of a submodule.
	url string
	// trusted is the commit whose .gitmodules and .lfsconfig count. No agent made it, so no agent picks a host.
	trusted string
	// path is where it lies in the project, and depth how many submodules deep.
	path  string
	depth int
}

func (at checkout) env() []string {
	return []string{"GIT_DIR=" + filepath.Join(at.dir, ".git"), "GIT_WORK_TREE=" + at.dir}
}

// fillSubmodules checks out each submodule as a repository of its own. One that cannot be had stays empty, and is among the gaps.
func (s *store) fillSubmodules(ctx context.Context, at checkout, entries []entry) (gaps []string, err error) {
	for _, e := range entries {
		if !e.isSubmodule() {
			continue
		}
		sub := checkout{dir: filepath.Join(at.dir, e.path), commit: e.object, path: path.Join(at.path, e.path), depth: at.depth + 1}
		err := s.fetchSubmodule(ctx, at, &sub, e.path)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		} else if err != nil {
			gaps = append(gaps, fmt.Sprintf("the submodule %.200q is empty: %v", sub.path, err))
			continue
		}
		more, err := s.fillRepository(ctx, sub, nil)
		if err != nil {
			return nil, err
		}
		gaps = append(gaps, more...)
	}
	return gaps, nil
}

// fetchSubmodule brings the commits of the submodule at dir into the store, and sets its repository and the commit to trust.
func (s *store) fetchSubmodule(ctx context.Context, at checkout, sub *checkout, dir string) error {
	settings, err := s.submoduleSettings(ctx, at.trusted, dir)
	switch {
	case err != nil:
		return err
	case sub.depth > maxSubmoduleDepth:
		return fmt.Errorf("submodules may be %d deep", maxSubmoduleDepth)
	case settings["url"] == "":
		return errors.New("the base's .gitmodules gives it no URL")
	case settings["update"] == "none":
		return errors.New(".gitmodules says update = none")
	}
	// An agent can point a submodule at any commit, even at one of its own.
	trusted, err := s.git(ctx, "rev-parse", "--verify", at.trusted+":"+dir)
	if err != nil {
		return err
	}
	sub.url, sub.trusted = resolveURL(at.url, settings["url"]), trusted
	// A local source's own copy needs no network, and has the commits that were never pushed.
	if repourl.IsLocal(at.repo) {
		sub.repo = filepath.Join(at.repo, dir)
		if _, err := os.Stat(filepath.Join(sub.repo, ".git")); err == nil && s.fetchCommits(ctx, *sub) == nil {
			return nil
		}
	}
	if sub.repo, err = repourl.Clean(sub.url); err != nil {
		return err
	}
	if repourl.IsLocal(sub.repo) && !repourl.IsLocal(at.url) {
		return errors.New("a repository from the network may not name a folder of this machine")
	}
	return s.fetchCommits(ctx, *sub)
}

// fetchCommits fetches those of a submodule's two commits that the store lacks.
func (s *store) fetchCommits(ctx context.Context, sub checkout) error {
	for _, commit := range slices.Compact([]string{sub.trusted, sub.commit}) {
		whole, err := s.succeeds(ctx, "rev-list", "--quiet", "--objects", commit)
		if err == nil && !whole {
			err = s.fetch(ctx, sub.repo, commit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// submoduleSettings returns what a commit's .gitmodules says of the submodule at a path.
func (s *store) submoduleSettings(ctx context.Context, commit, dir string) (map[string]string, error) {
	out, err := s.run(ctx, command{args: []string{"config", "--blob", commit + ":.gitmodules", "--no-includes", "--null", "--list"}})
	sections := map[string]map[string]string{}
	for _, line := range fields(out) {
		key, value, _ := strings.Cut(line, "\n")
		dot := max(strings.LastIndexByte(key, '.'), 0)
		if sections[key[:dot]] == nil {
			sections[key[:dot]] = map[string]string{}
		}
		sections[key[:dot]][key[dot+1:]] = value
	}
	for _, settings := range sections {
		if path.Clean(settings["path"]) == dir {
			return settings, nil
		}
	}
	return nil, unlessGitError(err)
}

// resolveURL reads a submodule's URL that starts with ./ or ../ from that of its parent, whose host stays.
func resolveURL(parent, link string) string {
	if !strings.HasPrefix(link, "./") && !strings.HasPrefix(link, "../") {
		return link
	}
	if u, err := url.Parse(parent); err == nil && u.Host != "" {
		return u.JoinPath(link).String()
	}
	if login, dir, found := strings.Cut(parent, ":"); found && !repourl.IsLocal(parent) {
		return login + ":" + path.Join(dir, link)
	}
	return path.Join(parent, link)
}

// changedSubmodules returns a gap for each of head's submodules whose files are not those of its commit.
func (c *clone) changedSubmodules(ctx context.Context, head string) (gaps []string, err error) {
	entries, err := c.entries(ctx, head)
	for i := 0; i < len(entries) && err == nil; i++ {
		if !entries[i].isSubmodule() || c.hidden(entries[i].path) {
			continue
		}
		var out []byte
		out, err = c.sh(ctx, script{args: []string{"./" + entries[i].path, entries[i].object}, text: `cd "$1"
[ -d .git/objects ] || exit 0
export GIT_WORK_TREE="$PWD" GIT_OBJECT_DIRECTORY="$PWD/.git/objects" GIT_INDEX_FILE="$GIT_DIR/submodule-index"
git read-tree "$2"
git ls-files --others --exclude-standard
git update-index --ignore-submodules --refresh`})
		if len(out) > 0 || isGitError(err) {
			gaps, err = append(gaps, fmt.Sprintf("the changes inside the submodule %.200q are not kept", entries[i].path)), nil
		}
	}
	return gaps, err
}
