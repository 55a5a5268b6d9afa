//go:build linux

package daemon

import (
	"fmt"
	"strings"
	"testing"

	"github.com/remit/remit/internal/base/scripted"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/test/e2e"
)

// putSupervisors defines a conductor and a worker above the agent "coder". The settings are the conductor's.
func (d *daemon) putSupervisors(settings ...string) {
	d.Helper()
	d.makeSource()
	d.putAgent("worker", "role: worker\ndelegates: [coder]\nrepos: [%s]", d.Workspace)
	d.putAgent("conductor", "role: conductor\ndelegates: [worker]\n%s", strings.Join(settings, "\n"))
}

func (f *fixture) supervisorsScript() scripted.Script {
	return scripted.Script{
		personAsks:    conductorTurns("That is all."),
		conductorAsks: {startProject(f.Workspace), scripted.Say("A project has it."), scripted.Say("I have the news.")},
	}
}

func TestCancellingARequestEndsItsTree(t *testing.T) {
	f := newFixture(t)
	model := f.ScriptModel(f.supervisorsScript())
	d, working := f.startDaemon("", "--workers=1"), f.Latch("working")
	d.putScript("coder", working.Wait())
	d.putSupervisors()
	conduct := f.startFollower("conduct", personAsks)
	working.AwaitReached()
	f.WantSaid(f.Remit("task", "cancel", conduct.id), 0)
	working.AwaitDeserted()
	f.WantSaid(conduct.finish(), 1, conduct.id+" is cancelled")

	// With one slot, whatever the cancellation had woken would run before this.
	d.putScript("idle", "true")
	d.await(d.submit("idle", "rest"), api.Done)
	if cancelled := d.tasks(api.TaskFilter{Root: conduct.id, State: api.Cancelled}); len(cancelled) != 3 {
		f.Errorf("want three tasks cancelled, got %+v", cancelled)
	}
	if asked := len(model.Requests()); asked != 4 {
		f.Errorf("the model was asked %d times, want 4", asked)
	}
}

func TestConductorsBudgetCoversItsProjects(t *testing.T) {
	const budget = 0.45
	f := newFixture(t)
	script := f.supervisorsScript()
	script["SPEND"] = []scripted.Turn{e2e.Costing(scripted.Say("spent"), scripted.Usage{InputTokens: 1, OutputTokens: 20000})}
	f.ScriptModel(script)
	d := f.startDaemon("", "--workers=1")
	d.putScript("coder", spendAll, "max_budget_usd: 5")
	d.putSupervisors(fmt.Sprint("max_budget_usd: ", budget))
	id := d.submit("conductor", personAsks)
	f.Eventually("the request to come to rest", func() bool { return d.task(id).State.AtRest() })
	coder := d.await(d.onlyProject().Task, api.Failed)
	if total := d.task(id).CostUSD; total > budget || total <= coder.CostUSD || coder.CostUSD < budget/2 {
		f.Errorf("the project spent $%v, and the tree $%v of $%v", coder.CostUSD, total, budget)
	}
}

func TestParentIsWokenWhenAChildNeedsAnAnswer(t *testing.T) {
	f := newFixture(t)
	model := f.ScriptModel(f.supervisorsScript())
	d := f.startDaemon(f.postgres(), "--workers=1")
	f.Write(f.Root+"/asking.yaml", "version: 1\nrules: [{id: careful, run: 'tee *', decision: ask}]\n")
	asking := "policy: " + f.Root + "/asking.yaml"
	d.putScript("critic", verdictScript(api.Reject, "not like this"), "role: reviewer")
	d.putScript("coder", "echo ran | tee ran", asking, "reviewer: critic")
	d.putSupervisors()
	conduct := f.startFollower("conduct", personAsks)
	request, _, _ := strings.Cut(conduct.readTo("answer with `remit approve "), "`")
	project := d.onlyProject()
	awaitHeard := func(state string) {
		f.Eventually("the worker to hear of "+state, func() bool {
			return strings.Contains(string(f.LastAsked(model, conductorAsks).Body), "(project "+project.ID+") is "+state)
		})
		d.awaitWaiting(d.task(project.Task).Parent)
	}
	awaitHeard("waiting_approval")
	f.WantSaid(f.Remit("approve", request), 0)
	conduct.readTo(project.Task + " needs a person")
	awaitHeard("needs_human")
	f.WantSaid(f.Remit("task", "approve", project.Task), 0)
	f.WantSaid(conduct.finish(), 0, "| That is all.", "remit project export "+project.ID)
}
