//go:build linux

package e2e

import (
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/remit/remit/internal/daemon/api"
)

func TestGracefulStopCostsNoAttempt(t *testing.T) {
	onBothDatabases(t, func(f *fixture, database string) {
		d, quick, slow := f.startDaemon(database, "--drain=1m"), f.latch("quick"), f.latch("slow")
		d.putScript("shell", obey)
		finishing := d.submit("shell", shellTask(quick.wait()))
		quick.awaitReached()
		d.signal(syscall.SIGTERM)
		d.awaitLog("stopping")
		quick.open()
		d.awaitExit()

		d = f.startDaemon(database, "--drain=1ms")
		f.wantRuns(d.await(finishing, api.Done), "attempt completed")
		cut := d.submit("shell", shellTask(slow.wait()))
		slow.awaitReached()
		d.stop()
		slow.awaitDeserted()
		slow.open()
		if task := d.restart().await(cut, api.Done); task.Attempts != 1 || len(task.Runs) != 2 {
			f.Errorf("%d attempts were counted for %+v", task.Attempts, task.Runs)
		}
	})
}

func TestKilledDaemonLosesNoTask(t *testing.T) {
	onBothDatabases(t, func(f *fixture, database string) {
		d, working, last, reading := f.startDaemon(database, shortLease), f.latch("working"), f.latch("last"), f.latch("reading")
		d.putScript("shell", obey, f.inWorkspace(), "max_attempts: 2")
		d.putScript("once", last.wait())
		d.putAsker("max_attempts: 2")
		d.putScript("slow-critic", reading.wait()+"; "+verdictScript(api.Approve, "sound"), "role: reviewer")
		d.putScript("reviewed", "echo work > file", "reviewer: slow-critic")
		d.putScript("harsh-critic", verdictScript(api.Reject, "no"), "role: reviewer")
		d.putScript("rejected", "echo work > file", "reviewer: harsh-critic")

		running := d.submit("shell", shellTask("echo begun >> log; setsid sleep 600 >/dev/null 2>&1 & "+working.wait()))
		working.awaitReached()
		queued, spent := d.submit("shell", shellTask("echo next >> log")), d.submit("once", "work")
		asking, inReview, needsHuman := d.submit("asker", "ask"), d.submit("reviewed", "work"), d.submit("rejected", "work")
		last.awaitReached()
		reading.awaitReached()
		for id, state := range map[string]api.State{
			queued: api.Queued, running: api.Running, asking: api.WaitingApproval, inReview: api.InReview, needsHuman: api.NeedsHuman,
		} {
			d.await(id, state)
		}
		under := processesUnder(d.cmd.Process.Pid)
		d.kill()
		f.awaitGone(under)
		working.open()
		reading.open()

		d = d.restart()
		task := d.await(running, api.Done)
		f.wantRuns(task, "attempt interrupted", "attempt completed")
		if task.Attempts != 2 {
			f.Errorf("%d attempts were counted", task.Attempts)
		}
		f.wantRuns(d.await(queued, api.Done), "attempt completed")
		f.wantOnDisk(f.workspace+"/log", "begun\nbegun\nnext\n")
		f.wantRuns(d.await(spent, api.NeedsHuman), "attempt interrupted")
		f.wantRuns(d.await(inReview, api.Done), "attempt completed", "review interrupted", "review completed")
		f.check(d.judge(needsHuman, api.Approve, ""))
		f.wantRuns(d.await(needsHuman, api.Done), "attempt completed", "review completed")
		f.eventually("the second attempt", func() bool { return d.task(asking).Attempts == 2 })
		must(d.client.Approve(f.Context(), d.awaitRequest(asking), api.Answer{}))(f)
		f.wantRuns(d.await(asking, api.Done), "attempt interrupted", "attempt completed")
	})
}

// frozen reports whether a process, given as /proc/PID, is stopped by a signal.
func frozen(process string) bool {
	status, _ := os.ReadFile(process + "/status")
	return strings.Contains(string(status), "State:\tT")
}

// awaitFrozen returns a process that is stopped at the latch.
func (l latch) awaitFrozen() (process string) {
	l.Helper()
	l.eventually("a frozen process at "+l.path, func() bool {
		for _, process = range l.waiting() {
			if frozen(process) {
				return true
			}
		}
		return false
	})
	return process
}

func TestLostDaemonsFinishNothingTwice(t *testing.T) {
	f := newFixture(t)
	database := f.postgres()
	// Each of the first two has one worker and starts alone, so that it is known which task it holds.
	begin := func(name string) (*daemon, string, latch) {
		d, held := f.elsewhere().startDaemon(database, shortLease, "--workers=1"), f.latch(name)
		f.write(f.workspace+"/"+name+"/log", "")
		d.putScript(name, "echo begun >> log; "+held.wait()+"; echo ended >> log", "max_attempts: 2", "workspace: "+f.workspace+"/"+name)
		id := d.submit(name, "work")
		held.awaitReached()
		return d, id, held
	}
	killed, killedTask, killedLatch := begin("killed")
	paused, pausedTask, pausedLatch := begin("paused")
	survivor := f.startDaemon(database, shortLease)
	killed.kill()
	paused.signal(syscall.SIGSTOP)

	process := pausedLatch.awaitFrozen()
	killedLatch.awaitDeserted()
	killedLatch.open()
	pausedLatch.open()
	survivor.await(killedTask, api.Done)
	before := survivor.await(pausedTask, api.Done)
	if !frozen(process) {
		t.Error("the paused daemon's command went on while another had its task")
	}

	paused.signal(syscall.SIGCONT)
	paused.awaitLog("a stale worker's write was refused")
	pausedLatch.awaitDeserted()
	for name, id := range map[string]string{"killed": killedTask, "paused": pausedTask} {
		task := paused.task(id)
		f.wantRuns(task, "attempt interrupted", "attempt completed")
		f.wantOnDisk(f.workspace+"/"+name+"/log", "begun\nbegun\nended\n")
		paused.wantHistory(id, api.Queued, api.Running, api.Queued, api.Running, api.Done)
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
	server := must(newPostgres())(f)
	t.Cleanup(func() { f.check(server.Close()) })
	d := f.startDaemon(must(server.NewDatabase(f.Context()))(f), shortLease)
	ending, held := f.latch("ending"), f.latch("held")
	d.putScript("shell", obey)
	ids := []string{d.submit("shell", shellTask(ending.wait())), d.submit("shell", shellTask(held.wait()))}
	ending.awaitReached()
	held.awaitReached()

	f.check(server.Stop())
	ending.open() // This one has a result, and nowhere to put it.
	f.wantProblem(refusal(d.client.Health(f.Context())), http.StatusServiceUnavailable)
	held.awaitFrozen()
	f.check(server.Start())
	held.open()
	f.eventually("the daemon's health", func() bool { return refusal(d.client.Health(f.Context())) == nil })
	for _, id := range append(ids, d.submit("shell", shellTask("true"))) {
		f.wantRuns(d.await(id, api.Done), "attempt completed")
	}
}
