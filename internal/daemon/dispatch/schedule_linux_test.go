package dispatch

import (
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/store"
)

func TestDueTimeOutlastsAMissingFolder(t *testing.T) {
	f := newFixture(t)
	asked := api.NewSchedule{Cron: "@yearly", Task: api.NewTask{Agent: "coder", Prompt: "Run the tests"}}
	s, err := f.d.AddSchedule(t.Context(), f.admin, asked, "key")
	f.must(err)
	s.Next = s.Next.AddDate(-1, 0, 0)
	f.must(f.d.db.Write(t.Context(), func(tx *store.Tx) error { return tx.SaveSchedule(s) }))
	v := f.d.db.Read(t.Context())

	f.must(os.RemoveAll(f.workspace))
	f.must(f.d.fireSchedules(t.Context()))
	if again, err := f.d.AddSchedule(t.Context(), f.admin, asked, "key"); err != nil || again.ID != s.ID || !strings.Contains(again.Error, "remitd can enter") {
		t.Errorf("a repeat gives %+v, %v", again, err)
	}
	for wait, want := range map[time.Duration]int{0: 0, missedAfter: 1} {
		if due, err := v.DueSchedules(now().Add(wait)); err != nil || len(due) != want {
			t.Errorf("in %s, %v are due (%v), want %d", wait, due, err, want)
		}
	}

	f.must(os.Mkdir(f.workspace, 0o700))
	f.must(f.d.fire(t.Context(), s.ID))
	if tasks, err := v.Tasks(api.TaskFilter{Schedule: s.ID, Limit: 2}); err != nil || len(tasks) != 1 || !tasks[0].Due.Equal(s.Next) {
		t.Errorf("the tasks are %+v (%v), want one due at %v", tasks, err, s.Next)
	}
}

func TestScheduleHasOneTaskAtATime(t *testing.T) {
	f := newFixture(t)
	asked := api.NewSchedule{Cron: "@yearly", CatchUp: api.CatchUpAll, Task: api.NewTask{Agent: "coder", Prompt: "Run the tests"}}
	s, err := f.d.AddSchedule(t.Context(), f.admin, asked, "")
	f.must(err)
	first := s.Next.AddDate(-3, 0, 0)
	s.Next = first
	f.must(f.d.db.Write(t.Context(), func(tx *store.Tx) error { return tx.SaveSchedule(s) }))
	for year := range 3 {
		f.must(f.d.fireSchedules(t.Context()))
		f.must(f.d.fireSchedules(t.Context()))
		s, err = f.d.Schedule(t.Context(), f.admin, s.ID)
		if err != nil || s.WaitsFor != s.LastTask.ID || !s.LastTask.Due.Equal(first.AddDate(year, 0, 0)) {
			t.Fatalf("in year %d the schedule is %+v, with %+v (%v)", year, s, s.LastTask, err)
		}
		f.must(f.complete(f.begin(s.WaitsFor), "done"))
	}
}

func TestEditedScheduleKeepsTheRest(t *testing.T) {
	f := newTeam(t)
	asked := api.NewSchedule{Cron: "@yearly", Project: &api.NewProject{Repo: f.repo, Agent: "coder", Title: "Tests", Prompt: "Run the tests"}}
	s, err := f.d.AddSchedule(t.Context(), f.admin, asked, "")
	f.must(err)
	edit := func(change api.ScheduleChange) (api.Schedule, error) {
		return f.d.ChangeSchedule(t.Context(), f.admin, s.ID, change)
	}
	for _, bad := range []api.ScheduleChange{{Cron: "often"}, {Task: &api.WorkChange{}}, {Project: &api.ProjectChange{Branch: new("none")}}} {
		f.wantStatus(errorOf(edit(bad)), http.StatusUnprocessableEntity)
	}
	s, err = edit(api.ScheduleChange{Cron: "@hourly", Project: &api.ProjectChange{WorkChange: api.WorkChange{Prompt: "Lint"}}})
	if err != nil || time.Until(s.Next) > time.Hour || s.Project.Title != "Tests" || s.Project.Prompt != "Lint" {
		t.Fatalf("the schedule is %+v (%v)", s, err)
	}
	task, err := f.d.Trigger(t.Context(), f.admin, s.ID, "")
	f.must(err)
	f.must(errorOf(f.d.StopProject(t.Context(), f.admin, task.Project)))
	f.must(f.d.DeleteAgent(t.Context(), f.admin, "coder"))
	if s, err = edit(api.ScheduleChange{Paused: new(true)}); err != nil || s.LastTask.ID != task.ID || !strings.Contains(s.Warning, "no agent") {
		t.Errorf("the schedule is %+v (%v)", s, err)
	}
}

func TestSecondDayFilesNoDuplicate(t *testing.T) {
	f := newFixture(t)
	f.putAgent("qa", "delegates: [coder]")
	s, err := f.d.AddSchedule(t.Context(), f.admin, api.NewSchedule{Cron: "@yearly", Task: api.NewTask{Agent: "qa", Prompt: "Run the tests"}}, "")
	f.must(err)
	day := func(failure string) (prompt string, filed api.Task) {
		qa, err := f.d.Trigger(t.Context(), f.admin, s.ID, "")
		f.must(err)
		r := f.begin(qa.ID)
		filed, err = f.d.Submit(t.Context(), asAgent(r), api.NewTask{Agent: "coder", Prompt: failure, Key: "total"}, "")
		f.must(err)
		f.endTurn(r, "filed")
		return r.attemptPrompt(), filed
	}
	_, first := day("The total is 250")
	if prompt, again := day("The total is too low"); again.ID != first.ID || !again.Duplicate || !strings.Contains(prompt, first.ID) {
		t.Errorf("the second day filed %+v, after this prompt:\n%s", again, prompt)
	}
	if other := f.submitAs(f.admin, api.NewTask{Agent: "author", Key: "total"}); other == first.ID {
		t.Error("the key counts outside its schedule")
	}
	f.must(f.complete(f.begin(first.ID), "repaired"))
	if prompt, later := day("The total is wrong again"); later.ID == first.ID || strings.Contains(prompt, first.ID) {
		t.Errorf("after the repair it filed %+v, after this prompt:\n%s", later, prompt)
	}
}

func TestAFailedTaskHoldsItsKeyUntilItIsCancelled(t *testing.T) {
	f := newFixture(t)
	keyed := api.NewTask{Agent: "coder", Key: "total"}
	first := f.submitAs(f.admin, keyed)
	r := f.begin(first)
	f.must(r.finish(result{err: os.ErrNotExist}, r.concludeAttempt))
	held := f.submitAs(f.admin, keyed)
	f.must(f.setState(first, api.Cancelled))
	if next := f.submitAs(f.admin, keyed); held != first || next == first {
		t.Errorf("after %s came %s, and then %s", first, held, next)
	}
}
