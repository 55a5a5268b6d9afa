package gitrepo

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

func TestIndexAgreesWithGit(t *testing.T) {
	for _, format := range []struct{ version, hash string }{{"2", "sha1"}, {"4", "sha1"}, {"2", "sha256"}, {"4", "sha256"}} {
		f := newFixture(t)
		f.git("", "init", "-q", "--object-format="+format.hash, "w")
		long := "dir/" + strings.Repeat("x", 200)
		for _, name := range []string{".env", "a", "ab/c", "abcdefgh", long, "dir/y", "later", "z/untracked"} {
			f.write("w/"+name, name)
		}
		f.git("w", "add", ".env", "a", "ab", "abcdefgh", "dir")
		want := strings.Fields(f.git("w", "ls-files"))
		f.git("w", "add", "--intent-to-add", "later")
		f.git("w", "update-index", "--index-version", format.version)
		var got []string
		for entry := range f.open("w").Index() {
			got = append(got, entry.Name)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%v: got %q, want %q", format, got, want)
		}
		root := f.path("w") + "/"
		tracked := Tracked([]string{root + "z/", root + "dir/y", root + "ab/", root + "abc", root + "later"})
		if got := slices.Sorted(maps.Keys(tracked)); !slices.Equal(got, []string{root + "ab/", root + "dir/y"}) {
			t.Errorf("%v: got %q as tracked", format, got)
		}
	}
}
