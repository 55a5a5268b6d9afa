//go:build linux

package git

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/remit/remit/test/e2e"
)

// everyday holds one script a line. Some are meant to fail.
const everyday = `git status --short
echo more >>a; git diff --stat
git commit -qam three
git commit -q --amend -m 'three, again'
git push -q -u origin main
git checkout -qb topic
echo d >d; git add d; git commit -qm d
git push -q -u origin topic
git branch -m topic feature
git checkout -q -b tracked --track origin/topic
git branch --unset-upstream; git branch -u origin/main
git switch -q main; git branch -qD tracked
git remote add mirror https://listed.example.test/r.git
git remote set-url --push mirror ssh://git@listed.example.test/r.git
git remote rename mirror backup
git remote remove backup
git config user.name Other; git config pull.rebase true; git config --unset user.name
git fetch -q --prune; git pull -q
echo e >>b; git stash -q; git stash pop -q; git checkout -q b
echo u >u; git stash -qu; git stash drop -q
git tag -a v1 -m v1; git push -q origin v1
git mv c renamed; git rm -q b; git commit -qm moved
git merge -q --no-edit feature
git revert --no-edit HEAD~1
git reset -q --hard HEAD~1
git checkout -qb side HEAD~2; sed -i s/5/side/ a; git commit -qam side; git checkout -q main; sed -i s/5/main/ a; git commit -qam main
git merge -q side
git merge --abort
git checkout -q side; git rebase -q main
git checkout -q --theirs a; git add a; git rebase --continue
git rebase -q --exec 'test -e a' -f HEAD~1
GIT_SEQUENCE_EDITOR='sed -i 1s/pick/edit/' git rebase -q -i HEAD~1
git rebase --abort
git checkout -q main; git cherry-pick feature side
git cherry-pick --abort
git format-patch -q -1 side; git am -q --whitespace=fix 0001*; rm 0001*
git bisect start HEAD HEAD~3 >/dev/null; git bisect run true >/dev/null; git bisect reset
git notes add -m note; git log --oneline -3 --no-notes
git worktree add -q inside -b inside; echo w >inside/w; git -C inside add w; git -C inside commit -qm w
git commit -q --allow-empty -m beside; git checkout -qb beside; git checkout -q main; git reset -q HEAD~
git worktree add -q .claude/worktrees/a; echo w >.claude/worktrees/a/w; git -C .claude/worktrees/a add w
git worktree remove -f .claude/worktrees/a; rmdir .claude/worktrees .claude
git worktree move inside moved
git worktree remove moved
git worktree add -q --detach $TMPDIR/w; rm -rf $TMPDIR/w; git worktree prune
git submodule -q add ../lib deps/lib; git commit -qm lib
git submodule -q deinit -f deps/lib
git submodule -q update --init
git mv deps/lib lib; git commit -qm 'lib, moved'
git clone -q --recurse-submodules . copy; git -C copy commit -q --allow-empty -m copy
mv copy other; git -C other submodule -q status
rm -rf other
git clone -q --shared . borrower; git -C borrower log --oneline -1; rm -rf borrower
git init -q --shared new; cd new; git config commit.gpgsign false; touch n; git add n; git commit -qm n
git init -q --bare bare.git; git push -q bare.git main; git clone -q --mirror . mirror.git
mkdir marker; touch marker/.git
git clean -qffd
git sparse-checkout set lib; git sparse-checkout disable
git gc -q; git pack-refs --all; git fsck --no-dangling
git init -q`

// state prints what git and the files say, less the fixture's own path.
const state = `{ git status --short --branch; git for-each-ref; git stash list; git worktree list
	find . ../outside -name config -o -name config.worktree -o -name .git -type f -o -name commondir -o -name git-rebase-todo | sort | xargs tail -n +1
	find . -name .git -prune -o -name objects -prune -o -printf '%p %M %l\n' | sort; cat a
} 2>&1 | sed "s#${PWD%/*}##g"`

func TestEverydayCommands(t *testing.T) {
	t.Parallel()
	for _, machine := range []string{"nothing", "namespaces"} {
		t.Run("lacking "+machine, func(t *testing.T) {
			f := newFixture(t)
			twin := &fixture{&e2e.Fixture{T: t, Root: e2e.ScratchDir(t)}}
			twin.Home, twin.Workspace, twin.Outside = twin.Root+"/home", twin.Root+"/ws", twin.Root+"/outside"
			twin.Env = append(e2e.Must(e2e.MakeFolders(twin.Root))(t), "TMPDIR="+twin.Root)
			twin.start()
			for script := range strings.Lines(everyday) {
				bare := exec.CommandContext(t.Context(), "bash", "-c", script)
				bare.Dir, bare.Env = twin.Workspace, twin.Env
				want, got := twin.OutputOf(bare), f.OutputOf(f.Lacking(machine, "remit", "run", "-c", script))
				if rec := f.Last(); got.Status != want.Status || got.Stdout != want.Stdout || len(rec.Blocked)+len(rec.Held) > 0 || strings.Contains(got.Stderr, "remit:") {
					t.Fatalf("%soutside it gives %+v\nand inside %+v", script, want, got)
				}
				if want, got := twin.Unconfined(state), f.Unconfined(state); got != want {
					t.Fatalf("%soutside it leaves\n%s\nand inside\n%s", script, want, got)
				}
			}
			f.want("git log --format=%s -3", "lib, moved\nlib\nside")
		})
	}
}

func TestALinkedWorktreeLeavesTheMainCheckoutAlone(t *testing.T) {
	f := newFixture(t)
	f.Unconfined("git worktree add -q ../home/w")
	main := f.Workspace
	f.Workspace = f.Home + "/w"
	f.hold("git --git-dir "+main+"/.git symbolic-ref HEAD refs/heads/w", ".git/HEAD")
	f.want("git -C "+main+" branch --show-current", "main")
}

func TestEveryLayout(t *testing.T) {
	t.Parallel()
	for name, make := range map[string]string{
		"linked worktree":  "git worktree add -q ../home/w",
		"borrowed objects": "git clone -q --bare . ../home/store.git; git clone -q --shared ../home/store.git ../home/w",
		"separate folder":  "git clone -q --separate-git-dir ../home/apart . ../home/w",
		"linked .git":      "git clone -q . ../home/w; mv ../home/w/.git ../home/apart; ln -s ../apart ../home/w/.git",
		"submodule":        "git clone -q . ../home/top; git -C ../home/top submodule -q add ${PWD%/*}/outside/lib w; ln -s top/w ../home/w",
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.Unconfined(make)
			f.Workspace = f.Home + "/w"
			f.JustWorks("git log --oneline && git checkout -qb new && echo n >n && git add -A && git commit -qm n && git branch -u main && git stash list")
			f.want("git status --short; git log --format=%s -1; git config branch.new.merge", "n\nrefs/heads/main")
			f.hold("git config core.fsmonitor evil", "+    fsmonitor = evil")
		})
	}
}

func TestAWorktreeThatIsNotShownIsNotPruned(t *testing.T) {
	f := newFixture(t)
	f.Unconfined(`git worktree add -q ~/mine; echo staged >~/mine/s; git -C ~/mine add s; git worktree add -q ~/gone; rm -r ~/gone`)
	f.JustWorks("git gc -q && git worktree lock ~/mine && git worktree unlock ~/mine")
	f.WantSaid(f.Remit("run", "-c", "git worktree prune"), 0, "may not prune", "remit allow --write")
	f.want("git -C ~/mine status --short; ls .git/worktrees", "A  s\nmine")
}

func TestWhatTheRepositoryNamesInTheHomeIsNoted(t *testing.T) {
	f := newFixture(t)
	f.Unconfined(`git init -q --bare ~/far.git; git remote add far ~/far.git`)
	f.JustWorks("git status")
	f.WantSaid(f.Remit("run", "-c", "git fetch far"), 128, "far.git exists, but not in the sandbox", "remit allow --read")
	f.Unconfined(`echo '*.key' >~/ignored; git config core.excludesfile '~/ignored'; touch ~/work; git config include.path ~/work`)
	f.WantSaid(f.Remit("run", "-c", "git add -A"), 0, "ignored exists, but not", "work exists, but not", "remit allow --read")
}

func TestACloneIntoTheHomeIsOfferedItsFolder(t *testing.T) {
	f := newFixture(t)
	f.WantSaid(f.Remit("run", "-c", "git clone -q . ~/copy"), 0, "/copy && remit allow --write", "/copy && remit run")
}

func TestANewRepositoryIgnoresHiddenFiles(t *testing.T) {
	f := newFixture(t)
	f.Unconfined("rm -rf .git; echo KEY=1 >.env")
	f.JustWorks("git init -q && git add -A")
	f.want("git ls-files | xargs", "a b c")
}

func TestACommandInAHookSeesTheIndexOfTheCommit(t *testing.T) {
	f := newFixture(t)
	f.Unconfined("cp .git/index .git/next; echo 2 >b; GIT_INDEX_FILE=.git/next git add b")
	f.Env = append(f.Env, "GIT_INDEX_FILE=.git/next")
	f.WantPrinted("git diff --cached --name-only", "b\n")
}
