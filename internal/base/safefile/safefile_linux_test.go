package safefile

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"testing"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestOnlyRegularFilesOpen(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	must(t, os.WriteFile(dir+"/file", []byte("four"), 0o600), os.WriteFile(outside+"/file", nil, 0o600), syscall.Mkfifo(dir+"/fifo", 0o600),
		os.Symlink("file", dir+"/link"), os.Symlink(outside, dir+"/out"))
	root, err := os.OpenRoot(dir)
	must(t, err)
	defer root.Close()
	openers := []func(string) (*os.File, error){
		func(name string) (*os.File, error) { return Open(dir + "/" + name) },
		func(name string) (*os.File, error) { return OpenIn(root, name) },
		func(name string) (*os.File, error) { return OpenResolved(dir + "/" + name) },
	}
	for name, opens := range map[string][3]bool{
		"file": {true, true, true}, "link": {true, true, false}, "out/file": {true, false, false}, "fifo": {}, ".": {}, "absent": {},
	} {
		for i, open := range openers {
			f, err := open(name)
			f.Close()
			if (err == nil) != opens[i] || err != nil && strings.Contains(err.Error(), dir) {
				t.Errorf("opener %d on %s: %v", i, name, err)
			}
		}
	}
	if _, err := ReadFile(dir+"/absent", 4); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("an absent file gives %v", err)
	}
	if data, err := ReadFile(dir+"/file", 4); string(data) != "four" || err != nil {
		t.Errorf("at the limit: %q, %v", data, err)
	}
	_, err = ReadIn(root, "file", 3)
	if _, ok := errors.AsType[*TooLargeError](err); !ok {
		t.Errorf("over the limit: %v", err)
	}
}

func TestWriteFile(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o027))
	dir, other := t.TempDir(), t.TempDir()+"/other"
	must(t, os.WriteFile(other, []byte("other"), 0o600), os.Chmod(other, 0o755), os.Symlink(other, dir+"/link"))
	like, err := os.Stat(other)
	must(t, err)
	for mode, opts := range map[fs.FileMode]Options{0o600: {}, 0o640: {Mode: 0o666}, 0o644: {Mode: 0o644, IgnoreUmask: true, Sync: true}, 0o755: {Like: like}} {
		for _, name := range []string{"link", mode.String()} {
			must(t, WriteFile(dir+"/"+name, []byte(name), opts))
			info, err := os.Lstat(dir + "/" + name)
			if err != nil || info.Mode() != mode || info.Size() != int64(len(name)) {
				t.Errorf("%s with %+v: %v, %v", name, opts, info, err)
			}
		}
	}
	must(t, os.MkdirAll(dir+"/folder/full", 0o700))
	if WriteFile(dir+"/folder", nil, Options{}) == nil || WriteFile(dir+"/absent/file", nil, Options{}) == nil {
		t.Error("a folder was replaced or made")
	}
	entries, _ := os.ReadDir(dir)
	if data, _ := os.ReadFile(other); string(data) != "other" || len(entries) != 6 {
		t.Errorf("the link's target holds %q, and the folder %v", data, entries)
	}
}

func TestRemoveAllFollowsNoLink(t *testing.T) {
	dir, outside := t.TempDir()+"/tree", t.TempDir()
	must(t, os.MkdirAll(dir+"/a/b", 0o700), os.Symlink(outside, dir+"/a/b/link"), os.Chmod(outside, 0o500), os.Chmod(dir+"/a/b", 0o500), os.Chmod(dir+"/a", 0))
	must(t, RemoveAll(dir), RemoveAll(dir))
	_, goneErr := os.Lstat(dir)
	info, err := os.Stat(outside)
	if goneErr == nil || err != nil || info.Mode().Perm() != 0o500 {
		t.Errorf("the tree: %v; the folder outside: %v, %v", goneErr, info, err)
	}
}
