//go:build linux

package mounts

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/remit/remit/internal/sandbox/layout"
)

// newTable lays out a home that has a workspace, tools, caches and secrets.
func newTable(t *testing.T) (table *Table, home string) {
	home, err := filepath.EvalSymlinks(t.TempDir())
	for _, name := range []string{
		"src/app/key", "src/app/.vscode/a", "notes/a", ".ssh/id", ".local/bin/token", ".local/state/remit/a", ".tool/out/deep/a", ".npm/a", ".cache/out/a",
	} {
		path := filepath.Join(home, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, nil, 0o644))
	}
	l, buildErr := layout.Build(layout.Request{
		Workspace: home + "/src/app", Homes: []string{home}, Own: []string{home + "/.local/state/remit"},
		Home: layout.Home{Path: home, Masked: []string{home + "/.local/bin/token"}, Caches: []layout.Cache{
			{Name: "cache", Path: home + "/.cache"}, {Name: "cold", Path: home + "/.cold"}, {Name: "npm", Path: home + "/.npm", Host: home + "/.npm"},
		}},
		Toolchains: []string{home + "/.local/bin"},
		Write:      []layout.Entry{{Path: home + "/.tool/out/deep"}, {Path: home + "/.cache/out"}},
		Hide:       []layout.Ban{{Pattern: home + "/src/app/key"}, {Pattern: home + "/src/app/absent"}},
		Getenv:     func(string) string { return "" },
	})
	if err := errors.Join(err, buildErr); err != nil {
		t.Fatal(err)
	}
	return &Table{layout: l}, home
}

func TestMethods(t *testing.T) {
	table, home := newTable(t)
	for name, want := range map[string]method{
		".": newFolder, "src": newFolder, "src/app": bindHost, ".local/bin": bindHost, ".tool/out/deep": bindHost,
		".cache": bindKept, ".npm": bindKept, "src/app/key": cover, ".local/bin/token": cover,
		"notes": noMount, ".ssh": noMount, "src/app/absent": noMount, ".local/state/remit": noMount,
	} {
		zone, ok := table.layout.Zones[filepath.Join(home, name)]
		if got := table.methodFor(zone); !ok || got != want {
			t.Errorf("%s, in %+v: got method %d, want %d", name, zone, got, want)
		}
	}
	tmp := table.layout.Zones["/tmp"]
	fresh := table.methodFor(tmp)
	table.sharedTmp = true
	if shared := table.methodFor(tmp); fresh != newFolder || shared != bindKept {
		t.Errorf("/tmp has method %d, and %d in a session", fresh, shared)
	}
}

func TestOnlyCachesThatNeedItAreLayered(t *testing.T) {
	table, home := newTable(t)
	for name, want := range map[string]bool{"/.npm": true, "/.cache": true, "/.cold": false, "/src/app": false} {
		if got := table.layout.Layered(table.layout.Zones[home+name]); got != want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestMovableParents(t *testing.T) {
	table, home := newTable(t)
	for name, want := range map[string][]string{
		"/.tool/out/deep": {home + "/.tool", home + "/.tool/out"}, "/.local/bin": {home + "/.local"}, "/src/app": nil, "/.cache/out": nil,
	} {
		if got := movableParents(table.layout, home+name); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestMaskedFoldersNeverReadAsEmpty(t *testing.T) {
	table, home := newTable(t)
	for path, want := range map[string]uint32{
		home + "/notes": 0o111, home + "/.ssh": 0o111, "/run": 0o111, home + "/src": 0o755, home + "/.local": 0o755, home: 0o700, "/tmp": 0o1777,
	} {
		if got := folderMode(table.layout, path); got != want {
			t.Errorf("%s: got mode %o, want %o", path, got, want)
		}
	}
}
