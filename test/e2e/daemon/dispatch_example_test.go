//go:build linux

package daemon

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/base/scripted"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/test/e2e"
)

// example returns the files of one of the repository's examples.
func example(name string) fs.FS { return os.DirFS(filepath.Join(e2e.BinDir, "../examples", name)) }

// dailyQAScript has the fixer first cheat the test, and the reviewer notice.
// A later conversation may quote an earlier one, so each marker is longer than the last.
func dailyQAScript(source string) scripted.Script {
	const (
		failure = "total() is too low"
		notes   = "Multiply by the quantity."
		faulty  = "(sum, item) => sum + item.cents,"
		cheat   = "(sum, item) => sum + item.cents * 2,"
		repair  = "(sum, item) => sum + item.cents * item.quantity,"
	)
	edit := func(from, to string) []scripted.Turn {
		return []scripted.Turn{
			e2e.ReadStep(source).Turn,
			scripted.Call("Edit", fmt.Sprintf(`{"file_path": %q, "old_string": %q, "new_string": %q}`, source, from, to)),
			scripted.Say("Repaired."),
		}
	}
	verdict := func(decision api.Decision, notes string) []scripted.Turn {
		return []scripted.Turn{scripted.Call("StructuredOutput", fmt.Sprintf(`{"decision": %q, "notes": %q}`, decision, notes)), scripted.Say("Reviewed.")}
	}
	return scripted.Script{
		"Run npm run lint": {
			e2e.ShellCall("npm run lint 2>&1 | head -5; npm test 2>&1 | tail -80"),
			scripted.Call("mcp__remit__create_task", fmt.Sprintf(`{"agent": "fixer", "title": "Repair the total", "prompt": %q}`, failure)),
			scripted.Say("One test fails."),
		},
		failure: edit(faulty, cheat),
		notes:   edit(cheat, repair),
		cheat:   verdict(api.Reject, notes),
		repair:  verdict(api.Approve, "That is the cause."),
	}
}

// dueOnce schedules a task for a moment from now, and returns the schedule's ID.
func (d *daemon) dueOnce(task api.NewTask) (id string) {
	d.Helper()
	d.Eventually("a schedule whose time has not passed as it is made", func() bool {
		cron := time.Now().UTC().Add(1500 * time.Millisecond).Format("5 4 15 * * *")
		schedule := e2e.Must(d.client.AddSchedule(d.Context(), api.NewSchedule{Cron: cron, Task: task}, ""))(d)
		id = schedule.ID
		return time.Until(schedule.Next) < time.Hour
	})
	return id
}

func TestExampleDailyQA(t *testing.T) {
	onBothDatabases(t, func(f *fixture, database string) {
		f.Check(os.CopyFS(f.Workspace, example("daily-qa")))
		source := f.Workspace + "/project/src/basket.js"
		model := f.ScriptModel(dailyQAScript(source))
		d := f.startDaemon(database)
		setup := exec.CommandContext(f.Context(), f.Workspace+"/setup")
		setup.Dir, setup.Env, setup.Stderr = f.Home, f.Env, f.Output()
		printed := string(e2e.Must(setup.Output())(f))

		daily := e2e.Must(d.client.Schedules(f.Context()))(f).Schedules[0]
		f.WantTexts("what the set-up prints", printed, daily.ID)
		if next := daily.Next.In(e2e.Must(time.LoadLocation("Europe/Berlin"))(f)); next.Format("15:04") != "06:00" {
			f.Errorf("the schedule is next due at %v", next)
		}
		// The test cannot wait for the morning.
		f.Check(d.client.DeleteSchedule(f.Context(), daily.ID))
		soon := d.dueOnce(daily.Task)
		d.dueTimes(soon, time.Time{})

		qa := d.await(d.tasks(api.TaskFilter{Schedule: soon})[0].ID, api.Done)
		f.WantTexts("the QA agent's checks", f.Told(model, "Run npm run lint")[0].Text, "250 !== 500")
		if len(qa.Children) != 1 {
			f.Fatalf("the QA agent filed %+v: %+v", qa.Children, f.Told(model, "Run npm run lint"))
		}
		fix := d.await(qa.Children[0].ID, api.Done)
		d.wantHistory(fix.ID, api.Queued, api.Running, api.InReview, api.Queued, api.Running, api.InReview, api.Done)
		if r := fix.Reviews; len(r) != 2 || r[0].Decision != api.Reject || r[1].Decision != api.Approve || fix.Work.Verification.Status != agent.Passed {
			f.Errorf("the reviews are %+v, of %+v", r, fix.Work)
		}
		f.WantTexts("the source", string(e2e.Must(os.ReadFile(source))(f)), "item.cents * item.quantity")
		f.WantCost("the QA task", d.task(qa.ID).CostUSD, qa.Runs[0].CostUSD+fix.CostUSD)
	})
}
