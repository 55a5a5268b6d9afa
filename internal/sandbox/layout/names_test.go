package layout

import (
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestUnsuspectedNameIsShownInEveryShownFolder(t *testing.T) {
	names := rapid.SampledFrom([]string{"a", "b", "ab", ".env", ".env.local", "key.pem"})
	parts := rapid.OneOf(names, rapid.SampledFrom([]string{"*", "**", "a*", ".env*", "*.pem", "?", "{a,b/ab}", "[ab]", `\a`}))
	path := func(of *rapid.Generator[string]) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(of, 1, 3), func(parts []string) string { return "/w/" + strings.Join(parts, "/") })
	}
	var spared int
	rapid.Check(t, func(t *rapid.T) {
		hidden := path(names).Draw(t, "hidden")
		l := &Layout{
			Zones: map[string]Zone{"/": {Path: "/"}, "/w": {Path: "/w", Access: Writable}, hidden: {Path: hidden, Access: Hidden}},
			Globs: []Glob{{Pattern: path(parts).Draw(t, "pattern"), Access: Hidden, Except: rapid.SliceOfN(path(parts), 0, 1).Draw(t, "except")}},
		}
		suspect := l.SuspectNames()
		for _, file := range rapid.SliceOfN(path(names), 50, 50).Draw(t, "files") {
			if l.At(filepath.Dir(file)).Shown() && !suspect(filepath.Base(file)) {
				if spared++; !l.At(file).Shown() {
					t.Fatalf("%s is hidden, but its name is not suspect", file)
				}
			}
		}
	})
	if spared == 0 {
		t.Error("every name was suspect")
	}
}

func TestFinalStarMatchesNothingToo(t *testing.T) {
	for path, want := range map[string]bool{"/w/.env": true, "/w/.env.local": true, "/w/.env/key": true, "/w/.en": false, "/w": false} {
		for _, pattern := range []string{"/w/.env*", "/w/**/.env*", "/w/.env*/**"} {
			if got := Matches(pattern, path); got != want {
				t.Errorf("%s matches %s: %t", pattern, path, got)
			}
		}
	}
}
