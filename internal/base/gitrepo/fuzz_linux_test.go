package gitrepo

import (
	"os"
	"strings"
	"testing"
)

// FuzzConfigAgainstGit wants the settings that git lists, or a refusal where git refuses.
func FuzzConfigAgainstGit(fuzz *testing.F) {
	for _, text := range configSamples {
		fuzz.Add(text)
	}
	fuzz.Fuzz(func(t *testing.T, text string) {
		settings, err := parseConfig("sample", text)
		if err != nil && (strings.Contains(text, "\x00") || len(text) > maxSectionSize) {
			return // Here remit is the stricter.
		}
		f := newFixture(t)
		f.write("sample", text)
		want, gitErr := f.command("", "config", "-f", "sample", "--list", "-z").Output()
		var got strings.Builder
		for _, s := range settings {
			got.WriteString(s.key)
			if !s.bare {
				got.WriteString("\n" + s.value)
			}
			got.WriteByte(0)
		}
		// Before 2.45, git turns a blank inside a value into a space.
		spaces := strings.NewReplacer("\t", " ", "\r", " ")
		if (err == nil) != (gitErr == nil) || err == nil && spaces.Replace(got.String()) != spaces.Replace(string(want)) {
			t.Errorf("%q: got %q, %v; git says %q, %v", text, &got, err, want, gitErr)
		}
	})
}

// FuzzPointers wants the folders that git finds through a .git and a commondir
// file, and none of them writable, since none names the work tree as its own.
func FuzzPointers(fuzz *testing.F) {
	fuzz.Add("gitdir: ../own\n", "../main/.git\n")
	fuzz.Add("gitdir: ../link/../../own/.\r\n\n", "../link/..//.git\x00x")
	fuzz.Add("gitdir: ../main/.git", "")
	fuzz.Add("gitdir:../own", " ")
	root := newFixture(fuzz)
	root.init("main")
	root.write("main/file", "")
	root.write("own/HEAD", "ref: refs/heads/main\n")
	root.must(os.Symlink("main/.git", root.path("link")))
	fuzz.Fuzz(func(t *testing.T, dotGit, commonDir string) {
		f := fixture{t, root.root}
		f.write("w/.git", dotGit)
		f.write("own/commondir", commonDir)
		r, err := Open(f.path("w"))
		if writable := r.Writable(); writable != nil {
			t.Errorf("%q and %q open %q", dotGit, commonDir, writable)
		}
		out, gitErr := f.command("w", "rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir").Output()
		if err == nil && gitErr == nil && (r == nil || resolve(r.GitDir)+"\n"+resolve(r.CommonDir)+"\n" != string(out)) {
			t.Errorf("%q and %q lead to %+v, but git to %q", dotGit, commonDir, r, out)
		}
	})
}
