package project

import (
	"os"
	"strings"
	"testing"
)

func TestResolveURL(t *testing.T) {
	for _, c := range [][3]string{
		{"https://example.test/acme/shop.git", "../lib.git", "https://example.test/acme/lib.git"},
		{"https://example.test/acme/shop", "../../../../other.test/lib", "https://example.test/other.test/lib"},
		{"git@example.test:acme/shop.git", "../lib.git", "git@example.test:acme/lib.git"},
		{"/src/shop", "./lib", "/src/shop/lib"},
		{"/src/shop", "https://example.test/lib", "https://example.test/lib"},
	} {
		if got := resolveURL(c[0], c[1]); got != c[2] {
			t.Errorf("%s from %s is %s, want %s", c[1], c[0], got, c[2])
		}
	}
}

func TestOnlyTheBaseSaysWhereASubmoduleIs(t *testing.T) {
	s := newSite(t)
	const add = `git init -q ../private; git -C ../private commit -q --allow-empty -m secret; git -c protocol.file.allow=always submodule -q add "$ROOT/private" lib`
	c := s.work(add)
	s.fetch()
	store, c, err := s.openAt(t.Context(), "p1", c, nil)
	s.check(err)
	defer store.close()
	for want, at := range map[string]checkout{
		"gives it no URL":        {repo: s.src.Repo, trusted: c.Base},
		"folder of this machine": {repo: "https://example.test/shop", trusted: c.Head},
	} {
		at.dir, at.url, at.commit = t.TempDir(), at.repo, c.Head
		if gaps, err := store.fillRepository(t.Context(), at, nil); err != nil || len(gaps) != 1 || !strings.Contains(gaps[0], want) {
			t.Errorf("the gaps are %q, want %q: %v", gaps, want, err)
		}
	}
}

func TestASubmoduleThatTheAgentMovedNamesNoOther(t *testing.T) {
	s := newSite(t)
	s.base = s.sh(`for name in lib private; do git init -q $name; git -C $name commit -q --allow-empty -m $name; done
cd source; git -c protocol.file.allow=always submodule -q add "$ROOT/lib" lib; git commit -qm lib; git -C ../work pull -q; git rev-parse HEAD`)
	c := s.work(`git -c protocol.file.allow=always submodule -q add "$ROOT/private" private; git commit -qm own
git update-index --cacheinfo "160000,$(git rev-parse HEAD),lib"`)
	s.fetch()
	dir, err := s.CheckoutFresh(t.Context(), "p1", s.src, c)
	s.check(err)
	if got := s.sh("cd " + dir + "/lib; cat a; ls -A private"); got != "one" {
		t.Errorf("the submodule holds %q", got)
	}
}

func TestTheTokenServesTheForgesSSHURLs(t *testing.T) {
	s := newSite(t)
	s.Site, s.Token = "https://example.test:3000/git", "dummy"
	s.check(s.Dirs.Ensure())
	for link, want := range map[string]string{"git@example.test:a/b": s.Site + "/a/b", "ssh://git@example.test/a/b": s.Site + "/a/b", "git@other.test:a/b": "git@other.test:a/b"} {
		if got, err := s.asUser(t.Context(), os.DevNull, "ls-remote", "--get-url", link); err != nil || got != want+"\n" {
			t.Errorf("%s is read as %q: %v", link, got, err)
		}
	}
}
