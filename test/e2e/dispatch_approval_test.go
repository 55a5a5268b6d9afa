//go:build linux

package e2e

import (
	"net/http"
	"testing"

	"github.com/remit/remit/internal/daemon/api"
)

// putAsker defines the agent "asker", whose command, which writes the file "ran", needs an approval.
func (d *daemon) putAsker(settings ...string) {
	d.Helper()
	d.write(d.root+"/asking.yaml", "version: 1\nrules: [{id: careful, run: 'tee *', decision: ask}]\n")
	d.putScript("asker", "echo ran | tee -a ran", append(settings, "policy: "+d.root+"/asking.yaml")...)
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
		d.putAsker(f.inWorkspace())
		id := d.submit("asker", "granted through the API")
		request := d.awaitRequest(id)
		viewer := must(d.client.AddToken(f.Context(), api.NewToken{Name: "vera", Role: api.Viewer}))(f)
		f.wantProblem(refusal(d.as(viewer).Approve(f.Context(), request, api.Answer{})), http.StatusForbidden)
		f.wantOnDisk(f.workspace+"/ran", "")
		operator := must(d.client.AddToken(f.Context(), api.NewToken{Name: "maria", Role: api.Operator}))(f)
		must(d.as(operator).Approve(f.Context(), request, api.Answer{}))(f)
		d.await(id, api.Done)
		d.wantHistory(id, api.Queued, api.Running, api.WaitingApproval, api.Running, api.Done)
		if records := must(d.client.Records(f.Context(), id, 0, 0))(f).Records; len(records) != 1 || records[0].Approval.By != "maria (remitd)" {
			f.Errorf("the records do not say who approved: %+v", records)
		}

		// The grant was for once, so each further task asks again.
		id = d.submit("asker", "granted on the command line")
		request = d.awaitRequest(id)
		f.wantSaid(f.remit("approvals"), 0, request)
		f.wantSaid(f.remit("approve", request, "--scope=once"), 0)
		d.await(id, api.Done)

		id = d.submit("asker", "refused")
		f.wantSaid(f.remit("refuse", d.awaitRequest(id)), 0)
		d.await(id, api.Failed)
		f.wantOnDisk(f.workspace+"/ran", "ran\nran\n")
	})
}

func TestApprovalCrossesMachines(t *testing.T) {
	f := newFixture(t)
	database := f.postgres()
	worker, desk := f.startDaemon(database), f.elsewhere().startDaemon(database, "--workers=0")
	desk.putAsker(f.inWorkspace())
	id := desk.submit("asker", "ask")
	f.wantSaid(desk.remit("approve", desk.awaitRequest(id), "--scope=once"), 0)
	if ran := desk.await(id, api.Done).Runs; len(ran) != 1 || ran[0].Worker != worker.name() {
		f.Errorf("want one run by %s, got %+v", worker.name(), ran)
	}
	f.wantOnDisk(f.workspace+"/ran", "ran\n")
}
