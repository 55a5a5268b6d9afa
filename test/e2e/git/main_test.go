//go:build linux

package git

import (
	"os"
	"testing"

	"github.com/remit/remit/test/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m, e2e.Suite{}) }

// A fixture takes this area's own methods.
type fixture struct{ *e2e.Fixture }

// newFixture has a repository of two commits, whose origin is ../outside/origin.git, and a library to use as a submodule.
func newFixture(t *testing.T) *fixture {
	f := &fixture{e2e.NewFixture(t)}
	f.start()
	return f
}

func (f *fixture) start() {
	const date = "2001-02-03T04:05:06Z"
	f.Env = append(f.Env, "GIT_AUTHOR_DATE="+date, "GIT_COMMITTER_DATE="+date)
	f.Policy("version: 1\nsandbox: {level: reduced, write: [%q], env: [GIT_AUTHOR_DATE, GIT_COMMITTER_DATE], hosts: [listed.example.test]}", f.Outside)
	f.Unconfined(`git config --global protocol.file.allow always; git config --global core.editor true; git config --global advice.detachedHead false
		git init -q --bare ../outside/origin.git
		git init -q ../outside/lib; echo lib >../outside/lib/l; git -C ../outside/lib add l; git -C ../outside/lib commit -qm lib
		git init -q; seq 9 >a; echo b >b; git add .; git commit -qm one; echo c >c; git add c; git commit -qm two
		git remote add origin "$PWD/../outside/origin.git"; git push -q origin main`)
}

// hold runs a script whose changes must be held, and returns the request's ID.
func (f *fixture) hold(script string, said ...string) string {
	f.Helper()
	f.WantSaid(f.Remit("run", "-c", script), 126, said...)
	rec := f.Last()
	if rec.Outcome != "held" || len(rec.Held) == 0 || rec.Approval == nil {
		f.Fatalf("%s\nthe record says %s", script, e2e.Facts(rec))
	}
	return rec.Approval.Request
}

// want runs a script outside that must print exactly text.
func (f *fixture) want(script, text string) {
	f.Helper()
	if got := f.Unconfined(script); got != text {
		f.Fatalf("%s\nprinted %q, want %q", script, got, text)
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
