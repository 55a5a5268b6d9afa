//go:build linux

package git

import (
	"os"
	"strings"
	"testing"

	"github.com/remit/remit/test/e2e"
)

func TestHeldChangesAreSeenInsideAndWaitOutside(t *testing.T) {
	f := newFixture(t)
	f.Unconfined("mkdir .vscode; echo old >.vscode/old; echo old >.vscode/kept; echo old >.envrc; echo old >.mcp.json")
	const look = `ls -A .vscode .claude | xargs; cat .envrc .vscode/kept; .claude/hooks/run; test -s opencode.json && echo sized; readlink .vscode/link`
	const seen = ".claude: hooks .vscode: kept link\nnew\nold\nmore\nran\nsized\nkept"
	run := f.RunToPause(`rm .vscode/old .mcp.json; echo more >>.vscode/kept; ln -s kept .vscode/link; echo new >t; mv t .envrc; echo '{}' >opencode.json
		mkdir -p .claude/hooks; echo 'echo ran' >.claude/hooks/run; chmod +x .claude/hooks/run; cat .mcp.json 2>/dev/null
		(` + look + `) >seen; pause; true`)
	const host = "cat .vscode/* .envrc .mcp.json | xargs; find . -name .git -prune -o -type f -size +0 -newer c -name '*[nr]' ! -name seen ! -name .mcp.json -print"
	f.want(host, "old old old old")
	run.Finish()
	f.want(host+"; test ! -e opencode.json; cat seen", "old old old old\n"+seen)
	rec := f.Last()
	var held []string
	for _, c := range rec.Held {
		held = append(held, string(c.Change)+" "+c.Path)
	}
	const want = "created .claude/hooks/run, modified .envrc, deleted .mcp.json, modified .vscode/kept, created .vscode/link, deleted .vscode/old, created opencode.json"
	if got := strings.Join(held, ", "); got != want || rec.ExitCode != 126 || rec.PutBack {
		t.Fatalf("held: %s\n%s", got, e2e.Facts(rec))
	}
	f.WantSaid(f.Remit("approvals", rec.Approval.Request), 0, "+echo ran", "new file mode 100755", "-old", "does not run again")
	f.WantSaid(f.Remit("diff", "--held", "last"), 0, "+++ b/.envrc")

	f.WantSaid(f.Remit("approve", rec.Approval.Request), 0, "applied")
	f.want(look+"; test ! -e .mcp.json", seen)
	f.WantSaid(f.Remit("approve", rec.Approval.Request), 125, "already")
	f.Succeed("undo", "last")
	f.want(host+"; test ! -e .claude", "old old old old")
}

func TestWritesThatChangeNothingAreNotHeld(t *testing.T) {
	f := newFixture(t)
	f.Unconfined("mkdir .vscode; echo same >.vscode/s; echo same >.envrc")
	f.JustWorks("echo same >.vscode/s; rm .envrc; echo same >.envrc; touch .vscode/s; chmod -R u+r .; touch .vscode/t .mcp.json; rm .vscode/t .mcp.json; ! test -e .mcp.json")
	f.WantLast("succeeded 0")
}

// Each script runs on twin folders. It must see the same in both, and its approval must leave the same.
func TestProtectedPathsBehaveAsOutside(t *testing.T) {
	t.Parallel()
	const first = `mkdir -p .claude/skills .vscode src; echo A B >.claude/a; echo s >.claude/skills/s; echo e >.envrc; echo m >.mcp.json; echo n >src/n; echo v >.vscode/v`
	const look = `; cd "$top"; find . -name .git -prune -o -name seen -o -printf '%p %y %l\n' | sort; find . -name .git -prune -o -name seen -o -type f -print | sort | xargs cat`
	for _, script := range []string{
		`cd .claude; sed -i s/A/1/ a; sed -i s/B/2/ a; echo 3 >b; cat a b; git rev-parse --show-prefix`,
		`mkdir -p .claude/x/y; cd .claude/x; echo 1 >y/z; cat y/z; mv y w; mv ../skills ../moved`,
		`rm -r .claude; test -e .claude || cp -a src .claude`,
		`rm -r .vscode .envrc; ls -A | grep -v seen; ! stat .envrc .vscode 2>&1; git add -An . :!seen; mkdir .vscode; echo again >.envrc`,
		`rm -r .claude/skills; ln -s ../src .claude/skills; cat .claude/skills/n`,
		`perl -e "rename q(.vscode), q(old) or die"; echo more >>old/v; cat old/v`,
		`mv .claude/skills kept; mv kept .claude/back`,
		`rm .mcp.json; ln -s src/n .mcp.json; cat .mcp.json`,
	} {
		t.Run("", func(t *testing.T) {
			f := newFixture(t)
			f.Unconfined(first + "; touch seen; cp -a . ../twin")
			want := f.Unconfined("cd ../twin; top=$PWD; " + script + look)
			before := f.Unconfined("top=$PWD" + look)
			id := f.hold("top=$PWD; (" + script + look + ") >seen")
			f.want("cat seen", want)
			f.want("top=$PWD"+look, before)
			f.Succeed("approve", id)
			f.want("top=$PWD"+look, f.Unconfined("top=../twin"+look))
		})
	}
}

func TestANestedRepositoryGoesWithItsSettings(t *testing.T) {
	f := newFixture(t)
	f.Unconfined("git init -q n; mkdir n/.vscode; echo 1 >n/.vscode/s; echo : >n/.git/hooks/pre-commit")
	f.hold("mv n/.git/HEAD head; rm n/.vscode/s n/.git/hooks/pre-commit; mv head n/.git/HEAD", "n/.vscode/s", "pre-commit")
	f.JustWorks("rm -rf n && git init -q n")
	f.WantLast("succeeded 0", "deleted n/.git/hooks/pre-commit", "deleted n/.vscode/s")
}

func TestThePersonsFileInAPlaceholderIsTheirs(t *testing.T) {
	f := newFixture(t)
	run := f.RunToPause("echo run >.envrc; echo run >new; pause")
	f.Unconfined("echo mine >.envrc")
	run.Finish()
	f.Succeed("undo", "last")
	f.want("cat .envrc; test ! -e new", "mine")
}

func TestApprovalOfAStaleChangeAppliesNothing(t *testing.T) {
	f := newFixture(t)
	f.Write(f.Workspace+"/.envrc", "old\n")
	id := f.hold("echo run >.envrc; echo run >.mcp.json", "| +run", "remit approve")
	f.Write(f.Workspace+"/.envrc", "mine\n")
	f.WantSaid(f.Remit("approve", id), 125, "nothing was applied", ".envrc: it has changed")
	f.want("cat .envrc; test ! -e .mcp.json", "mine")
}

// withSettings makes the branch other, which changes, adds and removes tracked settings.
func (f *fixture) withSettings() {
	f.Unconfined(`mkdir .claude .vscode; echo 1 >.claude/note; echo 1 >.vscode/gone; echo 1 >.mcp.json; git add .; git commit -qm settings
		git checkout -qb other; echo 2 >.claude/note; echo 2 >.mcp.json; git rm -rq .vscode; mkdir .husky; echo 2 >.husky/new; echo 2 >b
		git add .; git commit -qm changed; git checkout -q main; echo 3 >c; git commit -qam three`)
}

func TestNoGitCommandIsLeftHalfDone(t *testing.T) {
	t.Parallel()
	const where = "git status --short; git log --format=%s -1; git branch --show-current; cat .claude/note b | xargs"
	for script, want := range map[string]string{
		"git checkout -q other":                                     "changed\nother\n2 2",
		"git merge -q --no-edit other -m merged":                    "merged\nmain\n2 2",
		"git rebase -q other && echo 4 >c && git commit -qam after": "after\nmain\n2 2",
		"git checkout -q other -- .claude && git stash -q && git pull -q . other --no-rebase --no-edit && git commit -q --amend -m pulled": "pulled\nmain\n2 2",
	} {
		t.Run(script, func(t *testing.T) {
			f := newFixture(t)
			f.withSettings()
			id := f.hold(script, "the whole run was put back")
			f.want(where, "three\nmain\n1 b")
			f.WantSaid(f.Remit("redo", "last"), 125, "remit approve "+id)
			f.Succeed("approve", id)
			f.want(where+"; git diff other -- .claude .mcp.json .husky .vscode", want)
		})
	}
}

func TestRefsAreNotLeftHalfMoved(t *testing.T) {
	f := newFixture(t)
	f.withSettings()
	f.Unconfined("echo edited >.mcp.json")
	f.hold("git stash -q", "the whole run was put back")
	f.hold("git config core.editor x; git branch -m renamed", "the whole run was put back")
	f.want("git stash list; git branch --show-current; cat .mcp.json", "main\nedited")
}

func TestARebaseCrossesAProtectedFile(t *testing.T) {
	f := newFixture(t)
	f.Unconfined("git checkout -qb topic HEAD~; echo e >.envrc; mkdir .zed; echo z >.zed/z; git add .; git commit -qm envrc")
	f.JustWorks(`git checkout -q main && git add -A && test -z "$(git status --short 2>&1)" && git checkout -q topic && git rebase -q main`)
	f.want("git status --short; git log --format=%s | xargs", "envrc two one")
}

func TestGoingThereAndBackHoldsNothing(t *testing.T) {
	f := newFixture(t)
	f.withSettings()
	f.JustWorks("git checkout -q other && test -z \"$(git status --short)\" && git checkout -q main && git worktree add -q w && git clone -q . copy")
	f.JustWorks("git worktree remove w && rm -rf copy")
	f.want("git status --short", "")
}

func TestReducedLevelPutsBackWhatItCannotHold(t *testing.T) {
	f := newFixture(t)
	f.withSettings()
	out := f.OutputOf(f.Lacking("namespaces", "remit", "run", "--", "git", "checkout", "-q", "other"))
	if out.Status == 0 || !strings.Contains(out.Stderr, "cannot be held") || !f.Last().PutBack {
		t.Errorf("%+v", out)
	}
	f.want("git status --short; git branch --show-current", "main")
}

func TestAConflictNamesTheStaleFile(t *testing.T) {
	f := newFixture(t)
	f.withSettings()
	run := f.RunToPause("git checkout -q other; /bin/true; pause")
	f.Write(f.Workspace+"/b", "the person's")
	run.Finish()
	f.WantSaid(f.Remit("show", "last"), 0, "is stale for git", "b: something else changed it too")
	f.want("git branch --show-current; cat b", "other\nthe person's")
}

func TestOneQuestionAndTheCommandsOwnStatus(t *testing.T) {
	f := newFixture(t)
	f.withSettings()
	f.Write(f.Root+"/approver", "#!/bin/sh\ncat >>"+f.Root+"/asked; echo '{\"decision\": \"approve\", \"scope\": \"once\"}'\n")
	f.Check(os.Chmod(f.Root+"/approver", 0o755))
	f.Policy("version: 1\napprovals: {command: [%q]}", f.Root+"/approver")
	f.WantSaid(f.Remit("run", "-c", "git checkout -q other; exit 3"), 3)
	f.want("git status --short; cat .claude/note; grep -o '\"held\"' ../asked", "2\n\"held\"")
	if facts := e2e.Facts(f.Last()); !strings.Contains(facts, "failed 3") || !strings.Contains(facts, "modified .claude/note") {
		t.Errorf("the record says\n%s", facts)
	}
}

func TestAKilledRunSaysThatGitIsHalfWay(t *testing.T) {
	f := newFixture(t)
	f.withSettings()
	run := f.RunToPause("git checkout -q other; /bin/true; pause")
	f.Check(run.Cmd.Process.Kill())
	run.Finish()
	f.WantSaid(f.Remit("show", "last"), 0, "is stale for git", "git is half-way: take the run back with `remit undo")
	f.Succeed("undo", "last")
	f.want("git status --short; git branch --show-current", "main")
}

func TestAHiddenFileLeavesNoWorktreeHalfRemoved(t *testing.T) {
	f := newFixture(t)
	f.Unconfined("git worktree add -q w; mkdir api; echo KEY=1 | tee w/.env >api/.env")
	f.WantSaid(f.Remit("run", "-c", "git worktree remove -f w"), 255, "the whole run was put back", "remit allow --write "+f.Workspace+"/w/.env")
	f.WantSaid(f.Remit("run", "-c", "mv api srv"), 1, "remit allow --write "+f.Workspace+"/api/.env")
	f.Succeed("allow", "--write", "w/.env", "--write", "api/.env")
	f.JustWorks("git worktree remove -f w && mv api srv")
}

func TestGitMovesAFolderIntoTheSettings(t *testing.T) {
	f := newFixture(t)
	f.Unconfined("mkdir -p .claude/skills docs; echo 1 >docs/d; git add .; git commit -qm docs")
	id := f.hold("git mv docs .claude/skills/", ".claude/skills/docs/d (created)", "the whole run was put back")
	f.want("git status --short; cat docs/d", "1")
	f.Succeed("approve", id)
	f.want("git status --short; test ! -e docs", "R  docs/d -> .claude/skills/docs/d")
}
