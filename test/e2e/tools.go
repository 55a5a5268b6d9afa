//go:build linux

package e2e

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// reachTools sets PATH to tools that work with a fixture's home, and for the
// ordinary user. Those in the real home do neither, so they are left out, but
// for the go that runs the tests. It may be copied into dir.
func reachTools(dir string) error {
	out, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return fmt.Errorf("go env GOROOT: %w", err)
	}
	inHome := func(path string) bool { return strings.HasPrefix(path+"/", filepath.Clean(os.Getenv("HOME"))+"/") }
	goRoot := strings.TrimSpace(string(out))
	if inHome(goRoot) {
		if err := CopyGo(goRoot, dir+"/go"); err != nil {
			return err
		}
		goRoot = dir + "/go"
	}
	path := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), inHome)
	return os.Setenv("PATH", goRoot+"/bin:"+strings.Join(path, ":"))
}

// CopyGo copies what a Go toolchain needs to build.
func CopyGo(from, to string) error {
	if err := os.MkdirAll(to, 0o755); err != nil {
		return err
	}
	cmd := exec.Command("cp", "-RL", "--no-preserve=ownership", "bin", "pkg", "src", "go.env", "VERSION", to)
	cmd.Dir = from
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("copy the Go toolchain: %w: %s", err, out)
	}
	// A downloaded toolchain is read-only.
	return exec.Command("chmod", "-R", "u+w", to).Run()
}

// PrependPath puts a folder first on the fixture's PATH.
func (f *Fixture) PrependPath(dir string) {
	i := slices.IndexFunc(f.Env, func(entry string) bool { return strings.HasPrefix(entry, "PATH=") })
	f.Env[i] = "PATH=" + dir + ":" + strings.TrimPrefix(f.Env[i], "PATH=")
}

// Unconfined runs a script in the workspace as the user would without remit.
func (f *Fixture) Unconfined(script string) string {
	f.Helper()
	cmd := exec.CommandContext(f.Context(), "bash", "-ec", script)
	cmd.Dir, cmd.Env, cmd.Stderr = f.Workspace, f.Env, f.Output()
	out, err := cmd.Output()
	if err != nil {
		f.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// JustWorks wants a script to succeed under remit with nothing blocked, and
// to print each of the given texts.
func (f *Fixture) JustWorks(script string, texts ...string) {
	f.Helper()
	out := f.Remit("run", "-c", "set -e; "+script)
	printed := out.Stdout + out.Stderr
	if rec := f.Last(); out.Status != 0 || rec.Outcome != "succeeded" || len(rec.Blocked) > 0 || strings.Contains(out.Stderr, "remit:") {
		f.Fatalf("%s: %s with status %d, blocked %v\n%s", script, rec.Outcome, out.Status, rec.Blocked, printed)
	}
	for _, text := range texts {
		if !strings.Contains(printed, text) {
			f.Fatalf("%s did not print %q:\n%s", script, text, printed)
		}
	}
}

// KeepUnchanged fails the test if, at its end, anything differs in these folders of the home.
func (f *Fixture) KeepUnchanged(folders ...string) {
	before := f.Fingerprints(folders)
	f.Cleanup(func() {
		after := f.Fingerprints(folders)
		all := maps.Clone(before)
		maps.Copy(all, after)
		for path := range all {
			if before[path] != after[path] {
				f.Errorf("the host's %s was %q and is %q", path, before[path], after[path])
			}
		}
	})
}

func (f *Fixture) Fingerprints(folders []string) map[string]string {
	prints := make(map[string]string)
	for _, folder := range folders {
		f.Check(filepath.Walk(filepath.Join(f.Home, folder), func(path string, info fs.FileInfo, err error) error {
			if err != nil {
				return err
			}
			var data []byte
			if info.Mode().IsRegular() {
				data, err = os.ReadFile(path)
			}
			prints[path] = fmt.Sprintf("%v %v %x", info.Mode(), info.ModTime(), sha256.Sum256(data))
			return err
		}))
	}
	return prints
}
