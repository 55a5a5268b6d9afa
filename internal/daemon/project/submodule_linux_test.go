package project

import (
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
