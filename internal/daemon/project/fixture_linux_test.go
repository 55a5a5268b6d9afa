package project

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/remit/remit/internal/base/state"
)

// A site is a source with one commit, a second checkout to make work in, and a machine.
type site struct {
	*testing.T
	Manager
	root string
	src  Source
	base string
}

func newSite(t *testing.T) *site {
	t.Parallel()
	s := &site{T: t, root: t.TempDir()}
	s.Manager, s.src = s.machine("first"), Source{s.root + "/source", "trunk"}
	s.base = s.sh(`git init -qb trunk source; cd source; echo one >a; echo two >b; git add .; git commit -qm first
git clone -q . ../work; git rev-parse HEAD`)
	return s
}

func (s *site) machine(name string) Manager {
	home := filepath.Join(s.root, name)
	env := []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	dirs, err := state.Find(state.Getenv(env))
	s.check(err)
	s.check(os.MkdirAll(home, 0o700))
	return Manager{Dirs: dirs, Environ: env, Author: "A <a@example.test>"}
}

func (s *site) sh(script string) string {
	s.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = s.root, []string{"PATH=" + os.Getenv("PATH"), "ROOT=" + s.root,
		"GIT_AUTHOR_NAME=A", "GIT_AUTHOR_EMAIL=a@example.test", "GIT_COMMITTER_NAME=A", "GIT_COMMITTER_EMAIL=a@example.test"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		s.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// work commits what script does, and returns the commits since the base.
func (s *site) work(script string) Commits {
	s.Helper()
	head := s.sh("cd work\n" + script + "\ngit add -A; git commit -qm work; git bundle create -q ../bundle " + s.base + "..HEAD; git rev-parse HEAD")
	bundle, err := os.ReadFile(s.root + "/bundle")
	s.check(err)
	return Commits{Base: s.base, Head: head, Bundle: bundle}
}

func (s *site) fetch() (seed func() ([]byte, error)) {
	s.Helper()
	base, data, err := s.Fetch(s.Context(), "p1", s.src)
	if err != nil || base != s.base {
		s.Fatalf("the base is %s, %v; want %s", base, err, s.base)
	}
	return func() ([]byte, error) { return data, nil }
}

func (s *site) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) wantError(err error, text string) {
	s.Helper()
	if err == nil || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), "\n") {
		s.Fatalf("got %v, want one line with %q", err, text)
	}
}

func (s *site) wantExported(commit string) {
	s.Helper()
	if got := s.sh("git -C source rev-parse refs/heads/out"); got != commit {
		s.Fatalf("the branch is at %s, want %s", got, commit)
	}
}
