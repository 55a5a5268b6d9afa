//go:build linux

package daemon

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/remit/remit/internal/base/scripted"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/test/e2e"
)

func TestAnOutageCostsNoAttempt(t *testing.T) {
	onBothDatabases(t, func(f *fixture, database string) {
		model := scripted.New(scripted.Script{"the task": {e2e.ShellCall("echo 1 >> log"), e2e.ShellCall("echo 2 >> log"), scripted.Say("done")}})
		var requests atomic.Int32
		f.ServeModel(e2e.Outage{Model: model, Status: http.StatusTooManyRequests, RetryAfter: "2", Lasts: func() bool { return requests.Add(1) == 2 }})
		d := f.startDaemon(database)
		d.putAgent("coder", "max_attempts: 1\n%s\n", f.InWorkspace())
		id := d.submit("coder", "the task")
		task := d.await(id, api.Done)
		f.wantRuns(task, "attempt postponed", "attempt completed")
		f.WantOnDisk(f.Workspace+"/log", "1\n2\n")
		if task.Attempts != 1 || task.BudgetUSD != 10 || !task.RetryAt.IsZero() {
			f.Errorf("the task is %+v", task.Task)
		}

		f.ServeModel(e2e.Outage{Status: http.StatusTooManyRequests, RetryAfter: "3600", Lasts: func() bool { return true }})
		d = d.restart()
		d.putScript("script", spendOnce)
		id = d.submit("script", "wait")
		f.Eventually("the task to say why it waits", func() bool { return strings.Contains(d.task(id).Reason, "usage limit") })
		d.putScript("plain", "true")
		d.await(d.submit("plain", "go"), api.Done)
		if task := d.task(id); task.State != api.Queued || task.Attempts != 0 || len(task.Runs) != 1 {
			f.Errorf("the task that waits is %+v", task)
		}
	})
}

func TestAnIncompleteTaskIsNotDone(t *testing.T) {
	f := newFixture(t)
	f.ScriptModel(scripted.Script{"the task": {scripted.Call("mcp__remit__give_up", `{"reason": "no key"}`), scripted.Say("done")}})
	d := f.startDaemon("sqlite:" + f.Root + "/remitd.db")
	d.putAgent("coder", "max_attempts: 3\n")
	task := d.await(d.submit("coder", "the task"), api.NeedsHuman)
	f.wantRuns(task, "attempt incomplete")
	f.WantIn(task.Reason, "no key")
}
