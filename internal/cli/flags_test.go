package cli

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/agent/definition"
)

// FuzzTaskFlags holds that the dispatcher reads a task's settings as remit agent reads the same flags.
func FuzzTaskFlags(f *testing.F) {
	for _, args := range []string{
		"--tools=Read,Grep\n--disallowedTools=Bash", "--tools=", "--max_budget_usd=1e-3\n--max-turns=2", "--timeout=1m0.5s",
		"--max-depth=0\n--max-parallel=2", "--permission-mode=plan", `--output-schema={"const": "<a>"}`,
	} {
		f.Add(args)
	}
	f.Fuzz(func(t *testing.T, args string) {
		var flags taskFlags
		cmd := &cobra.Command{}
		flags.register(cmd, "workspace")
		// A schema that is not JSON is a path, and may name any file.
		if cmd.ParseFlags(strings.Split(args, "\n")) != nil || strings.Contains(args, "/") {
			return
		}
		direct, directErr := flags.overrides.applyTo(definition.Default())
		settings, err := flags.settings()
		if (err == nil) != (directErr == nil) {
			t.Fatalf("a task gives %v, and an agent %v", err, directErr)
		}
		narrowed, widens := definition.Default().Narrow(settings)
		if err != nil || widens != nil && strings.Contains(widens.Error(), "narrow") {
			return
		}
		want, _ := direct.MarshalJSON()
		if got, _ := narrowed.MarshalJSON(); widens != nil || !bytes.Equal(got, want) {
			t.Errorf("%s gives %s (%v), want %s", settings, got, widens, want)
		}
	})
}

// FuzzNeededPath holds that whoever approves is shown the place that the kernel reaches.
func FuzzNeededPath(f *testing.F) {
	for _, path := range []string{"link", "link/..", "link/../b/new", "~", "~/link/./", "~a", "a//b/../../link", "loop/a"} {
		f.Add(path)
	}
	dir, err := filepath.EvalSymlinks(f.TempDir())
	for _, err := range []error{err, os.MkdirAll(dir+"/a/b", 0o700), os.Symlink("a/b", dir+"/link"), os.Symlink("loop", dir+"/loop")} {
		if err != nil {
			f.Fatal(err)
		}
	}
	f.Fuzz(func(t *testing.T, path string) {
		t.Chdir(dir)
		t.Setenv("HOME", dir)
		got, err := neededPath(path)
		if err != nil {
			return
		}
		if again, err := neededPath(got); err != nil || again != got || filepath.Clean(got) != got || !filepath.IsAbs(got) {
			t.Fatalf("%q gives %q, and that %q: %v", path, got, again, err)
		}
		if path == "~" || strings.HasPrefix(path, "~/") {
			path = dir + path[1:]
		}
		if want, err := os.Stat(path); err == nil {
			if info, _ := os.Lstat(got); !os.SameFile(info, want) {
				t.Errorf("%q gives %q, which is another place", path, got)
			}
		}
	})
}
