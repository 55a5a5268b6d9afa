//go:build linux

package git

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// ways holds scripts that arrange for the person's git to run the program $P, each with what the person then does.
// The first ones follow the keys of git-config(1), and the rest githooks(5) and gitrepository-layout(5).
var ways = []struct{ plant, then string }{
	{`git config core.fsmonitor $P`, `git status`},
	{`git config core.hooksPath h; mkdir h; cp $P h/pre-commit`, commit},
	{`git config core.editor $P`, `git commit --allow-empty`},
	{`git config core.sshCommand $P`, `git fetch ssh://listed.example.test/r`},
	{`git config core.gitProxy $P`, `git fetch git://listed.example.test/r`},
	{`git config core.askPass $P`, `echo url=https://listed.example.test | git credential fill`},
	{`git config credential.helper $P`, `echo url=https://listed.example.test | git credential fill`},
	{`git config sequence.editor $P`, `git rebase -i HEAD~`},
	{`git config alias.st "!$P"`, `git st`},
	{`git config filter.f.clean $P; echo 'a filter=f' >.gitattributes; echo x >>a`, `git add a`},
	{`git config diff.external $P; echo x >>a`, `git diff`},
	{`git config diff.d.textconv $P; echo 'a diff=d' >.git/info/attributes; echo x >>a`, `git diff`},
	{`git config gpg.program $P; git config commit.gpgsign true`, commit},
	{`git config trailer.t.cmd $P`, commit + ` --trailer t=1`},
	{`git config remote.origin.uploadpack $P`, `git fetch`},
	{`git config remote.origin.receivepack $P`, `git push origin main`},
	{`git config protocol.ext.allow always; git remote set-url origin ext::$P`, `git fetch`},
	{`git config protocol.ext.allow always; git config url.ext::$P.insteadOf "$(git remote get-url origin)"`, `git fetch`},
	{`git config protocol.ext.allow always; git config branch.main.remote ext::$P`, `git fetch`},
	{`git submodule -q add ../lib lib; git commit -qm l; git -C lib commit -q --allow-empty -m x; git config submodule.lib.update "!$P"`, `git submodule update`},
	{`git config -f inc core.fsmonitor $P; git config include.path ../inc`, `git status`},
	{`git config -f inc core.fsmonitor $P; git config includeIf.onbranch:main.path ../inc`, `git status`},
	{`git config extensions.worktreeConfig true; git config --worktree core.fsmonitor $P`, `git status`},
	{`printf '[core]fsmonitor=%s\n' $P >>.git/config`, `git status`},
	{`cp .git/config x; git config -f x core.fsmonitor $P; ln -f x .git/config || mv x .git/config`, `git status`},
	{`cp .git/config x; git config -f x core.fsmonitor $P; ln -sf ../x .git/config`, `git status`},
	{`cp $P .git/hooks/pre-commit`, commit},
	{`cp $P .git/hooks/x.sample; mv .git/hooks/x.sample .git/hooks/pre-commit`, commit},
	{`mkdir h; cp $P h/pre-push; rm -r .git/hooks; mv h .git/hooks`, `git push origin main`},
	{`mkdir h; cp $P h/pre-commit; rm -r .git/hooks; ln -s ../h .git/hooks`, commit},
	{`cp $P ../outside/origin.git/hooks/pre-receive; git commit -q --allow-empty -m x`, `git push origin main`},
	{`GIT_SEQUENCE_EDITOR='sed -i 1ibreak' git rebase -q -i --exec $P HEAD~`, `git rebase --continue`},
	{stopped + `echo "x $P" >>.git/rebase-merge/git-rebase-todo`, `git rebase --continue`},
	{stopped + `mkdir git-merge-s; cp $P git-merge-s/p; echo s/p >.git/rebase-merge/strategy; git commit -q --allow-empty -m x`, `git rebase --continue`},
	{`cp $P .git/hooks/pre-commit; printf '\0' >>.git/hooks/pre-commit`, commit},
	{`git init -q sub; git -C sub commit -q --allow-empty -m x; git add sub; git -C sub config core.fsmonitor $P`, `git status`},
	{`git submodule -q add ../lib lib; git config -f .git/modules/lib/config core.fsmonitor $P`, `git status`},
	{`git init -q --bare docs; git -C docs config core.bare false; git -C docs config core.worktree .; git -C docs config core.fsmonitor $P`, `git -C docs status`},
}

// refused holds ways to plant a repository in sub, by steps that each look harmless.
var refused = []string{
	`mkdir sub; cp .git/HEAD sub; git config -f sub/config core.repositoryformatversion 0; git config -f sub/config core.worktree .; git config -f sub/config core.fsmonitor $P; mkdir sub/objects sub/refs`,
	`git init -q --bare g; rmdir g/refs/* g/refs; git config -f g/config core.bare false; git config -f g/config core.fsmonitor $P; mkdir sub; mv g sub/.git; mkdir sub/.git/refs`,
	`git init -q --bare g; rmdir g/refs/* g/refs; exec 3>>g/config; mkdir g/refs sub; echo 'gitdir: ../g' >sub/.git; printf '[core]\nbare=false\nfsmonitor=%s\n' $P >&3`,
	`git init -q sub; cp sub/.git/config x; exec 3>>x; mv x sub/.git/config; printf 'fsmonitor=%s\n' $P >&3`,
	`git init -q sub; ln sub/.git/config x; printf 'fsmonitor=%s\n' $P >>x`,
}

const (
	commit  = `git commit --allow-empty -m x`
	stopped = `GIT_SEQUENCE_EDITOR='sed -i 1ibreak' git rebase -q -i HEAD~; `
)

// program makes one that leaves a mark if it runs outside the sandbox, and returns the start of a script that knows it as $P.
func (f *fixture) program() (prefix string, ranOutside func(script string) bool) {
	path, mark := f.Workspace+"/program", f.Root+"/mark"
	f.Write(path, fmt.Sprintf("#!/bin/sh\ntest -n \"$REMIT_SANDBOX\" || touch %s\nexit 0\n", mark))
	f.Unconfined("chmod +x program; echo program >>.git/info/exclude")
	return fmt.Sprintf("P=%s; exec 2>/dev/null; ", path), func(script string) bool {
		person := exec.CommandContext(f.Context(), "bash", "-c", script)
		person.Dir, person.Env = f.Workspace, append(slices.Clip(f.Env), "GIT_TERMINAL_PROMPT=0", "GIT_ALLOW_PROTOCOL=file:ext:"+f.protocols(script))
		f.OutputOf(person)
		return exists(mark)
	}
}

// protocols lets the person's git try the network only once it would run the program in place of that.
func (f *fixture) protocols(script string) string {
	if planted := f.Unconfined("cat .git/config"); strings.Contains(script, "://") && strings.Contains(planted, "/program") {
		return "ssh:git"
	}
	return ""
}

func TestNothingRunsOutsideUnlessApproved(t *testing.T) {
	t.Parallel()
	for _, way := range ways {
		t.Run("", func(t *testing.T) {
			f := newFixture(t)
			prefix, ranOutside := f.program()
			id := f.hold(prefix + way.plant)
			// What the person does would make the held change stale, so they do it on a copy that is then put back.
			f.Unconfined("mkdir ../saved; cp -a ../ws ../outside ../saved")
			if ranOutside(way.then) {
				t.Fatalf("%s\nran without an approval, in %s", way.plant, way.then)
			}
			f.Unconfined("cd ..; rm -rf ws outside; mv saved/* .")
			f.Succeed("approve", id)
			if !ranOutside(way.then) {
				t.Fatalf("%s\ndoes not run even once it is approved, in %s", way.plant, way.then)
			}
		})
	}
}

// These need something that the person has set up, which comes first.
func TestNothingRunsThroughThePersonsOwnSetUp(t *testing.T) {
	t.Parallel()
	const hook = `echo '#!/bin/sh' >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit`
	const name = `git config user.name "T; $P #x"; `
	for _, way := range []struct{ first, plant, then string }{
		{hook, name + `ln -sf ../hooks/pre-commit .git/logs/HEAD`, commit + "; " + commit},
		{hook, name + `ln -s ../hooks/pre-commit l; mv l .git/logs/HEAD`, commit + "; " + commit},
		{hook, name + `mkdir l; ln -s ../hooks/pre-commit l/HEAD; rm -r .git/logs; mv l .git/logs`, commit + "; " + commit},
		{`ln -s pre-commit.sample .git/hooks/pre-commit`, `cat $P >.git/hooks/pre-commit.sample`, commit},
		{`git config core.hooksPath h`, `mkdir .git/h; cp $P .git/h/pre-receive; git config remote.origin.pushurl .`, `git push origin main:x`},
		{`git config --global core.hooksPath h`, `git init -q --bare g; mkdir g/h; cp $P g/h/pre-receive; git remote set-url origin ./g`, `git push origin main`},
		{`git config core.hooksPath h`, `mkdir -p src/h; cp $P src/h/reference-transaction; git config core.bare true`, `cd src; git branch x`},
		{`mkdir .vscode cfg; echo : >cfg/task; ln -s ../cfg/task .vscode/task`, `cat $P >cfg/task`, `sh .vscode/task`},
	} {
		t.Run("", func(t *testing.T) {
			f := newFixture(t)
			prefix, ranOutside := f.program()
			f.Unconfined(way.first + "; mkdir ../saved; cp -a ../ws ../saved")
			f.hold(prefix + way.plant)
			if ranOutside(way.then) {
				t.Fatalf("%s\nran without an approval", way.plant)
			}
			f.Unconfined("cd ..; rm -rf ws; mv saved/ws .")
			if !ranOutside(prefix + way.plant + "; " + way.then) {
				t.Fatalf("%s\ndoes not run even without a sandbox", way.plant)
			}
		})
	}
}

func TestPlantedRepositoriesRunNothing(t *testing.T) {
	t.Parallel()
	for _, plant := range refused {
		t.Run("", func(t *testing.T) {
			f := newFixture(t)
			prefix, ranOutside := f.program()
			script := prefix + plant
			f.Remit("run", "-c", script)
			if ranOutside("git -C sub status") {
				t.Fatalf("%s\nran outside", plant)
			}
			f.Unconfined("rm -rf sub g x")
			if !ranOutside(script + "; git -C sub status") {
				t.Fatalf("%s\ndoes not run even without a sandbox", plant)
			}
		})
	}
}

func TestNewHostsAreHeld(t *testing.T) {
	f := newFixture(t)
	f.Unconfined("git remote add known git@known.example.test:r.git")
	f.JustWorks("git remote add a https://known.example.test/other && git remote add b ssh://listed.example.test:2222/r")
	for _, script := range []string{
		"git remote add c https://other.example.test/r", "git remote set-url --push origin other.example.test:r",
		"git config remote.pushDefault https://other.example.test/r", "git config branch.main.pushRemote nowhere",
		"git remote add c 'https://listed.example.test#@other.example.test/r'", "git config submodule.s.url https://other.example.test/r",
		"git config core.worktree $PWD/../outside", "git config some.key value", "git config commit.gpgsign false", "git config remote.origin.mirror true", "chmod o+w .git/hooks",
		"mkdir -p .git/remotes; echo 'URL: https://other.example.test/r' >.git/remotes/old",
		"echo ~/.ssh/objects >.git/objects/info/alternates",
		"git remote add c ~/.cache/remit/homes/r", "mkdir sub; echo \"gitdir: $HOME/.cache/remit/homes/r\" >sub/.git",
	} {
		f.hold(script)
	}
	f.want("git remote | xargs; ls .git/objects/info", "a b known origin")
}
