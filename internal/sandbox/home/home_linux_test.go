package home

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestReal(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err := errors.Join(err, os.Symlink(dir, dir+"/link"), os.Symlink("/", dir+"/root")); err != nil {
		t.Fatal(err)
	}
	linked := func(string) string { return dir + "/link" }
	if homes := Real(linked); len(homes) == 0 || homes[0] != dir || Path(linked, homes) != dir+"/link" {
		t.Errorf("got %q, want %q first, and spelled with its link", homes, dir)
	}
	account := Real(func(string) string { return "" })
	for _, path := range []string{"/", "/usr", "/tmp", ".", dir + "/root", dir + "/absent"} {
		if got := Real(func(string) string { return path }); !slices.Equal(got, account) {
			t.Errorf("HOME=%s: got %q, want %q", path, got, account)
		}
	}
}
