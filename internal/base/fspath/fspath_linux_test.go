package fspath

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
)

func TestWithin(t *testing.T) {
	for _, c := range []struct {
		path, dir string
		want      bool
	}{
		{"/a", "/a", true}, {"/a/b", "/a", true}, {"/a/b", "/a/", true}, {"/a", "/", true}, {"/", "/", true},
		{"/ab", "/a", false}, {"/a", "/a/b", false}, {"/", "/a", false}, {"a", "/", false},
	} {
		if got := Within(c.path, c.dir); got != c.want {
			t.Errorf("Within(%q, %q) = %t", c.path, c.dir, got)
		}
	}
}

// tree makes real/deep/file, and links around it.
func tree(t *testing.T) string {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	err = errors.Join(err, os.MkdirAll(root+"/real/deep", 0o700), os.WriteFile(root+"/real/deep/file", nil, 0o600))
	for name, target := range map[string]string{"rel": "real/deep", "abs": root + "/real", "chain": "rel", "dangling": "real/absent", "loop": "loop"} {
		err = errors.Join(err, os.Symlink(target, root+"/"+name))
	}
	if err != nil {
		t.Fatal(err)
	}
	return root
}

func TestResolve(t *testing.T) {
	root := tree(t)
	var shared Resolver
	for path, want := range map[string]string{
		"//real/./deep/":    "/real/deep",
		"/chain/file":       "/real/deep/file",
		"/abs/deep":         "/real/deep",
		"/rel/..":           "/real", // Not the link's own folder.
		"/dangling/new":     "/real/absent/new",
		"/rel/file/beneath": "/real/deep/file/beneath",
		"/absent/../rel/x":  "/real/deep/x", // Once absent is made, the path leads through the link.
	} {
		for _, resolve := range []func(string) (string, error){Resolve, shared.Resolve} {
			if got, err := resolve(root + path); got != root+want || err != nil {
				t.Errorf("%s leads to %s, %v; want %s", path, got, err, want)
			}
		}
	}
	if _, err := Resolve(root + "/loop/x"); !errors.Is(err, syscall.ELOOP) {
		t.Errorf("a loop gives %v", err)
	}
}

func TestFollowNamesEachLink(t *testing.T) {
	root := tree(t)
	route, err := Follow(root + "/chain/new")
	want := []Link{{root + "/chain", "rel"}, {root + "/rel", "real/deep"}}
	if err != nil || !route.Absent || !slices.Equal(route.Links, want) {
		t.Errorf("got %+v, %v", route, err)
	}
}

func TestExisting(t *testing.T) {
	root := tree(t)
	for path, want := range map[string]bool{root + "/chain/file": true, root + "/dangling": false, root + "/loop": false, ".": false} {
		if _, ok := new(Resolver).Existing(path); ok != want {
			t.Errorf("%s exists: %t", path, ok)
		}
	}
	if !Exists(root + "/dangling") {
		t.Error("a link that leads nowhere does not exist")
	}
}

func TestAvoiding(t *testing.T) {
	root := tree(t)
	r := Avoiding([]string{root + "/rel"})
	for path, refused := range map[string]bool{"/rel": true, "/real/deep/file": true, "/abs/deep/..": true, "/chain": true, "/abs": false} {
		if _, err := r.Resolve(root + path); errors.Is(err, fs.ErrPermission) != refused {
			t.Errorf("%s gives %v", path, err)
		}
	}
}
