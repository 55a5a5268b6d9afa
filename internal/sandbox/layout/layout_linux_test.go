package layout

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// tree makes files, and links spelt "name -> target", beside a home and a workspace.
func tree(t *testing.T, names ...string) (root string, req Request) {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	for _, name := range append(names, "home/file", "ws/file") {
		name, target, isLink := strings.Cut(name, " -> ")
		path := filepath.Join(root, name)
		if err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755)); isLink {
			err = errors.Join(err, os.Symlink(target, path))
		} else {
			err = errors.Join(err, os.WriteFile(path, nil, 0o644))
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return root, Request{
		Workspace: root + "/ws", Homes: []string{root + "/home"}, Home: Home{Path: root + "/home"},
		Getenv: func(string) string { return "" },
	}
}

func named(root string, paths ...string) (entries []Entry) {
	for _, path := range paths {
		entries = append(entries, Entry{filepath.Join(root, path), "policy.yaml:1"})
	}
	return entries
}

func banned(root string, patterns ...string) (bans []Ban) {
	for _, entry := range named(root, patterns...) {
		bans = append(bans, Ban{Pattern: entry.Path, Source: entry.Source})
	}
	return bans
}

func build(t *testing.T, req Request) *Layout {
	t.Helper()
	l, err := Build(req)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func TestZones(t *testing.T) {
	root, req := tree(t, "home/notes/a", "home/out/a", "home/out/state/a", "ws/a/b/key", "ws/db/a", "ws/.idea/a", "ws/.env -> a/real", "ws/a/real")
	req.Own = []string{root + "/home/out/state"}
	req.Read = named(root, "home/notes", "home/out/state/a")
	req.Write = named(root, "home/out", "home/absent", "ws/.idea", "ws/db")
	req.Hide = banned(root, "ws/a/b/key", "ws/**/*.pem", "ws/.env")
	req.Protect = named(root, "ws/db")
	l := build(t, req)
	for path, want := range map[string]Access{
		"ws/file": Writable, "ws/a/.vscode": Writable, "ws/.idea/a": Writable, "home/out/a": Writable,
		"home/file": Private, "home/absent": Private, "home/notes/a": ReadOnly,
		"home/out/state/a": Hidden, "ws/a/b/key": Hidden, "ws/a/real": Hidden, "ws/later/x.pem": Hidden, "ws/db/x.pem": Hidden,
		"ws/db/a": Protected, "ws/.vscode/tasks.json": Protected, "ws/.git/config": Protected,
	} {
		if got, _ := l.ForChange(filepath.Join(root, path)); got.Access != want {
			t.Errorf("%s lies in %+v, want access %d", path, got, want)
		}
	}
	for path, want := range map[string]bool{"ws/a": true, "ws/a/b": true, "ws/.env": true, "ws/file": false} {
		if got := l.Pinned(filepath.Join(root, path)); got != want {
			t.Errorf("Pinned(%s) is %t", path, got)
		}
	}
}

func TestRefusals(t *testing.T) {
	root, base := tree(t, "ws/out -> ../home", "loop -> loop")
	for want, change := range map[string]func(*Request){
		"a link that commands":    func(r *Request) { r.Read = named(root, "ws/out/file") },
		"too many levels":         func(r *Request) { r.Write = named(root, "loop") },
		"cannot be made writable": func(r *Request) { r.Write = named("/", ".") },
		"cannot be shown":         func(r *Request) { r.Read = named("/", "proc") },
		"the workspace lies in":   func(r *Request) { r.Hide = banned(root, ".") },
	} {
		req := base
		change(&req)
		if _, err := Build(req); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestCheckWorkspace(t *testing.T) {
	for dir, usable := range map[string]bool{
		"/": false, "/home": false, "/home/ann": false, "/proc/1": false, "/sys/fs": false,
		"/home/ann/src": true, "/home/an": true, "/tmp/ws": true,
	} {
		if err := CheckWorkspace(dir, []string{"/home/ann"}); (err == nil) != usable {
			t.Errorf("%s: got %v", dir, err)
		}
	}
}
