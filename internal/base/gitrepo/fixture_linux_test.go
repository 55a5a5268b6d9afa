package gitrepo

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// A fixture is a temporary folder that also serves as the home.
type fixture struct {
	testing.TB
	root string
}

func newFixture(t testing.TB) fixture { return fixture{t, resolve(t.TempDir())} }

func (f fixture) path(name string) string { return filepath.Join(f.root, name) }

func (f fixture) getenv(name string) string { return map[string]string{"HOME": f.root}[name] }

func (f fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) write(name, text string) {
	f.Helper()
	f.must(os.MkdirAll(filepath.Dir(f.path(name)), 0o755))
	f.must(os.WriteFile(f.path(name), []byte(text), 0o644))
}

func (f fixture) command(dir string, args ...string) *exec.Cmd {
	cmd := exec.Command("git", append([]string{"-c", "protocol.file.allow=always"}, args...)...)
	cmd.Dir = f.path(dir)
	cmd.Env = []string{
		"HOME=" + f.root, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=A", "GIT_AUTHOR_EMAIL=a@example.test", "GIT_COMMITTER_NAME=A", "GIT_COMMITTER_EMAIL=a@example.test",
	}
	return cmd
}

func (f fixture) git(dir string, args ...string) string {
	f.Helper()
	out, err := f.command(dir, args...).CombinedOutput()
	if err != nil {
		f.Fatalf("git %q: %v\n%s", args, err, out)
	}
	return string(out)
}

func (f fixture) init(dir string) {
	f.git("", "init", "-q", "-b", "main", dir)
	f.git(dir, "commit", "-q", "--allow-empty", "-m", "first")
}

// family makes a clone, main, with a linked worktree and nested submodules.
func (f fixture) family() {
	for _, dir := range []string{"main", "lib", "leaf"} {
		f.init(dir)
	}
	f.git("lib", "submodule", "add", f.path("leaf"), "leaf")
	f.git("lib", "commit", "-qm", "leaf")
	f.git("main", "worktree", "add", "../linked")
	f.git("main", "submodule", "add", f.path("lib"), "deps/lib")
	f.git("main", "submodule", "update", "--init", "--recursive")
}

func (f fixture) open(dir string) *Repo {
	f.Helper()
	r, err := Open(f.path(dir))
	f.must(err)
	return r
}
