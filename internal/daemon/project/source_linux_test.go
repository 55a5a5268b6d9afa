package project

import (
	"context"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"
)

func TestResolve(t *testing.T) {
	s := newSite(t)
	if got, err := s.Resolve(t.Context(), Source{Repo: "file://" + s.src.Repo + "/"}); got != s.src {
		t.Fatal(got, err)
	}
	s.sh("git init -q empty; mkdir source/sub; git -C source tag v1; git -C source branch x/refs/heads/y")
	for src, want := range map[Source]string{
		{s.src.Repo, "v1"}:        "has no branch v1",
		{s.src.Repo, "y"}:         "has no branch y",
		{s.src.Repo, "--all"}:     "cannot name a branch",
		{s.root + "/empty", ""}:   "no default branch",
		{s.src.Repo + "/sub", ""}: "does not appear to be a git repository",
	} {
		_, err := s.Resolve(t.Context(), src)
		s.wantError(err, want)
	}
}

func TestBaseStaysPinned(t *testing.T) {
	s := newSite(t)
	s.fetch()
	s.sh("git -C source commit -q --amend -m rewritten")
	s.fetch()
	// Without a seed, another machine asks the source for the commit itself.
	c := s.work("echo new >c")
	s.check(errorOf(s.machine("second").Export(t.Context(), "p1", s.src, c, nil, "out", "")))
	s.wantExported(c.Head)
}

func TestExportMovesOnlyItsOwnBranch(t *testing.T) {
	s := newSite(t)
	seed := s.fetch()
	s.sh(`cd source; git branch theirs
for hook in pre-receive update post-receive post-update reference-transaction push-to-checkout pre-push; do
	printf '#!/bin/sh\ntouch %s/ran\nexit 1\n' "$ROOT" >.git/hooks/$hook; chmod +x .git/hooks/$hook
done
git config receive.denyCurrentBranch updateInstead
git config -f ../first/.gitconfig core.hooksPath "$PWD/.git/hooks"`)
	export := func(c Commits, branch, earlier string) error {
		return errorOf(s.Export(t.Context(), "p1", s.src, c, seed, branch, earlier))
	}
	first := s.work("echo new >c")
	s.check(export(first, "out", ""))
	s.check(export(first, "out", ""))
	second := s.work("git reset -q --hard HEAD~; echo other >d")
	s.wantError(export(second, "out", ""), "not this project's last export")
	s.wantError(export(second, "theirs", first.Head), "not this project's last export")
	s.wantError(export(second, "trunk", s.base), "does not move it")
	s.sh("git -C source -c core.hooksPath=/dev/null worktree add -q ../linked out")
	s.wantError(export(second, "out", first.Head), "checked out")
	s.wantExported(first.Head)
	s.sh("git -C source worktree remove ../linked")
	s.check(export(second, "out", first.Head))
	s.wantExported(second.Head)
	s.sh("test ! -e ran")
}

func TestCredentialsComeFromTheUsersHelper(t *testing.T) {
	s := newSite(t)
	git, err := exec.LookPath("git")
	s.check(err)
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + s.root, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=me"}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password == "open-sesame" {
			backend.ServeHTTP(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", "Basic")
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer server.Close()
	s.src.Repo = server.URL + "/source"
	s.sh(`printf '#!/bin/sh\ntouch %s/asked\n' "$ROOT" >ask; chmod +x ask; git config -f first/.gitconfig core.askPass "$ROOT/ask"`)
	_, err = s.Resolve(t.Context(), s.src)
	s.wantError(err, "prompts disabled")
	s.sh(`git config -f first/.gitconfig credential.helper '!printf "username=me\npassword=open-sesame\n" #'`)
	if got, err := s.Resolve(t.Context(), Source{Repo: s.src.Repo}); got != s.src {
		t.Fatal(got, err)
	}
	c := s.work("echo new >c")
	s.check(errorOf(s.Export(t.Context(), "p1", s.src, c, s.fetch(), "out", "")))
	s.wantExported(c.Head)
	s.sh("test ! -e asked; ! grep -r open-sesame first/.local")
}

func TestSeedDropsHistoryThatIsTooLarge(t *testing.T) {
	s := newSite(t)
	s.sh(`cd source; git config core.compression 0; git config -f ../first/.gitconfig core.compression 0
head -c 33M /dev/urandom >big; git add big; git commit -qm big`)
	if _, seed, err := s.Fetch(t.Context(), "p0", s.src); seed != nil || err != nil {
		t.Fatal(len(seed), err)
	}
	s.base = s.sh("cd source; git rm -q big; git commit -qm small; git -C ../work pull -q; git rev-parse HEAD")
	seed := s.fetch()
	if data, _ := seed(); len(data) == 0 || len(data) > 1000 {
		t.Fatalf("the seed has %d bytes", len(data))
	}
	c := s.work("echo new >c")
	s.check(errorOf(s.machine("second").Export(t.Context(), "p1", s.src, c, seed, "out", "")))
	s.wantExported(c.Head)
}

func TestDamagedInputIsRefused(t *testing.T) {
	s := newSite(t)
	c := s.work("echo new >c")
	_, err := s.Diff(t.Context(), "p1", c)
	s.wantError(err, "not checked out")
	s.wantError(errorOf(s.Export(t.Context(), "p1", s.src, c, func() ([]byte, error) { return []byte("# remit seed 2\n\n"), nil }, "out", "")), "newer version")
	s.fetch()
	_, err = s.Diff(t.Context(), "p1", Commits{Base: c.Base, Head: c.Head, Bundle: c.Bundle[:len(c.Bundle)-30]})
	s.wantError(err, "stored commits")
	_, err = s.Diff(t.Context(), "p1", Commits{Base: c.Base, Head: "--output=x"})
	s.wantError(err, "IDs of commits")
	s.wantError(s.Remove("../remit"), "not a project's ID")
}

func TestCallsTakeTurns(t *testing.T) {
	s := newSite(t)
	held, err := s.open(t.Context(), "p1")
	s.check(err)
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err = s.lock(ctx, "p1")
	s.wantError(err, "deadline")
	// What a killed fetch leaves behind does not stop the next.
	s.check(held.empty())
	s.check(os.WriteFile(held.dir+"/refs/heads/source.lock", nil, 0o600))
	held.close()
	s.fetch()
	if ids, err := s.List(); !slices.Equal(ids, []string{"p1"}) {
		t.Fatal(ids, err)
	}
}

func errorOf(_ string, err error) error { return err }
