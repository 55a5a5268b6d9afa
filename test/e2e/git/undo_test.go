//go:build linux

package git

import "testing"

func TestUndoKnowsAGitFolderByWhatItHolds(t *testing.T) {
	f := newFixture(t)
	f.Unconfined("git init -q --bare store; mkdir -p site.git/src/objects")
	f.JustWorks("echo new >site.git/src/objects/new && git push -q ./store main")
	f.Unconfined("git -C store branch mine main")
	f.Succeed("undo", "last")
	f.want("git -C store fsck --no-dangling 2>/dev/null; git -C store branch --format='%(refname:short)'; ls site.git/src/objects", "mine")
}

func TestUndoRefusesWhatWouldBreakARepository(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ run, since, reason string }{
		{"git branch x", "git pack-refs --all", "git has packed this ref"},
		{"git init -q --bare store", "git push -q ./store main", "a ref that has changed since"},
		{"git fetch -q --depth 1 file://$PWD/../outside/lib HEAD:refs/remotes/lib/main", "git branch mine lib/main", "a ref that has changed since"},
		{"rm g/hooks/pre-receive", "git init -q --bare g", "has become a repository"},
	} {
		t.Run(c.run, func(t *testing.T) {
			f := newFixture(t)
			f.Unconfined("mkdir -p g/hooks; echo : >g/hooks/pre-receive; git -C ../outside/lib commit -q --allow-empty -m second")
			f.JustWorks(c.run)
			f.Unconfined("sleep 0.02; " + c.since) // File times are coarse.
			f.WantSaid(f.Remit("undo", "last"), 125, c.reason, "nothing was put back")
		})
	}
}

func TestUndoNamesTheLastRunThatChangedSomething(t *testing.T) {
	f := newFixture(t)
	f.JustWorks("echo more >>a")
	id := f.Last().ID
	f.JustWorks("cat a")
	f.WantSaid(f.Remit("undo", "last"), 0, "changed nothing", "whose changes stand is "+id)
}
