//go:build linux

package agent

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/base/scripted"
	"github.com/remit/remit/test/e2e"
)

func TestAgentWaitsOutAnOutage(t *testing.T) {
	f := newFixture(t)
	model := scripted.New(scripted.Script{"the task": {e2e.ShellCall("echo 1 >> log"), e2e.ShellCall("echo 2 >> log"), scripted.Say("done")}})
	var requests atomic.Int32
	f.ServeModel(e2e.Outage{Model: model, Status: http.StatusServiceUnavailable, RetryAfter: "1", Lasts: func() bool { return requests.Add(1)%2 == 1 }})
	report, out := f.Agent(agent.Completed, "the task")
	f.WantOnDisk(f.Workspace+"/log", "1\n2\n")
	f.WantIn(out.Stderr, "status 503: not now): waiting", "the budget is $10, the default")
	if report.Attempts != 1 || report.BudgetUSD != 10 || report.Result != "done" {
		t.Errorf("the report is %+v", report)
	}

	f.ServeModel(e2e.Outage{Status: http.StatusTooManyRequests, RetryAfter: "86400", Lasts: func() bool { return true }})
	report, out = f.Agent(agent.Failed, "--max-budget-usd=none", "the task")
	f.WantIn(out.Stderr, "usage limit", "--resume "+report.ID, "!the budget is")
}

func TestAgentIsIncomplete(t *testing.T) {
	f := newFixture(t)
	f.Policy(`{version: 1, rules: [{run: "git push", decision: deny}, {run: deploy, decision: ask}]}`)
	f.Write(f.Workspace+"/a", "a")
	done, read := scripted.Say("done"), e2e.ReadStep(f.Workspace+"/a").Turn
	f.ScriptModel(scripted.Script{
		"DENIED":     {e2e.ShellCall("git push"), read, done},
		"UNANSWERED": {e2e.ShellCall("deploy"), done},
		"GIVES UP":   {scripted.Call("mcp__remit__give_up", `{"reason": "no key"}`), e2e.ShellCall("true"), done},
		"GOES ROUND": {e2e.ShellCall("git push"), e2e.ShellCall("touch b"), done},
	})
	for want, args := range map[string][]string{"denied": {"DENIED"}, "approval_unavailable": {"UNANSWERED"}, "no key": {"--verify=true", "GIVES UP"}} {
		_, out := f.Agent(agent.Incomplete, args...)
		f.WantSaid(out, 1, "remit: incomplete", want)
	}
	f.Agent(agent.Completed, "GOES ROUND")
	f.Agent(agent.Completed, "--verify=true", "DENIED")
}

func TestAgentSurvivesARefusal(t *testing.T) {
	f := newFixture(t)
	refused := scripted.Turn{Content: append(e2e.ShellCall("sleep 5").Content, e2e.ShellCall("touch queued").Content...), StopReason: "refusal"}
	f.ScriptModel(scripted.Script{"the task": {refused, scripted.Say("done")}})
	f.Agent(agent.Completed, "the task")
	f.WantOnDisk(f.Workspace+"/queued", "")
}

func TestAgentOutputsAreCopied(t *testing.T) {
	f := newFixture(t)
	run := func(script string) e2e.Output {
		return f.Remit("agent", "--runtime=command", "--outputs=out", "--command=(cd $REMIT_OUTPUT_DIR; mkdir d; echo a > d/a; touch .rc; ln -s /etc/passwd l); "+script, "go")
	}
	f.WantSaid(run("rm -r out"), 0, "left out 2")
	f.WantOnDisk(f.Workspace+"/out/d/a", "a\n")
	if entries, _ := os.ReadDir(f.Workspace + "/out"); len(entries) != 1 {
		t.Errorf("the folder holds %v", entries)
	}
	f.WantSaid(run("rm -r out/d; ln -s "+f.Outside+" out/d"), 125, "through a link")
	f.WantOnDisk(f.Outside+"/a", "")
	f.WantSaid(run("rm -r out; ln -s "+f.Outside+" out"), 125, "through a link")
	f.WantSaid(run("true"), 125, "through a link") // The link of the run before.
	f.WantOnDisk(f.Outside+"/d/a", "")
	f.WantSaid(f.Remit("agent", "--outputs=.", "go"), 125, "holds the workspace")
}

func TestAgentIsWokenByItsJob(t *testing.T) {
	f := newFixture(t)
	latch := f.Latch("job")
	model := f.ScriptModel(scripted.Script{"the task": {
		scripted.Call("Bash", `{"command": "`+latch.Wait()+`; echo built", "run_in_background": "true", "timeout": "3600000"}`),
		e2e.After(func(scripted.Request) { latch.Open() }, scripted.Say("I will wait")),
		scripted.Say("it is built"),
	}})
	report, _ := f.Agent(agent.Completed, "the task")
	last := e2e.NewestRequest(model)
	f.WantIn(string(last.Body), `built\n`, "Job job1 has ended")
	f.WantIn(report.Result+" "+string(report.Records[0].Outcome), "it is built succeeded")
	f.WantIn(" "+strings.Join(last.Tools, " ")+" ", " mcp__remit__bash ", "! Bash ", "! Write ", "! Edit ", "! WebFetch ", "! Agent ")
}

func TestAgentEditsANotebook(t *testing.T) {
	f := newFixture(t)
	const start, end = "{\n \"cells\": [", "],\n \"metadata\": {\n  \"n\": 1.50\n },\n \"nbformat\": 4\n}\n"
	f.Write(f.Workspace+"/n.ipynb", start+`{"cell_type": "code", "id": "a", "source": "1", "outputs": [{}], "execution_count": 3}`+end)
	edit := func(fields string, want ...string) e2e.ToolStep {
		return e2e.ToolCall("NotebookEdit", `{"notebook_path": "n.ipynb", `+fields+`}`, want...)
	}
	f.playSteps([]e2e.ToolStep{
		edit(`"edit_mode": "insert", "cell_type": "markdown", "new_source": "# T"`, "insert of cell-0"),
		edit(`"cell_id": "b", "new_source": ""`, `no cell "b"`),
		edit(`"cell_id": "a", "new_source": "a < b\nc"`, "replace of cell-1"),
		edit(`"cell_id": "cell-0", "edit_mode": "delete"`),
	})
	f.WantOnDisk(f.Workspace+"/n.ipynb", start+`
  {
   "cell_type": "code",
   "execution_count": null,
   "id": "a",
   "outputs": [],
   "source": [
    "a < b\n",
    "c"
   ]
  }
 `+end)
	f.Policy(`{version: 1, rules: [{tool: Edit, decision: deny}]}`)
	f.playSteps([]e2e.ToolStep{edit(`"cell_id": "a", "edit_mode": "delete"`, "denied")})
}

func TestAgentChangesAreTheNet(t *testing.T) {
	f := newFixture(t)
	f.Write(f.Workspace+"/a", "a\n")
	f.Write(f.Workspace+"/b", "b\n")
	f.ScriptModel(scripted.Script{"the task": {
		e2e.ShellCall("echo x > a; echo x > b; mkdir d; touch d/t"), e2e.ShellCall("echo a > a; mv d e"), e2e.ShellCall("rm -r e"), scripted.Say("half"),
		e2e.ShellCall("rm b"), e2e.ShellCall("echo b > b"), scripted.Say("back"),
	}})
	first, _ := f.Agent(agent.Completed, "--runtime=api", "the task")
	second, _ := f.Agent(agent.Completed, "--runtime=api", "--resume", first.ID, "go on")
	f.WantIn(fmt.Sprint(first.Changes, second.Changes, second.Verdict), "[{b modified}] []unchanged")
}

func TestAgentIsToldTheTruthAboutTmp(t *testing.T) {
	f := newFixture(t)
	f.playSteps([]e2e.ToolStep{
		writeStep("/tmp/kept", "Created", "!gone"), e2e.ShellStep("cat /tmp/kept", "written"), e2e.ReadStep("/tmp/kept", "only commands share /tmp"),
	}, "--runtime=api")
}
