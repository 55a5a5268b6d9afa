package gitrepo

import (
	"strings"
	"testing"
)

func TestIsControlFile(t *testing.T) {
	// A | ends the control path. A case without one is a miss.
	for c := range strings.FieldsSeq(`
		.git| /w/a/.git| /w/.GIT/Config| /w/.git/hooks|/pre-commit /w/.git/commondir| /w/.git/x/.git/config|
		/w/.git/worktrees/config/gitdir| /w/.git/worktrees/refs/config.worktree|
		/w/.git/modules/a/b/hooks|/x /w/.git/modules/refs/config| /w/.git/modules/a/refs/config|
		/w/.git/modules/a/logs/config| /w/.git/modules/a/modules/refs/b/config| /w/.git/modules/a/modules/config|
		/w/.git/modules/a/worktrees/b/commondir|
		/w/config /w/.github/hooks /w/x.git/config /w/.git/index /w/.git/config.lock /w/.git/refs/heads/config
		/w/.git/logs/refs/heads/hooks/x /w/.git/worktrees/config /w/.git/worktrees/hooks/index
		/w/.git/modules/hooks/index /w/.git/modules/a/config/index /w/.git/modules/x/refs/heads/hooks/y
		/w/.git/modules/x/logs/refs/heads/config`) {
		want, tail, hit := strings.Cut(c, "|")
		path := want + tail
		if got, ok := IsControlFile(path); ok != hit || hit && got != want {
			t.Errorf("%s: got %q, %v", c, got, ok)
		}
		if n := testing.AllocsPerRun(10, func() { IsControlFile(path) }); n != 0 {
			t.Errorf("%s: %v allocations", c, n)
		}
	}
}
