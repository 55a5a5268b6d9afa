package journal

import (
	"flag"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"
)

type node struct {
	mode fs.FileMode
	data string
}

func snapshot(r *run) map[string]node {
	nodes := map[string]node{}
	must(r.t, filepath.Walk(r.workspace, func(path string, info fs.FileInfo, err error) error {
		if err != nil || path == r.workspace {
			return err
		}
		n := node{mode: info.Mode()}
		if n.mode.IsRegular() {
			var data []byte
			data, err = os.ReadFile(path)
			n.data = string(data)
		} else if !n.mode.IsDir() {
			n.data, err = os.Readlink(path)
		}
		nodes[strings.TrimPrefix(path, r.workspace+"/")] = n
		return err
	}))
	return nodes
}

func diff(before, after map[string]node) []string {
	var differing, lines []string
	all := maps.Clone(before)
	maps.Copy(all, after)
	for _, path := range slices.Sorted(maps.Keys(all)) {
		if before[path] != after[path] {
			differing = append(differing, path)
		}
	}
	for _, path := range differing {
		old, existed := before[path]
		now, exists := after[path]
		onlyFolder := (!existed || old.mode.IsDir()) && (!exists || now.mode.IsDir())
		switch {
		case onlyFolder && slices.ContainsFunc(differing, func(p string) bool { return strings.HasPrefix(p, path+"/") }):
		case !existed:
			lines = append(lines, path+" created")
		case !exists:
			lines = append(lines, path+" deleted")
		default:
			lines = append(lines, path+" modified")
		}
	}
	return lines
}

// mutate attempts one random change, and notes it first if watched.
func mutate(t *rapid.T, r *run, watched bool) {
	nodes := snapshot(r)
	var candidates []string
	for _, parent := range append(slices.Sorted(maps.Keys(nodes)), "") {
		if parent == "" || nodes[parent].mode.IsDir() {
			candidates = append(candidates, filepath.Join(parent, "a"), filepath.Join(parent, "a-b"), filepath.Join(parent, "c"))
		}
	}
	name := rapid.SampledFrom(candidates).Draw(t, "path")
	path, other := r.path(name), r.path(rapid.SampledFrom(candidates).Draw(t, "other"))
	op := rapid.SampledFrom([]string{"mkdir", "write", "rename", "exchange", "remove", "link", "chmod"}).Draw(t, "op")
	if (op == "write" || op == "chmod") && nodes[name].mode&fs.ModeSymlink != 0 {
		return
	}
	if watched && (op == "rename" || op == "exchange") {
		must(t, r.Move(path, other))
	} else if watched {
		r.touch(name)
	}
	// As in a real run, the kernel may refuse a call that was noted.
	switch op {
	case "mkdir":
		_ = os.Mkdir(path, 0o755)
	case "write":
		_ = os.WriteFile(path, []byte(rapid.SampledFrom([]string{"x", "y", "", "xy"}).Draw(t, "data")), 0o755)
	case "rename":
		_ = unix.Rename(path, other)
	case "exchange":
		_ = unix.Renameat2(unix.AT_FDCWD, path, unix.AT_FDCWD, other, unix.RENAME_EXCHANGE)
	case "remove":
		_ = os.Remove(path)
	case "link":
		_ = os.Symlink(other, path)
	case "chmod":
		_ = os.Chmod(path, rapid.SampledFrom([]fs.FileMode{0o700, 0o755, 0o755 | fs.ModeSticky}).Draw(t, "mode"))
	}
}

func TestChangesMatchASnapshotDiff(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		must(t, seed.Set("1"))
	}
	base := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		dir := filepath.Join(base, "run")
		must(t, os.RemoveAll(dir), os.Mkdir(dir, 0o700))
		r := openRun(t, dir)
		defer r.close()
		r.write("a/a/c", "x")
		for range 15 {
			mutate(t, r, false)
		}
		before := snapshot(r)
		for range rapid.IntRange(1, 40).Draw(t, "steps") {
			mutate(t, r, true)
		}
		r.wantChanges(diff(before, snapshot(r))...)
	})
}
