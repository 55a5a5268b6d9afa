package changeset

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/remit/remit/internal/base/record"
)

func TestAttemptsAddUpInAnyOrder(t *testing.T) {
	s := newSite(t)
	s.write("a", "one\n")
	s.write("back", "same\n")
	first := s.run(func() { s.write("a", "two\n"); s.write("back", "other\n"); s.write("temp", "") })
	second := s.run(func() {
		s.write("a", "three\n")
		s.write("back", "same\n")
		s.remove("temp")
		s.write(".git/index", "x")
		s.write("../outside", "x")
	})
	elsewhere := s.run(func() { s.write("theirs", "x") })
	elsewhere.Workspace = s.folder + "2"
	for _, recs := range [][]*record.Record{{first, second, elsewhere}, {second, first, second, first}} {
		s.baseline = &Baseline{}
		for _, rec := range recs {
			s.absorb(rec)
			s.measure()
		}
		s.want("modified a", "-one\n+three\n")
	}
}

func TestOverlappingRuns(t *testing.T) {
	s := newSite(t)
	s.write("a", "one\n")
	var inner *record.Record
	outer := s.run(func() {
		inner = s.run(func() { s.write("a", "two\n") })
		s.write("a", "three\n")
	})
	s.absorb(outer, inner)
	s.want("modified a", "-one\n+three\n")
}

func TestGitAppliesTheText(t *testing.T) {
	const odd = "a \"\xff\n"
	s, twin := newSite(t), newSite(t)
	for _, each := range []*site{s, twin} {
		for _, name := range []string{odd, "gone", "link", "mode"} {
			each.write(name, "-- x\n\xfe\r\nend")
		}
	}
	s.absorb(s.run(func() {
		s.write(odd, "end\n")
		s.remove("gone")
		s.remove("link")
		s.must(os.Symlink("else where", s.touch("link")), os.Chmod(s.touch("mode"), 0o755))
		s.write("mode\n.bin", "\x00")
		s.write("new/deep/empty", "")
	}))
	text := Text(s.measure().Files)
	git := func(args ...string) {
		cmd := exec.CommandContext(t.Context(), "git", args...)
		cmd.Dir, cmd.Stdin, cmd.Env = twin.folder, strings.NewReader(text), []string{"GIT_CEILING_DIRECTORIES=" + twin.state}
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("git %s: %v: %s\n%s", args[0], err, out, text)
		}
	}
	git("apply")
	s.remove("mode\n.bin")
	git("diff", "--no-index", "--exit-code", twin.folder, s.folder)
	if !strings.Contains(text, "\n# \"mode\\012.bin\": binary") {
		t.Errorf("the binary file has no note in\n%s", text)
	}
}

func TestDigestFollowsTheWork(t *testing.T) {
	s := newSite(t)
	large := strings.Repeat("x", MaxPatches)
	seen := map[string]bool{s.measure().Digest: true}
	for i, change := range []func(){
		func() { s.write("a", "\x001") },
		func() { s.write("a", "\x002") },
		func() { s.must(os.Chmod(s.touch("a"), 0o600)) },
		func() { s.write("large", large+"1") },
		func() { s.write("large", large+"2") },
		func() { s.write("secret", "1") },
		func() { s.write("secret", "2") },
	} {
		s.absorb(s.run(change))
		digest := s.measure().Digest
		if seen[digest] {
			t.Errorf("change %d gave an earlier digest", i)
		}
		seen[digest] = true
	}
	before := s.measure().Digest
	s.absorb(s.run(func() { s.remove("large"); s.write(".git/HEAD", "x") }), s.run(func() { s.write("large", large+"2") }))
	if s.measure().Digest != before {
		t.Error("the same work has another digest")
	}
}

func TestWhatIsNotShown(t *testing.T) {
	s := newSite(t)
	s.write("../private/f", "classified\n")
	s.write("secret", "classified\n")
	s.write("dir/f", "x\n")
	s.write("pipe", "x\n")
	s.absorb(s.run(func() {
		s.write("secret", "classified too\n")
		s.remove("dir/f")
		s.remove("dir")
		s.remove("pipe")
		s.must(os.Symlink("../private", s.touch("dir")), syscall.Mkfifo(s.touch("pipe"), 0o644))
	}))
	s.must(s.baseline.Sweep(s.folder, Now()))
	diff := s.want("modified dir, deleted dir/f, modified pipe, modified secret", "special file", "hides its contents")
	if text := Text(diff.Files); strings.Contains(text, "classified") {
		t.Errorf("contents leaked:\n%s", text)
	}
	if _, err := s.baseline.Measure(s.folder+"/dir", nil); err == nil {
		t.Error("a link was taken for the folder")
	}
}

func TestSourceComesBeforeBulk(t *testing.T) {
	s := newSite(t)
	big := strings.Repeat("x", maxKeptFile-1) + "\n"
	const count = maxKeptText / maxKeptFile
	for i := range count {
		s.write(fmt.Sprint("node_modules/a", i), big)
	}
	s.write("src", "one\n")
	s.absorb(s.run(func() {
		for i := range count {
			s.remove(fmt.Sprint("node_modules/a", i))
		}
		for i := range MaxFiles {
			s.write(fmt.Sprint("node_modules/b", i), "")
		}
	}))
	s.absorb(s.run(func() { s.write("src", "two\n") }))
	diff := s.measure()
	if len(diff.Files) != MaxFiles || diff.Omitted != count+1 || !strings.Contains(diff.Files[0].Patch, "-one\n+two\n") {
		t.Errorf("got %d files, %d omitted, and first %+v", len(diff.Files), diff.Omitted, diff.Files[0])
	}
	text := Text(diff.Files)
	if len(text) > MaxPatches || !strings.Contains(text, "past the diff's") || strings.Count(text, "were not kept") != 1 {
		t.Errorf("got %d bytes, with %d files not kept", len(text), strings.Count(text, "were not kept"))
	}
	s.write("node_modules/b999", "x")
	if again := s.measure(); again.Digest == diff.Digest || Text(again.Files) != text {
		t.Error("an omitted file is to change the digest alone")
	}
}

func TestAfterACrash(t *testing.T) {
	s := newSite(t)
	for _, name := range []string{"seen/a", "lost/a", "unseen"} {
		s.write(name, "one\n")
	}
	s.run(func() { s.write("earlier", "x") })
	since := Now()
	s.write("unseen", "two\n")
	s.remove("lost/a")
	s.run(func() { s.write("seen/a", "two\n"); s.write("seen/b", "") })
	s.must(s.baseline.Recover(s.state, s.folder, since), s.baseline.Sweep(s.folder, since))
	s.absorb(s.run(func() { s.write("unseen", "three\n") }))
	s.want("modified lost, modified seen/a, created seen/b, modified unseen",
		"# lost: this folder changed unseen", "-one\n+two\n", "# unseen: its earlier state is not known", "+three\n")
}

func TestNowPartsWrites(t *testing.T) {
	s := newSite(t)
	s.write("after", "")
	for range 30 {
		s.write("before", "x")
		since := Now()
		s.write("after", "x")
		s.baseline = &Baseline{}
		s.must(s.baseline.Sweep(s.folder, since))
		s.want("modified after")
	}
}

func TestExpiredContents(t *testing.T) {
	s := newSite(t)
	s.write("a", "one\n")
	kept := s.run(func() { s.write("a", "two\n") })
	s.absorb(kept)
	s.write("b", "one\n")
	expired := s.run(func() { s.remove("b"); s.write("c", "new\n") })
	s.must(os.RemoveAll(s.state + "/undo"))
	s.absorb(kept, expired)
	s.want("modified a, deleted b, created c", "-one\n+two\n", "# b: absent", "+new\n")
}

func TestLoad(t *testing.T) {
	for data, want := range map[string]string{
		`{"version":2,"paths":[]}`:              "version 2",
		`{}`:                                    "version 0",
		`{`:                                     "damaged",
		`{"version":1,"paths":{"\"../a\"":{}}}`: "damaged at path",
		`{"version":1,"paths":{"\"a\"":null}}`:  "damaged at path",
	} {
		if _, err := Load([]byte(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", data, err, want)
		}
	}
	empty, err := Load(nil)
	if err != nil {
		t.Fatal(err)
	}
	if diff, err := empty.Measure("/no/such/folder", nil); err != nil || len(diff.Files) != 0 {
		t.Errorf("got %+v, %v, want an empty diff without a look at the folder", diff, err)
	}
}
