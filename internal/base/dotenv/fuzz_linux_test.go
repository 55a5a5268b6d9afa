package dotenv

import (
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// FuzzIgnorePatterns wants git to ignore every file that is hidden by its name, and no other. Otherwise git add would fail on one, or pass over one.
func FuzzIgnorePatterns(f *testing.F) {
	for _, name := range []string{".env", ".env.local", ".env.a.example", ".env.EXAMPLE", ".envrc", ".env.d/file", "a/.env.dist.x"} {
		f.Add(name)
	}
	root := f.TempDir()
	git := func(args ...string) *exec.Cmd {
		cmd := exec.Command("git", append([]string{"-C", root}, args...)...)
		cmd.Env = []string{"GIT_CONFIG_NOSYSTEM=1"}
		return cmd
	}
	if err := git("init").Run(); err != nil {
		f.Fatal(err)
	}
	if err := os.WriteFile(root+"/.git/info/exclude", []byte(IgnorePatterns()), 0o644); err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if !fs.ValidPath(name) || strings.Contains(name, "\x00") || len(name) > 200 {
			return
		}
		if ignored := git("check-ignore", "sub/"+name).Run() == nil; ignored != Named(name) {
			t.Errorf("%q: git ignores it: %t", name, ignored)
		}
	})
}
