//go:build linux

package daemon

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/remit/remit/internal/base/scripted"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/test/e2e"
)

func (d *daemon) judge(id string, decision api.Decision, work string) error {
	return e2e.Refusal(d.client.Judge(d.Context(), id, api.NewVerdict{Verdict: api.Verdict{Decision: decision, Notes: "I read it"}, Work: work}, ""))
}

func TestReviewerSeesTheWorkAndChangesNothing(t *testing.T) {
	onBothDatabases(t, func(f *fixture, database string) {
		model := f.ScriptModel(scripted.Script{"Renew the file": {
			e2e.ShellCall("cat file; echo spoiled > file"),
			scripted.Call("StructuredOutput", `{"decision": "approve", "notes": "sound"}`),
			scripted.Say("done"),
		}})
		f.Write(f.Workspace+"/file", "stale\n")
		d := f.startDaemon(database)
		d.putAgent("critic", "role: reviewer")
		// Each text is put together at run time, so that the reviewer cannot have it from the script.
		d.putScript("author", "echo fre''sh > file; echo my sum''mary > $REMIT_OUTPUT_DIR/summary.md; echo my res''ult",
			f.InWorkspace(), "reviewer: critic", "outputs: [summary.md]", "verify: echo che''cked")
		task := d.await(d.submit("author", "Renew the file"), api.Done)
		d.wantHistory(task.ID, api.Queued, api.Running, api.InReview, api.Done)
		f.WantTexts("the reviewer's prompt", string(model.Requests()[0].Body), "my result", "my summary", "-stale", "+fresh", "passed", "checked")
		f.WantTexts("the reviewer's command", f.Told(model, "Renew the file")[0].Text, "fresh")
		f.WantOnDisk(f.Workspace+"/file", "fresh\n")
		if r := task.Reviews; len(r) != 1 || r[0].Human || r[0].Work != task.Work.Digest || !strings.Contains(r[0].By, "critic") {
			f.Errorf("the reviews are %+v", r)
		}
		f.WantCost("the task", task.CostUSD, task.Runs[1].CostUSD)
	})
}

func TestOnlyAVerdictEndsAReview(t *testing.T) {
	onBothDatabases(t, func(f *fixture, database string) {
		d, reading := f.startDaemon(database), f.Latch("reading")
		d.putScript("critic", reading.Wait()+"; echo 'Looks good, I approve.'", "role: reviewer")
		d.putScript("author", `echo work > file; echo '{"decision": "approve", "notes": "mine"}'`, f.InWorkspace(), "reviewer: critic")
		id := d.submit("author", "work")
		reading.AwaitReached()
		f.wantProblem(d.setState(id, api.Done), http.StatusForbidden, "no approval")
		reading.Open()
		task := d.await(id, api.NeedsHuman)
		if len(task.Reviews) > 0 {
			f.Errorf("prose was taken for a verdict: %+v", task.Reviews)
		}
		f.wantProblem(d.setState(id, api.Done), http.StatusForbidden)
		f.wantProblem(d.judge(id, api.Approve, "sha256:"+strings.Repeat("0", 64)), http.StatusConflict, "has changed")

		operator := e2e.Must(d.client.AddToken(f.Context(), api.NewToken{Name: "maria", Role: api.Operator}))(f)
		e2e.Must(d.as(operator).Judge(f.Context(), id, api.NewVerdict{Verdict: api.Verdict{Decision: api.Approve}, Work: task.Work.Digest}, ""))(f)
		if r := d.await(id, api.Done).Reviews; len(r) != 1 || !r[0].Human || r[0].By != "maria" {
			f.Errorf("the reviews are %+v", r)
		}
	})
}

func TestApprovalLapsesWhenTheFilesChange(t *testing.T) {
	onBothDatabases(t, func(f *fixture, database string) {
		d, reading := f.startDaemon(database), f.Latch("reading")
		d.putScript("critic", reading.Wait()+"; "+verdictScript(api.Approve, "sound"), "role: reviewer")
		d.putScript("author", "echo work > file", f.InWorkspace(), "reviewer: critic")
		id := d.submit("author", "work")
		reading.AwaitReached()
		f.Write(f.Workspace+"/file", "what nobody read\n")
		reading.Open()
		d.await(id, api.NeedsHuman)
		f.wantProblem(d.setState(id, api.Done), http.StatusForbidden)
	})
}

func TestRejectionReachesTheNextAttempt(t *testing.T) {
	onBothDatabases(t, func(f *fixture, database string) {
		d, second := f.startDaemon(database), f.Latch("second")
		d.putScript("critic", fmt.Sprintf(`if [ -e tested ]; then %s; cat %s/verdict; else echo '%s'; fi`, second.Wait(), f.Outside,
			`{"decision": "reject", "notes": "add a test", "findings": [{"summary": "no test"}, {"summary": "odd name", "path": "code"}]}`), "role: reviewer")
		d.putScript("author", "echo work > code; if grep -q 'add a test'; then echo yes > tested; fi", f.InWorkspace(), "reviewer: critic", "max_attempts: 2")
		id := d.submit("author", "work")
		second.AwaitReached()
		raised := d.task(id).Findings
		if len(raised) != 2 || raised[0].Status != api.Open || raised[0].ID == raised[1].ID {
			f.Fatalf("the findings are %+v", raised)
		}
		f.Write(f.Outside+"/verdict", fmt.Sprintf(`{"decision": "approve", "notes": "", "findings": [{"id": %q, "status": "fixed"}]}`, raised[0].ID))
		second.Open()
		task := d.await(id, api.Done)
		f.wantRuns(task, "attempt completed", "review completed", "attempt completed", "review completed")
		raised[0].Status, raised[1].Status = api.Fixed, api.Accepted
		if got, want := fmt.Sprint(task.Findings), fmt.Sprint(raised); got != want {
			f.Errorf("the findings are %s, want %s", got, want)
		}
		f.WantTexts("the diff of both attempts", fmt.Sprint(e2e.Must(d.client.Diff(f.Context(), id))(f)), "+work", "+yes")
	})
}

func TestUnchangedWorkIsNotReviewedAgain(t *testing.T) {
	onBothDatabases(t, func(f *fixture, database string) {
		d := f.startDaemon(database)
		d.putScript("critic", verdictScript(api.Reject, "not like this"), "role: reviewer")
		d.putScript("author", "echo same > file; echo same", f.InWorkspace(), "reviewer: critic", "max_attempts: 3")
		task := d.await(d.submit("author", "work"), api.NeedsHuman)
		f.wantRuns(task, "attempt completed", "review completed", "attempt completed", "attempt completed")
		f.wantProblem(d.setState(task.ID, api.Done), http.StatusForbidden)
		f.Check(d.judge(task.ID, api.Approve, ""))
		if r := d.await(task.ID, api.Done).Reviews; r[0].Human || !r[len(r)-1].Human {
			f.Errorf("the reviews are %+v", r)
		}
	})
}
