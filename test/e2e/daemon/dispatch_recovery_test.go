//go:build linux

package daemon

import (
	"net/http"
	"syscall"
	"testing"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/test/e2e"
)

func TestGracefulStopCostsNoAttempt(t *testing.T) {
	onBothDatabases(t, func(f *fixture, database string) {
		d, quick, slow := f.startDaemon(database, "--drain=1m"), f.Latch("quick"), f.Latch("slow")
		d.putScript("shell", obey)
		finishing := d.submit("shell", shellTask(quick.Wait()))
		quick.AwaitReached()
		d.signal(syscall.SIGTERM)
		d.awaitLog("stopping")
		quick.Open()
		d.awaitExit()

		d = f.startDaemon(database, "--drain=1ms")
		f.wantRuns(d.await(finishing, api.Done), "attempt completed")
		cut := d.submit("shell", shellTask(slow.Wait()))
		slow.AwaitReached()
		d.stop()
		slow.AwaitDeserted()
		slow.Open()
		if task := d.restart().await(cut, api.Done); task.Attempts != 1 || len(task.Runs) != 2 {
			f.Errorf("%d attempts were counted for %+v", task.Attempts, task.Runs)
		}
	})
}

func TestKilledDaemonLosesNoTask(t *testing.T) {
	onBothDatabases(t, func(f *fixture, database string) {
		d, working, last, reading := f.startDaemon(database, e2e.ShortLease), f.Latch("working"), f.Latch("last"), f.Latch("reading")
		d.putScript("shell", obey, f.InWorkspace())
		d.putScript("once", last.Wait())
		d.putAsker()
		d.putScript("slow-critic", reading.Wait()+"; "+verdictScript(api.Approve, "sound"), "role: reviewer")
		d.putScript("reviewed", "echo work > file", "reviewer: slow-critic")
		d.putScript("harsh-critic", verdictScript(api.Reject, "no"), "role: reviewer")
		d.putScript("rejected", "echo work > file", "reviewer: harsh-critic")

		running := d.submit("shell", shellTask("echo begun >> log; setsid sleep 600 >/dev/null 2>&1 & "+working.Wait()))
		working.AwaitReached()
		queued, spent := d.submit("shell", shellTask("echo next >> log")), d.submit("once", "work")
		asking, inReview, needsHuman := d.submit("asker", "ask"), d.submit("reviewed", "work"), d.submit("rejected", "work")
		last.AwaitReached()
		reading.AwaitReached()
		for id, state := range map[string]api.State{
			queued: api.Queued, running: api.Running, asking: api.WaitingApproval, inReview: api.InReview, needsHuman: api.NeedsHuman,
		} {
			d.await(id, state)
		}
		under := e2e.ProcessesUnder(d.cmd.Process.Pid)
		d.kill()
		f.AwaitGone(under)
		working.Open()
		last.Open()
		reading.Open()

		d = d.restart()
		task := d.await(running, api.Done)
		f.wantRuns(task, "attempt interrupted", "attempt completed")
		if task.Attempts != 1 {
			f.Errorf("%d attempts were counted", task.Attempts)
		}
		f.wantRuns(d.await(queued, api.Done), "attempt completed")
		f.WantOnDisk(f.Workspace+"/log", "begun\nbegun\nnext\n")
		f.wantRuns(d.await(spent, api.Done), "attempt interrupted", "attempt completed")
		f.wantRuns(d.await(inReview, api.Done), "attempt completed", "review interrupted", "review completed")
		f.Check(d.judge(needsHuman, api.Approve, ""))
		f.wantRuns(d.await(needsHuman, api.Done), "attempt completed", "review completed")
		f.Eventually("the second run", func() bool { return len(d.task(asking).Runs) == 2 })
		e2e.Must(d.client.Approve(f.Context(), d.awaitRequest(asking), api.Answer{}))(f)
		f.wantRuns(d.await(asking, api.Done), "attempt interrupted", "attempt completed")
	})
}

func TestLostDaemonsFinishNothingTwice(t *testing.T) {
	f := newFixture(t)
	database := f.postgres()
	// Each of the first two has one worker and starts alone, so that it is known which task it holds.
	begin := func(name string) (*daemon, string, e2e.Latch) {
		d, held := f.elsewhere().startDaemon(database, e2e.ShortLease, "--workers=1"), f.Latch(name)
		f.Write(f.Workspace+"/"+name+"/log", "")
		d.putScript(name, "echo begun >> log; "+held.Wait()+"; echo ended >> log", "max_attempts: 2", "workspace: "+f.Workspace+"/"+name)
		id := d.submit(name, "work")
		held.AwaitReached()
		return d, id, held
	}
	killed, killedTask, killedLatch := begin("killed")
	paused, pausedTask, pausedLatch := begin("paused")
	survivor := f.startDaemon(database, e2e.ShortLease)
	killed.kill()
	paused.signal(syscall.SIGSTOP)

	process := pausedLatch.AwaitFrozen()
	killedLatch.AwaitDeserted()
	killedLatch.Open()
	pausedLatch.Open()
	f.WantTexts("the reason", survivor.await(killedTask, api.NeedsHuman).Reason, "its diff may lack")
	f.Check(survivor.judge(killedTask, api.Approve, ""))
	survivor.await(pausedTask, api.NeedsHuman)
	f.Check(survivor.judge(pausedTask, api.Approve, ""))
	before := survivor.await(pausedTask, api.Done)
	if !e2e.Frozen(process) {
		t.Error("the paused daemon's command went on while another had its task")
	}

	paused.signal(syscall.SIGCONT)
	paused.awaitLog("a stale worker's write was refused")
	pausedLatch.AwaitDeserted()
	for name, id := range map[string]string{"killed": killedTask, "paused": pausedTask} {
		task := paused.task(id)
		f.wantRuns(task, "attempt interrupted", "attempt completed")
		f.WantOnDisk(f.Workspace+"/"+name+"/log", "begun\nbegun\nended\n")
		paused.wantHistory(id, api.Queued, api.Running, api.Queued, api.Running, api.NeedsHuman, api.Done)
	}
	if after := paused.task(pausedTask); !after.Updated.Equal(before.Updated) || after.Runs[1].Worker != survivor.name() {
		t.Errorf("the stale daemon changed the task from %+v to %+v", before, after)
	}

	survivor.stop()
	paused.putScript("idle", "true")
	paused.await(paused.submit("idle", "it works again"), api.Done)
}

func TestDatabaseOutageIsWaitedOut(t *testing.T) {
	f := newFixture(t)
	server := e2e.Must(newPostgres())(f)
	t.Cleanup(func() { f.Check(server.Close()) })
	d := f.startDaemon(e2e.Must(server.NewDatabase(f.Context()))(f), e2e.ShortLease)
	ending, held := f.Latch("ending"), f.Latch("held")
	d.putScript("shell", obey)
	ids := []string{d.submit("shell", shellTask(ending.Wait())), d.submit("shell", shellTask(held.Wait()))}
	ending.AwaitReached()
	held.AwaitReached()

	f.Check(server.Stop())
	ending.Open() // This one has a result, and nowhere to put it.
	f.wantProblem(e2e.Refusal(d.client.Health(f.Context())), http.StatusServiceUnavailable)
	held.AwaitFrozen()
	f.Check(server.Start())
	held.Open()
	f.Eventually("the daemon's health", func() bool { return e2e.Refusal(d.client.Health(f.Context())) == nil })
	for _, id := range append(ids, d.submit("shell", shellTask("true"))) {
		f.wantRuns(d.await(id, api.Done), "attempt completed")
	}
}
