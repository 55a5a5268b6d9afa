//go:build linux

package cgroup

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"
)

func TestParentsV2(t *testing.T) {
	const control, both = "cgroup.subtree_control", "cpu memory pids"
	type files = map[string]string
	for name, c := range map[string]struct {
		own          string
		files        files
		pids, memory string
	}{
		"the root delegates":    {"0::/\n", files{control: both}, "/", "/"},
		"nothing is delegated":  {"0::/a/b\n", nil, "", ""},
		"no unified hierarchy":  {"4:memory:/a/b\n", files{control: both}, "", ""},
		"beside its own":        {"0::/a/b\n", files{"a/" + control: both, "a/b/cpu.max": "max 100000"}, "/a", "/a"},
		"one controller":        {"0::/a/b\n", files{"a/" + control: "memory"}, "", "/a"},
		"never two parents":     {"0::/a/b\n", files{"a/" + control: both, "a/b/" + control: "pids"}, "/a/b", ""},
		"a looser own limit":    {"0::/a/b\n", files{"a/" + control: both, "a/b/pids.max": "101"}, "/a", "/a"},
		"a tighter task limit":  {"0::/a/b\n", files{"a/" + control: both, "a/b/pids.max": "99"}, "", ""},
		"a tighter memory":      {"0::/a/b\n", files{"a/" + control: both, "a/b/memory.max": "4096"}, "", ""},
		"a limit on processors": {"0::/a/b\n", files{"a/" + control: both, "a/b/cpu.max": "5000 100000"}, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			root, tree := t.TempDir(), fstest.MapFS{}
			for path, text := range c.files {
				tree[path] = &fstest.MapFile{Data: []byte(text + "\n")}
			}
			if err := os.CopyFS(root, tree); err != nil {
				t.Fatal(err)
			}
			inTree := func(path string) string {
				if path == "" {
					return ""
				}
				return strings.TrimSuffix(root+path, "/")
			}
			if pids, memory := parentsV2(root, c.own, 100, 1<<20); pids != inTree(c.pids) || memory != inTree(c.memory) {
				t.Errorf("the parents are %q and %q, want %q and %q", pids, memory, c.pids, c.memory)
			}
		})
	}
}
