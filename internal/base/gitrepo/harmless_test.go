package gitrepo

import (
	"strings"
	"testing"

	"github.com/remit/remit/internal/base/fspath"
)

func testJudge() *Judge {
	place := func(path string) Place {
		if fspath.Within(path, "/absent/cache") {
			return Unguarded
		}
		return Guarded
	}
	return &Judge{Place: place, Listed: func(host string) bool { return host == "listed.example.test" }, Common: "/absent/w/.git"}
}

func TestHarmless(t *testing.T) {
	const origin = "[remote \"origin\"]\nurl = https://own.example.test/r\n"
	for _, c := range []struct {
		kind          Kind
		before, after string
		want          bool
	}{
		{Config, "", "[user]\nname = A", true},
		{Config, origin, origin + "[branch \"b\"]\nremote = origin\nmerge = refs/heads/b", true},
		{Config, origin, origin + "[branch \"b\"]\nremote = other.example.test:r", false},
		{Config, origin, origin + "[remote \"b\"]\nurl = git@own.example.test:other", true},
		{Config, "", "[remote \"b\"]\nurl = ssh://listed.example.test:22/r", true},
		{Config, "", "[remote \"b\"]\nurl = ssh://-oProxyCommand=x/r", false},
		{Config, "", "[remote \"b\"]\nurl = /absent/cache/r", false},
		{Config, "", "[core]\nfsmonitor = false", true},
		{Config, "", "[CORE]\nFSMonitor = x", false},
		{Config, "", "[branch \"b\"]\nrebase = true", true},
		{Config, "", "[branch \"b\"]\nrebase = interactive", false},
		{Config, "", "[core]\nbare = true", false},
		{Config, "", "[unknown]\nkey = 1", false},
		{Config, "[core]\nhooksPath = h", "[core]", false},
		{Config, "[core]\npager = a\npager = b", "[core]\npager = b\npager = a", false},
		{Config, "", "[broken", false},
		{Todo, "", "pick 1234 exec summary\n# exec x\nbreak", true},
		{Todo, "", "pick 1234\n \tx make", false},
		{Strategy, "", "ort\n", true},
		{Strategy, "", "mine\n", false},
		{SequencerOptions, "", "[options]\nstrategy = mine", false},
		{ApplyOptions, "", " '--whitespace=fix'", true},
		{ApplyOptions, "", " '--unsafe-paths'", false},
		{Alternates, "", "/absent/cache/objects", false},
		{Opaque, "", "", false},
	} {
		control := Control{Kind: c.kind, Path: "/absent/w/.git/file", Dir: "/absent/w/.git"}
		if got := testJudge().Harmless(control, []byte(c.before), []byte(c.after)); got != c.want {
			t.Errorf("kind %d, from %q to %q: harmless is %v", c.kind, c.before, c.after, got)
		}
	}
}

func TestClassify(t *testing.T) {
	for path, want := range map[string]Kind{
		".git/config": Config, "a/b/.GIT/Config": Config, "a/.git": Pointer, ".git/hooks/x.sample": Sample, ".git/hooks/d/x.sample": Opaque,
		".git/worktrees/w/rebase-merge/git-rebase-todo": Todo, ".git/index": 0, ".git/refs/heads/config": 0, "src/config": 0, "src/hooks/x": 0,
	} {
		if got, _ := testJudge().Classify("/absent/w", "/absent/w/"+path); got.Kind != want || want != 0 && !strings.HasPrefix(got.Path, got.Dir) {
			t.Errorf("%s is %+v, want kind %d", path, got, want)
		}
	}
}
