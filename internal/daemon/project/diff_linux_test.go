package project

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestDiffShowsTextAndApplies(t *testing.T) {
	s := newSite(t)
	s.fetch()
	c := s.work(`echo '* binary' >.gitattributes; rm a b; ln -s c a; printf '\0\1' >bin
printf 'diff --git a/x b/x\nGIT binary patch\n' >'new é'; seq 700000 >long`)
	d, err := s.Diff(t.Context(), "p1", c)
	s.check(err)
	var got strings.Builder
	for _, f := range d.Files {
		fmt.Fprintf(&got, "%s %s +%d -%d (%s)\n", f.Path, f.Change, f.Added, f.Removed, f.Note)
	}
	if want := `.gitattributes created +1 -0 ()
a modified +1 -1 ()
b deleted +0 -1 ()
bin created +0 -0 (binary; created)
long created +700000 -0 (past the diff's size limit)
new é created +2 -0 ()
`; got.String() != want {
		t.Errorf("got\n%swant\n%s", &got, want)
	}
	s.check(os.WriteFile(s.root+"/patch", d.Patch, 0o600))
	if tree := s.sh("cd source; git apply --index ../patch; git write-tree"); tree != d.Tree {
		t.Errorf("the patch gives %s, want %s", tree, d.Tree)
	}
}

func TestDiffCountsWhatItOmits(t *testing.T) {
	s := newSite(t)
	s.fetch()
	d, err := s.Diff(t.Context(), "p1", s.work("seq 2003 | xargs touch"))
	if len(d.Files) != 2003 || strings.Count(string(d.Patch), "diff --git") != 2003 {
		t.Fatal(len(d.Files), err)
	}
}
