package gitrepo

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func TestLayoutAgreesWithGit(t *testing.T) {
	f := newFixture(t)
	f.family()
	for _, dir := range []string{"main", "linked", "main/deps/lib", "main/deps/lib/leaf"} {
		f.write(dir+"/a/b/file", "")
		root, _ := WorkTree(f.path(dir + "/a/b"))
		r := f.open(dir)
		want := strings.Fields(f.git(dir+"/a/b", "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir"))
		if got := []string{root, r.GitDir, r.CommonDir}; !slices.Equal(got, want) {
			t.Errorf("%s: got %q, git says %q", dir, got, want)
		}
		if want = want[2:]; dir == "main" {
			want = nil
		}
		if got := r.Writable(); !slices.Equal(got, want) {
			t.Errorf("%s: writable %q, want %q", dir, got, want)
		}
	}
	if r := f.open(""); r != nil {
		t.Errorf("a plain folder opened as %+v", r)
	}
}

func TestForeignPointersOpenNothing(t *testing.T) {
	f := newFixture(t)
	f.family()
	f.write("clone/.git", "gitdir: ../main/.git\n")
	f.write("worktree/.git", "gitdir: ../main/.git/worktrees/linked\n")
	f.write("module/.git", "gitdir: ../main/.git/modules/deps/lib\n")
	f.write("forged/.git/HEAD", "ref: refs/heads/main\n")
	f.write("forged/.git/commondir", f.path("main/.git"))
	f.write("forged/.git/gitdir", f.path("forged/.git"))
	f.write("link/file", "")
	f.must(os.Symlink("../linked/.git", f.path("link/.git")))
	for _, dir := range []string{"clone", "worktree", "module", "forged", "link"} {
		if r := f.open(dir); r == nil || r.Writable() != nil {
			t.Errorf("%s: %+v opens %q", dir, r, r.Writable())
		}
	}
}

func TestProtected(t *testing.T) {
	f := newFixture(t)
	f.family()
	f.write(".gitconfig", "[core]\nhooksPath = global-hooks\n")
	f.write("main/team.cfg", "[includeIf \"onbranch:never\"]\npath = absent.cfg\npath = team.cfg\n")
	f.git("main", "config", "include.path", "../team.cfg")
	f.git("main", "config", "core.hooksPath", ".husky/_")
	f.write("main/.git/hooks/plain", "")
	f.must(os.Symlink("../../check.sh", f.path("main/.git/hooks/pre-push")))
	for dir, c := range map[string]struct{ want, not string }{
		"main": {
			want: `main/.git/config main/.git/config.worktree main/.git/hooks main/.git/commondir main/.git/hooks/pre-push
				main/team.cfg main/absent.cfg main/.husky/_ main/.husky main/global-hooks .gitconfig
				main/.git/worktrees/linked/gitdir main/.git/modules/deps/lib/hooks main/deps/lib/global-hooks
				main/.git/modules/deps/lib/modules/leaf/config main/deps/lib/.git main/deps/lib/leaf/.git`,
			not: "main/.git main/.git/HEAD main/.git/index main/.git/modules/deps/config main/.git/hooks/plain",
		},
		"linked": {
			want: "linked/.git linked/.husky/_ main/.git/.husky/_ main/.git/config main/.git/worktrees/linked/commondir",
			not:  "main/.git/worktrees/linked/HEAD main/.git/worktrees/linked/index",
		},
		"main/deps/lib": {
			want: "main/deps/lib/.git main/.git/modules/deps/lib/config main/deps/lib/leaf/.git",
			not:  "main/.git/modules/deps/lib/index",
		},
		"plain": {want: "plain/.git", not: "plain/.git/config"},
	} {
		got, err := Protected(f.path(dir), f.getenv)
		f.must(err)
		for name := range strings.FieldsSeq(c.want) {
			if !slices.Contains(got, f.path(name)) {
				t.Errorf("%s: %s is not protected", dir, name)
			}
		}
		for name := range strings.FieldsSeq(c.not) {
			if slices.Contains(got, f.path(name)) {
				t.Errorf("%s: %s is protected", dir, name)
			}
		}
	}
}

func TestProtectedRefusesBadFiles(t *testing.T) {
	for want, spoil := range map[string]func(fixture){
		"extra:2":            func(f fixture) { f.write("w/.git/extra", "[a]\n[b\n") },
		"not a regular file": func(f fixture) { f.must(syscall.Mkfifo(f.path("w/.git/extra"), 0o600)) },
		"larger than":        func(f fixture) { f.write("w/.git/extra", strings.Repeat("\n", maxFileSize+1)) },
		"256 includes":       func(f fixture) { f.write("w/.git/extra", strings.Repeat("[include]path=x\n", 300)) },
		"10 deep": func(f fixture) {
			for i := range 12 {
				f.write("w/.git/extra"+strings.Repeat("x", i), fmt.Sprintf("[include]path=extra%s", strings.Repeat("x", i+1)))
			}
		},
	} {
		f := newFixture(t)
		f.write("w/.git/config", "[include]path=extra")
		f.must(syscall.Mkfifo(f.path("w/.git/hooks"), 0o600))
		_, err := Protected(f.path("w"), f.getenv)
		f.must(err)
		spoil(f)
		if _, err := Protected(f.path("w"), f.getenv); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func BenchmarkStartUp(b *testing.B) {
	f := newFixture(b)
	f.init("w")
	f.write(".gitconfig", "[user]name=A")
	for b.Loop() {
		f.open("w").Writable()
		_, err := Protected(f.path("w"), f.getenv)
		f.must(err)
	}
}

func TestAWorktreeCountsOnceItIsWhole(t *testing.T) {
	f := newFixture(t)
	f.init("main")
	for _, name := range []string{"locked", "HEAD", "gitdir", "commondir"} {
		f.write("main/.git/worktrees/new/"+name, "")
		paths, err := Protected(f.path("main"), f.getenv)
		f.must(err)
		if listed := slices.Contains(paths, f.path("main/.git/worktrees/new/gitdir")); listed != (name == "commondir") {
			t.Errorf("once %s is written, the worktree is listed: %t", name, listed)
		}
	}
}
