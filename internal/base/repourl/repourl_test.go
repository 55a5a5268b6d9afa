package repourl

import (
	"os/exec"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestClean(t *testing.T) {
	for repo, want := range map[string]string{
		"/srv/a/../my app/":                  "/srv/my app",
		"file:///srv/my%20app/":              "/srv/my app",
		"HTTPS://Example.TEST:443/A/b.git/":  "https://example.test/A/b.git",
		"http://example.test:8080/b":         "http://example.test:8080/b",
		"https://hunter2@example.test/b":     "",
		"ssh://git@[2001:db8::1]:22/~me/b":   "ssh://git@[2001:db8::1]:22/~me/b",
		"git://example.test:9418/b":          "git://example.test/b",
		"Git@Example.test:team/b.git/":       "Git@example.test:team/b.git",
		"example.test:/srv/@scope/b":         "example.test:/srv/@scope/b",
		"":                                   "",
		"relative/path":                      "",
		"./a:b":                              "",
		"--upload-pack=x:y":                  "",
		"ext::true":                          "",
		"ext::https://example.test/b":        "",
		"ftp://example.test/b":               "",
		"file://example.test/b":              "",
		"https:///b":                         "",
		"https://me:hunter2@example.test/b":  "",
		"https://me:hunter2%zz@example.test": "",
		"me:hunter2@example.test:b":          "",
		"https://example.test/b?key=hunter2": "",
		"https://example.test/b%0a":          "",
		"ssh://-oOption/b":                   "",
		"ssh://-oOption@example.test/b":      "",
		"git@-oOption:b":                     "",
		"example.test:-b":                    "",
		"/srv/a\nb":                          "",
		"/" + strings.Repeat("a", maxRepo):   "",
	} {
		got, err := Clean(repo)
		if got != want || (err != nil) != (want == "") || err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("Clean(%.80q) = %q, %v; want %q", repo, got, err, want)
		}
		if again, _ := Clean(got); again != got {
			t.Errorf("Clean(%q) = %q", got, again)
		}
	}
}

func TestCheckBranchAgreesWithGit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "é", "/", ".", ".lock", "@", "{", "-", "~", " ", ":", "\t"}), 0, 4).Draw(t, "parts")
		name := strings.Join(parts, "")
		want := exec.Command("git", "check-ref-format", "refs/heads/"+name).Run() == nil && name != "@" && name[0] != '-'
		if err := CheckBranch(name); (err == nil) != want {
			t.Fatalf("CheckBranch(%q) = %v", name, err)
		}
	})
}

// FuzzClean wants one spelling, which git takes for neither an option nor a helper program.
func FuzzClean(f *testing.F) {
	for _, repo := range []string{"/srv/a/../b/", "file:///srv/a%20b", "HTTPS://Example.TEST:443/b.git/", "ssh://git@[2001:db8::1]:22/~me/b", "Git@Example.test:team/b/", "ext::true", "git://example.test:9418:9418/b", "https://example.test:443:443/b"} {
		f.Add(repo)
	}
	f.Fuzz(func(t *testing.T, repo string) {
		clean, err := Clean(repo)
		if err != nil {
			return
		}
		if again, err := Clean(clean); again != clean {
			t.Fatalf("%q gives %q, and that %q (%v)", repo, clean, again, err)
		}
		_, rest, _ := strings.Cut(clean, ":")
		if clean[0] == '-' || !printable(clean) || !IsLocal(clean) && strings.HasPrefix(rest, ":") {
			t.Fatalf("%q gives %q", repo, clean)
		}
	})
}
