//go:build linux

package daemon

import (
	"net/http"
	"testing"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/test/e2e"
)

// putAsker defines the agent "asker", whose command, which writes the file "ran", needs an approval.
func (d *daemon) putAsker(settings ...string) {
	d.Helper()
	d.Write(d.Root+"/asking.yaml", "version: 1\nrules: [{id: careful, run: 'tee *', decision: ask}]\n")
	d.putScript("asker", "echo ran | tee -a ran", append(settings, "policy: "+d.Root+"/asking.yaml")...)
}

// awaitRequest returns the ID of the one request that a task waits on.
func (d *daemon) awaitRequest(id string) string {
	d.Helper()
	requests := d.await(id, api.WaitingApproval).Requests
	if len(requests) != 1 {
		d.Fatalf("the task waits on %d requests", len(requests))
	}
	return requests[0].ID
}

func TestTaskWaitsForItsApproval(t *testing.T) {
	onBothDatabases(t, func(f *fixture, database string) {
		d := f.startDaemon(database)
		d.putAsker(f.InWorkspace())
		id := d.submit("asker", "granted through the API")
		request := d.awaitRequest(id)
		viewer := e2e.Must(d.client.AddToken(f.Context(), api.NewToken{Name: "vera", Role: api.Viewer}))(f)
		f.wantProblem(e2e.Refusal(d.as(viewer).Approve(f.Context(), request, api.Answer{})), http.StatusForbidden)
		f.WantOnDisk(f.Workspace+"/ran", "")
		operator := e2e.Must(d.client.AddToken(f.Context(), api.NewToken{Name: "maria", Role: api.Operator}))(f)
		e2e.Must(d.as(operator).Approve(f.Context(), request, api.Answer{}))(f)
		d.await(id, api.Done)
		d.wantHistory(id, api.Queued, api.Running, api.WaitingApproval, api.Running, api.Done)
		if records := e2e.Must(d.client.Records(f.Context(), id, 0, 0))(f).Records; len(records) != 1 || records[0].Approval.By != "maria (remitd)" {
			f.Errorf("the records do not say who approved: %+v", records)
		}

		// The grant was for once, so each further task asks again.
		id = d.submit("asker", "granted on the command line")
		request = d.awaitRequest(id)
		f.WantSaid(f.Remit("approvals"), 0, request)
		f.WantSaid(f.Remit("approve", request, "--scope=once"), 0)
		d.await(id, api.Done)

		id = d.submit("asker", "refused")
		f.WantSaid(f.Remit("refuse", d.awaitRequest(id)), 0)
		d.await(id, api.Failed)
		f.WantOnDisk(f.Workspace+"/ran", "ran\nran\n")
	})
}

func TestWaitForAnApprovalSpendsNoAttempt(t *testing.T) {
	f := newFixture(t)
	d := f.startDaemon("")
	d.putAsker(f.InWorkspace(), "timeout: 200ms")
	d.putScript("next", "cat ran", f.InWorkspace())
	id := d.submit("asker", "ask")
	f.Eventually("the end of its time", func() bool {
		runs := d.task(id).Runs
		return len(runs) == 1 && runs[0].Outcome == "timed_out"
	})
	next := d.submit("next", "It must not get the folder meanwhile")
	d.putAsker(f.InWorkspace())
	e2e.Must(d.client.Approve(f.Context(), d.awaitRequest(id), api.Answer{}))(f)
	if task := d.await(id, api.Done); task.Attempts != 1 {
		t.Errorf("%d attempts were counted", task.Attempts)
	}
	d.await(next, api.Done)
}

func TestApprovalCrossesMachines(t *testing.T) {
	f := newFixture(t)
	database := f.postgres()
	worker, desk := f.startDaemon(database), f.elsewhere().startDaemon(database, "--workers=0")
	desk.putAsker(f.InWorkspace())
	id := desk.submit("asker", "ask")
	f.WantSaid(desk.Remit("approve", desk.awaitRequest(id), "--scope=once"), 0)
	if ran := desk.await(id, api.Done).Runs; len(ran) != 1 || ran[0].Worker != worker.name() {
		f.Errorf("want one run by %s, got %+v", worker.name(), ran)
	}
	f.WantOnDisk(f.Workspace+"/ran", "ran\n")
}
