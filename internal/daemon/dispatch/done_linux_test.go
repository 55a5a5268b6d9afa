package dispatch

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/remit/remit/internal/daemon/api"
)

func TestParentMustDealWithAFailedChild(t *testing.T) {
	for name, c := range map[string]struct {
		deal func(f team, parent *run, child string)
		want api.State
	}{
		"ignored": {func(team, *run, string) {}, api.Failed},
		"cancelled": {func(f team, parent *run, child string) {
			f.must(errorOf(f.d.Change(f.Context(), asAgent(parent), child, api.TaskChange{State: api.Cancelled}, "")))
		}, api.Done},
		"asked for again": {func(f team, parent *run, _ string) {
			again, err := f.d.Submit(f.Context(), asAgent(parent), api.NewTask{Agent: "worker", Prompt: "Scan"}, "same")
			f.must(err)
			f.endTurn(f.begin(again.ID), "scanned")
		}, api.Done},
	} {
		t.Run(name, func(t *testing.T) {
			f := newTeam(t)
			id := f.submit("conductor")
			r := f.begin(id)
			child, err := f.d.Submit(t.Context(), asAgent(r), api.NewTask{Agent: "worker", Prompt: "Scan"}, "same")
			f.must(err)
			f.endTurn(r, "delegated")
			failing := f.begin(child.ID)
			f.must(failing.finish(result{err: errors.New("no such program")}, failing.concludeAttempt))
			r = f.hear(id, "is failed", "is done")
			c.deal(f, r, child.ID)
			f.endTurn(r, "all is well")
			if f.task(id).State == api.Queued {
				f.endTurn(f.begin(id), "all is well")
			}
			f.want(id, c.want)
		})
	}
}

func TestRepeatUnderAKeyCostsNothing(t *testing.T) {
	f := newTeam(t)
	p := f.project(f.admin)
	f.endTurn(f.begin(p.Task), "done")
	for name, call := range map[string]func() error{
		"follow-up": func() error {
			return errorOf(f.d.FollowUp(t.Context(), f.admin, p.ID, api.FollowUp{Prompt: "More"}, "key"))
		},
		"retry": func() error {
			return errorOf(f.d.Change(t.Context(), f.admin, p.Task, api.TaskChange{State: api.Queued}, "key"))
		},
	} {
		f.must(call())
		f.endTurn(f.begin(p.Task), "done")
		f.must(call())
		if state := f.task(p.Task).State; state != api.Done {
			t.Errorf("after a repeated %s the task is %s", name, state)
		}
	}
	for range 2 {
		f.must(errorOf(f.d.Comment(t.Context(), f.admin, p.Task, api.NewComment{Text: "Mind the cache"}, "key")))
	}
	if task, err := f.d.Task(t.Context(), f.admin, p.Task); err != nil || len(task.Comments) != 1 || len(task.FollowUps) != 1 {
		t.Errorf("the task has %v and %v (%v), want one of each", task.Comments, task.FollowUps, err)
	}
}

func TestProjectRefusesWorkThatCannotRun(t *testing.T) {
	f := newTeam(t)
	f.putAgent("coder", "max_budget_usd: 1")
	p := f.project(f.admin)
	r := f.begin(p.Task)
	f.draw(r, 0.8)(0.8, false)
	f.wantRefused(r, 0.3)
	f.endTurn(r, "scanned")
	f.wantStatus(f.followUp(f.admin, p, "More"), http.StatusConflict)
	if shown, err := f.d.Project(t.Context(), f.admin, p.ID); err != nil || !strings.Contains(shown.NoFollowUp, "$0.8") {
		t.Errorf("the project is %+v (%v)", shown, err)
	}
	f.putAgent("coder", "max_budget_usd: 2")
	f.must(f.followUp(f.admin, p, "More"))
	f.must(f.d.RemoveProject(t.Context(), f.admin, p.ID, true))
	f.wantStatus(f.setState(p.Task, api.Queued), http.StatusConflict)
}

func TestOnlyAnAdministratorReadsVariables(t *testing.T) {
	f := newFixture(t)
	f.putAgent("keyed", "mcp_servers: {db: {command: db, env: {PASSWORD: hunter2}}}")
	for _, role := range []api.Role{api.Viewer, api.Operator, api.Administrator} {
		c := Caller{Role: role}
		one, err := f.d.Agent(t.Context(), c, "keyed")
		f.must(err)
		all, err := f.d.Agents(t.Context(), c)
		f.must(err)
		shown := string(one.Definition) + string(all.Agents[len(all.Agents)-1].Definition)
		if strings.Count(shown, "PASSWORD") != 2 || strings.Contains(shown, "hunter2") != (role == api.Administrator) {
			t.Errorf("a %s reads %s", role, shown)
		}
	}
}

func TestSearch(t *testing.T) {
	f := newFixture(t)
	f.submitAs(f.admin, api.NewTask{Agent: "coder", Title: " 100% of " + strings.Repeat("Ü", api.MaxTitle-8)})
	between := now()
	later := f.submit("author")
	for _, c := range []struct {
		filter api.TaskFilter
		want   int
	}{
		{api.TaskFilter{Query: "PARSER mend"}, 2}, {api.TaskFilter{Query: "üü parser"}, 1}, {api.TaskFilter{Query: "%"}, 1},
		{api.TaskFilter{Query: "_"}, 0}, {api.TaskFilter{Query: later}, 1}, {api.TaskFilter{Query: "parser", Limit: 1}, 1},
		{api.TaskFilter{Query: "parser", Agent: "author"}, 1}, {api.TaskFilter{Since: between}, 1}, {api.TaskFilter{Until: between, Agent: "author"}, 0},
	} {
		if page, err := f.d.Tasks(t.Context(), f.admin, c.filter); err != nil || len(page.Tasks) != c.want {
			t.Errorf("%+v finds %d tasks (%v), want %d", c.filter, len(page.Tasks), err, c.want)
		}
	}
}
