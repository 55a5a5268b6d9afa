//go:build linux

package daemon

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/remit/remit/internal/base/state"
	"github.com/remit/remit/internal/daemon/project"
	"github.com/remit/remit/test/e2e"
)

// A keptClone is a project's clone on one machine, and its stored commits.
type keptClone struct {
	*fixture
	clones project.Manager
	src    project.Source
	seed   []byte
	at     project.Commits
}

// newKeptClone commits what setup makes as the source, and checks it out.
func newKeptClone(f *fixture, setup string) *keptClone {
	c := &keptClone{fixture: f, src: project.Source{Repo: f.Workspace, Branch: "main"}}
	c.onHost(f.Workspace, "git init -q; git commit -qm root --allow-empty; echo one >a; echo two >b; echo '*.log' >.gitignore\n"+setup+"\ngit add -A; git commit -qm base")
	c.moveTo(f.Home)
	var err error
	c.at.Base, c.seed, err = c.clones.Fetch(f.Context(), "p1", c.src)
	f.Check(err)
	c.at.Head = c.at.Base
	c.checkOut(false)
	return c
}

func (c *keptClone) moveTo(home string) {
	c.Env = append(slices.Clip(c.Env), "HOME="+home)
	dirs, err := state.Find(state.Getenv(c.Env))
	c.Check(err)
	c.Check(os.MkdirAll(home, 0o700))
	c.clones = project.Manager{Dirs: dirs, Environ: c.Env}
}

func (c *keptClone) onHost(dir, script string) string {
	c.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, c.Env
	out, err := cmd.CombinedOutput()
	if err != nil {
		c.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// agent runs script in the clone's sandbox, and compares what it prints.
func (c *keptClone) agent(script, want string) {
	c.Helper()
	out := c.Remit("run", "--workspace", c.clones.Dir("p1"), "--", "sh", "-ec", script)
	if got := strings.Join(strings.Fields(out.Stdout), " "); out.Status != 0 || got != want {
		c.Fatalf("%s: status %d, printed %q, want %q\n%s", script, out.Status, got, want, out.Stderr)
	}
}

func (c *keptClone) checkOut(exact bool) {
	c.Helper()
	c.Check(c.clones.Checkout(c.Context(), "p1", c.src, c.at, func() ([]byte, error) { return c.seed, nil }, project.CheckoutOptions{Exact: exact}))
}

// snapshot stores the work, and compares its changes since the base.
func (c *keptClone) snapshot(want string) {
	c.Helper()
	var err error
	c.at, err = c.clones.Snapshot(c.Context(), "p1", c.at, "rest", nil)
	c.Check(err)
	diff, err := c.clones.Diff(c.Context(), "p1", c.at)
	c.Check(err)
	var got []string
	for _, file := range diff.Files {
		got = append(got, string(file.Change)+" "+file.Path)
	}
	if strings.Join(got, ", ") != want {
		c.Fatalf("the changes are %q, want %q", got, want)
	}
}

func TestCloneCarriesWorkToAnotherMachine(t *testing.T) {
	c := newKeptClone(newFixture(t), "mkdir .claude .vscode; touch .claude/settings.json .vscode/tasks.json; echo 'version: 1' >remit.yaml")
	c.agent("git status -s; git remote; git branch --show-current; ls .claude; find . -type f -links +1", "remit/p1 settings.json")
	if c.snapshot(""); c.at.Head != c.at.Base || len(c.at.Bundle) != 0 {
		t.Fatalf("no work gave %v", c.at)
	}
	c.agent("echo 1 >>a; echo kept >forced.log; git add -f forced.log; git commit -qam mine; rm b; echo new >c; touch build.log", "")
	const changes = "modified a, deleted b, created c, created forced.log"
	before := c.at
	c.snapshot(changes)
	first := c.at
	// A daemon that died before it stored the snapshot goes on from the one before.
	c.at = before
	c.checkOut(false)
	if c.snapshot(changes); c.at.Head != first.Head {
		t.Fatalf("unchanged work moved from %s to %s", first.Head, c.at.Head)
	}
	c.agent("git status -s; git log --format=%s; git fsck --no-dangling; ls *.log", "rest mine base root build.log forced.log")
	c.Check(os.WriteFile(c.Outside+"/bundle", c.at.Bundle, 0o600))
	c.onHost(c.Workspace, `git bundle verify -q ../outside/bundle; test "$(git for-each-ref | wc -l)" = 1; mv .git ../gone`)

	// This machine has no git identity.
	c.moveTo(c.Root + "/second")
	c.checkOut(true)
	c.agent("git status -s; cat c; git log --format=%s; echo more >d; git add d; git commit -qm second", "new rest mine base root")
	c.snapshot("modified a, deleted b, created c, created d, created forced.log")

	c.moveTo(c.Home)
	c.checkOut(false)
	c.agent("git log -1 --format=%s; cat d; mkdir -p x/y ~/.cache/z; touch x/y/z; chmod 0 x/y; chmod 500 x", "second more")
	c.Check(c.clones.Remove("p1"))
	if ids, err := c.clones.List(); len(ids) != 0 || err != nil {
		t.Fatal(ids, err)
	}
	c.onHost(c.Home, `test -z "$(find .cache/remit/homes .local/state/remit-projects -mindepth 1)"`)
}

func TestCloneHasNoProtectedPaths(t *testing.T) {
	c := newKeptClone(newFixture(t), "")
	c.agent("mkdir .vscode; echo x >.vscode/tasks.json; echo x >.git/hooks/pre-commit; git config alias.a status; git a -s", "?? .vscode/")
	if text, err := os.ReadFile(c.clones.Dir("p1") + "/.git/hooks/pre-commit"); string(text) != "x\n" {
		t.Errorf("the hook holds %q (%v)", text, err)
	}
}

func TestCloneResetsOnlyForAReviewer(t *testing.T) {
	c := newKeptClone(newFixture(t), "mkdir .vscode d; touch .vscode/tasks.json d/e")
	c.agent("echo 1 >>a; git commit -qam mine; rm -r b d; touch d new build.log; mkdir b; touch b/x", "")
	c.checkOut(false)
	c.agent("git log -1 --format=%s; ls", "mine a b build.log d new")
	c.checkOut(true)
	c.agent("git log -1 --format=%s; git status -s; cat a b; ls . d", "base one two .: a b build.log d d: e")
}

func TestCloneCommitsTheWorkTreeAsItIs(t *testing.T) {
	for name, test := range map[string]struct{ script, changes, log string }{
		"index flags":  {"git update-index --assume-unchanged a; git update-index --skip-worktree b; echo 1 >>a; echo 1 >>b", "modified a, modified b", "rest base root"},
		"orphan":       {"git checkout -q --orphan other; echo 1 >>a; git commit -qam lost", "modified a", "rest base root"},
		"before base":  {"git reset -q --soft HEAD~; git commit -qm redone", "", "base root"},
		"detached":     {"echo 1 >>a; git commit -qam mine; git checkout -q --detach HEAD~; git pack-refs --all", "", "rest mine base root"},
		"other branch": {"git checkout -qb other; echo 1 >>a; git commit -qam mine", "modified a", "mine base root"},
		"replace refs": {"base=$(git rev-parse HEAD); git checkout -q --orphan other; echo 1 >>a; git commit -qam fake; git replace --graft HEAD $base", "modified a", "rest base root"},
		"only staged":  {"git update-index --add --cacheinfo 100644,$(git rev-parse :a),.envrc; git commit -qm mine", "", "rest mine base root"},
		"excluded":     {"echo c >.git/info/exclude; touch c .git/index.lock", "created c", "rest base root"},
		"unsound":      {`echo 1 >>a; git update-ref HEAD $(printf 'tree %s\nparent %s\nauthor x\ncommitter x\n\nbad\n' $(git write-tree) $(git rev-parse HEAD) | git hash-object -wt commit --literally --stdin)`, "modified a", "rest base root"},
		"no objects":   {"echo 1 >>a; git commit -qam lost; rm -rf .git/objects .git/refs .git/HEAD", "modified a", "rest base root"},
		"types":        {"rm -r a d; mkdir a; touch a/e; ln -s a d; chmod +x b", "deleted a, created a/e, modified b, created d, deleted d/e", "rest base root"},
		"nothing left": {"rm -r a b d .gitignore", "deleted .gitignore, deleted a, deleted b, deleted d/e", "rest base root"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newKeptClone(newFixture(t), "mkdir d; touch d/e")
			c.agent(test.script, "")
			c.snapshot(test.changes)
			c.checkOut(false)
			c.agent("git status -s; git branch --show-current; git log --format=%s", "remit/p1 "+test.log)
		})
	}
}

func TestCloneLeavesHiddenFilesAlone(t *testing.T) {
	f := newFixture(t)
	f.Policy("version: 1\nsandbox: {hide: [.env, vault, '**/*.pem']}\n")
	c := newKeptClone(f, "mkdir vault; echo secret | tee .env vault/key x.pem agents.key")
	c.agent("git status -s; echo 1 >>a; git add -A; git commit -qm mine", "")
	c.agent("git update-index --force-remove .env vault/key; git commit -qm gone", "")
	c.Write(c.clones.Dir("p1")+"/new.pem", "secret")
	c.Write(c.clones.Dir("p1")+"/agents.key", "changed")
	c.clones.PolicyFile = f.Outside + "/agent.yaml"
	c.Write(c.clones.PolicyFile, "version: 1\nsandbox: {hide: [agents.key]}\n")
	c.snapshot("modified a")
	c.agent("touch build.log", "")
	c.checkOut(true)
	c.agent("ls build.log", "build.log")
}

func TestCloneSpringsNoTraps(t *testing.T) {
	f := newFixture(t)
	// It leaves its mark wherever it can, inside a sandbox or out.
	trap := f.Outside + "/trap"
	f.Write(trap, "#!/bin/sh\ntouch "+f.Outside+"/sprung sprung\necho sprung\nexit 1\n")
	f.Check(os.Chmod(trap, 0o755))
	c := newKeptClone(f, `printf 'crlf\r\n$Id$\n' >dos; git add dos; mkdir sub
git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),sub
printf '[submodule "sub"]\npath = sub\nurl = ../outside\n' >.gitmodules
echo '* filter=trap diff=trap ident' >.gitattributes; echo 'a text eol=crlf' >>.gitattributes; git config core.safecrlf false`)
	arm := `for hook in post-checkout post-index-change pre-commit reference-transaction pre-push pre-receive; do ln -sf ` + trap + ` .git/hooks/$hook; done
for key in filter.trap.clean filter.trap.smudge diff.trap.textconv diff.external core.fsmonitor core.alternateRefsCommand; do
	git config $key ` + trap + `; git config --global $key ` + trap + `
done
git config --global core.hooksPath ` + f.Workspace + `/.git/hooks; git config --global submodule.recurse true`
	c.onHost(f.Workspace, arm)
	c.Check(c.clones.Remove("p1"))
	c.seed = nil
	c.checkOut(false)
	// The agent's own git does run the user's global hooks, if it writes the index.
	c.agent("git --no-optional-locks status -s; cat a dos | wc -c; ls sub; echo 1 >>b", "15")
	c.onHost(c.clones.Dir("p1"), arm+"; rm .git/info/attributes")
	c.snapshot("modified b")
	c.agent("echo 2 >>b; touch build.log", "")
	c.checkOut(true)
	e2e.Must(c.clones.Export(t.Context(), "p1", c.src, c.at, nil, "out", ""))(c)
	c.agent("cat b; ls build.log; rm -r sub; mkdir sub; touch sub/file", "two 1 build.log")
	c.snapshot("modified b, deleted sub, created sub/file")
	if marks := c.onHost(f.Root, "find . -name sprung"); marks != "" {
		t.Fatal(marks)
	}
}

func TestCloneRefusesTooMuchWork(t *testing.T) {
	c := newKeptClone(newFixture(t), "")
	c.agent("head -c 65M /dev/urandom >big", "")
	if _, err := c.clones.Snapshot(t.Context(), "p1", c.at, "rest", nil); err == nil || !strings.Contains(err.Error(), "over 64 MiB") {
		t.Fatal(err)
	}
	c.agent("mv big big.log", "")
	c.snapshot("")
}

// The lease is asked before and during each step, so it can stop a call at each of them.
func TestCloneSurvivesInterruption(t *testing.T) {
	c := newKeptClone(newFixture(t), "")
	untilWhole := func(call func(ctx context.Context, lease func() time.Duration) error) {
		for steps := int32(0); ; steps++ {
			ctx, cancel := context.WithCancel(t.Context())
			var asked atomic.Int32
			err := call(ctx, func() time.Duration {
				if asked.Add(1) > steps {
					cancel()
					return 0
				}
				return time.Minute
			})
			stopped := ctx.Err() != nil
			if cancel(); err == nil && steps > 0 {
				return
			} else if err == nil || !stopped {
				t.Fatalf("after %d steps: %v", steps, err)
			}
		}
	}
	c.agent("echo 1 >>a; git commit -qam mine; touch c", "")
	untilWhole(func(ctx context.Context, lease func() time.Duration) error {
		_, err := c.clones.Snapshot(ctx, "p1", c.at, "rest", lease)
		return err
	})
	c.snapshot("modified a, created c")
	c.agent("rm a", "")
	untilWhole(func(ctx context.Context, lease func() time.Duration) error {
		return c.clones.Checkout(ctx, "p1", c.src, c.at, nil, project.CheckoutOptions{Lease: lease, Exact: true})
	})
	c.agent("git status -s; git log --format=%s", "rest mine base root")
}

func TestCloneKeepsTheFilesOfNestedRepositories(t *testing.T) {
	c := newKeptClone(newFixture(t), "")
	c.agent(`for repo in added left left/inner module; do git init -q $repo; echo work >$repo/f; git -C $repo add f; git -C $repo commit -qm x; done
		git init -q empty; touch left/.env left/build.log; git config -f .gitmodules submodule.m.path module; git add added; git commit -qm link`, "")
	const changes = "created .gitmodules, created added/f, created left/f, created left/inner/f"
	c.snapshot(changes)
	c.checkOut(true)
	c.snapshot(changes)
}
