//go:build linux

package daemon

import (
	"testing"

	"github.com/remit/remit/internal/daemon/api"
)

func TestOverwrittenEditKeepsItsPatch(t *testing.T) {
	f := newFixture(t)
	d, held := f.startDaemon(""), f.Latch("held")
	d.putScript("author", "echo mine >file", f.InWorkspace(), "verify: '"+held.Wait()+"'")
	id := d.submit("author", "work")
	held.AwaitReached()
	f.Write(f.Workspace+"/file", "theirs\n")
	held.Open()
	f.WantTexts("the reason", d.await(id, api.Done).Reason, "no longer as it left them")
	f.WantTexts("the diff", f.Succeed("task", "diff", id), "+mine", "!theirs")
	f.WantTexts("the task", f.Succeed("task", "show", id), "outside remit changed file")
}

func TestSetupWithServicesStaysApartFromTheAgent(t *testing.T) {
	f := newFixture(t)
	d := f.startDaemon("")
	d.putScript("author", "test -e /tmp/setup; touch /tmp/agent; echo agent >>lock", f.InWorkspace(),
		"setup: echo setup >>lock; touch /tmp/setup; sleep 600 &", "verify: test -e /tmp/setup && test ! -e /tmp/agent")
	id := d.submit("author", "work")
	if others := d.await(id, api.Done).Work.Others; len(others) > 0 {
		t.Errorf("others changed %+v", others)
	}
	f.WantTexts("the diff", f.Succeed("task", "diff", id), "+agent", "!+setup")
	f.WantTexts("the checks' diff", f.Succeed("task", "diff", "--checks", id), "+setup", "!+agent")
}

func TestStoppedMergeInAFolderIsNotDone(t *testing.T) {
	f := newFixture(t)
	f.makeSource()
	f.Unconfined("git checkout -qb side; echo s >file; git commit -qam s; git checkout -q -; echo m >file; git commit -qam m")
	d := f.startDaemon("")
	d.putScript("coder", obey, f.InWorkspace(), "max_attempts: 2")
	id := d.submit("coder", shellTask("git merge side || true"))
	f.WantTexts("the reason", d.await(id, api.Failed).Reason, "attempt 2 left git in the middle of a merge")
	d.await(d.submit("coder", shellTask("echo both >file")), api.Done) // It is not this task's merge.
	f.Unconfined("git commit -qam merged")
	f.Check(d.setState(id, api.Queued))
	d.await(id, api.Done)
}
