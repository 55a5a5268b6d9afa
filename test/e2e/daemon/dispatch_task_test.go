//go:build linux

package daemon

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/test/e2e"
)

func TestTaskLeavesItsWork(t *testing.T) {
	onBothDatabases(t, func(f *fixture, database string) {
		f.Write(f.Workspace+"/file", "old\n")
		d := f.startDaemon(database)
		d.putScript("editor", "echo new > file; echo summary > $REMIT_OUTPUT_DIR/summary.md; cat",
			f.InWorkspace(), "outputs: [summary.md]", "verify: grep new file")
		id := d.submit("editor", "renew the file")
		task := d.await(id, api.Done)
		d.wantHistory(id, api.Queued, api.Running, api.Done)
		f.wantRuns(task, "attempt completed")
		f.WantOnDisk(f.Workspace+"/file", "new\n")
		f.WantTexts("the result", task.Work.Result, "renew the file")
		f.WantTexts("the output", string(e2e.Must(d.client.Output(f.Context(), id, "summary.md"))(f)), "summary\n")
		f.WantTexts("the diff", fmt.Sprint(e2e.Must(d.client.Diff(f.Context(), id))(f)), "-old\n+new\n")

		var report agent.Report
		f.Check(json.Unmarshal(e2e.Must(d.client.Report(f.Context(), id, 0))(f), &report))
		if report.Verification.Status != agent.Passed || report.Session != "task-"+id {
			f.Errorf("the report has verification %+v and session %s", report.Verification, report.Session)
		}
		records := e2e.Must(d.client.Records(f.Context(), id, 0, 0))(f).Records
		if len(records) != 2 || e2e.Facts(records[0]) != "succeeded 0\nmodified file\n" || records[1].ID != report.Verification.Record {
			f.Errorf("want the records of the command and of the check, got %+v", records)
		}
	})
}

func TestFailedAttemptIsRetriedWithFeedback(t *testing.T) {
	onBothDatabases(t, func(f *fixture, database string) {
		d := f.startDaemon(database)
		d.putScript("coder", obey, "max_attempts: 2", "verify: ls mended")
		learns := d.submit("coder", shellTask(`grep -q 'cannot acces[s]' <<<"$prompt" && touch mended; true`))
		f.wantRuns(d.await(learns, api.Done), "attempt completed", "attempt completed")

		// Without a workspace each task has an empty folder, so this one does not find the other's file.
		stubborn := d.submit("coder", shellTask(`grep -q 'create the fil[e]' <<<"$prompt" && touch mended; true`))
		if task := d.await(stubborn, api.Failed); task.Attempts != 2 {
			f.Errorf("it failed after %d attempts", task.Attempts)
		}
		e2e.Must(d.client.Comment(f.Context(), stubborn, api.NewComment{Text: "create the file"}, ""))(f)
		f.Check(d.setState(stubborn, api.Queued))
		d.await(stubborn, api.Done)
	})
}

func TestTaskOnlyNarrowsItsAgent(t *testing.T) {
	onBothDatabases(t, func(f *fixture, database string) {
		f.Write(f.Workspace+"/part/file", "")
		f.Check(os.Symlink(f.Outside, f.Workspace+"/link"))
		d := f.startDaemon(database)
		d.putAgent("claude", "%s\ntools: [Read]\nmax_budget_usd: 1\nmax_turns: 5\ntimeout: 1m\npermission_mode: plan", f.InWorkspace())
		for settings, named := range map[string]string{
			`{"tools": ["Read", "Bash"]}`:               "tools",
			`{"max_budget_usd": 2}`:                     "max_budget_usd",
			`{"max_turns": 6}`:                          "max_turns",
			`{"timeout": "2m"}`:                         "timeout",
			`{"permission_mode": "default"}`:            "permission_mode",
			`{"verify": "true"}`:                        "verify",
			`{"colour": "red"}`:                         "colour",
			`{"workspace": "` + f.Outside + `"}`:        "workspace",
			`{"workspace": "` + f.Workspace + `/.."}`:   "workspace",
			`{"workspace": "` + f.Workspace + `/link"}`: "workspace",
		} {
			_, err := d.client.Submit(f.Context(), api.NewTask{Agent: "claude", Prompt: "anything", Settings: []byte(settings)}, "")
			if api.StatusOf(err)/100 != 4 || !strings.Contains(err.Error(), named) {
				f.Errorf("%s: got %v, want a refusal that names %s", settings, err, named)
			}
		}
		if kept := d.tasks(api.TaskFilter{}); len(kept) > 0 {
			f.Errorf("refused tasks were kept: %+v", kept)
		}

		d.putScript("shell", obey, f.InWorkspace())
		narrowed := func(settings, script string) string {
			return d.submitTask(api.NewTask{Agent: "shell", Prompt: shellTask(script), Settings: []byte(settings)})
		}
		d.await(narrowed(`{"workspace": "`+f.Workspace+`/part"}`, "echo in > here; echo out > ../there; true"), api.Done)
		f.WantOnDisk(f.Workspace+"/part/here", "in\n")
		f.WantOnDisk(f.Workspace+"/there", "")
		f.wantRuns(d.await(narrowed(`{"timeout": "200ms"}`, "sleep 600"), api.Failed), "attempt timed_out")
	})
}

func TestTasksRunByPriority(t *testing.T) {
	onBothDatabases(t, func(f *fixture, database string) {
		d, held := f.startDaemon(database, "--workers=1"), f.Latch("held")
		d.putScript("shell", obey)
		d.submit("shell", shellTask(held.Wait()))
		held.AwaitReached()
		var tasks []api.TaskDetail
		var ids []string
		for _, priority := range []int{4, 3, 1, 4} {
			ids = append(ids, d.submitTask(api.NewTask{Agent: "shell", Prompt: shellTask("true"), Priority: priority}))
		}
		e2e.Must(d.client.Change(f.Context(), ids[3], api.TaskChange{Priority: 2}, ""))(f)
		held.Open()
		for _, id := range ids {
			tasks = append(tasks, d.await(id, api.Done))
		}
		slices.SortFunc(tasks, func(a, b api.TaskDetail) int { return a.Runs[0].Started.Compare(b.Runs[0].Started) })
		for i, task := range tasks {
			if task.Priority != i+1 {
				f.Errorf("run %d had priority %d", i+1, task.Priority)
			}
		}
	})
}

func TestCancellationEndsTheTree(t *testing.T) {
	onBothDatabases(t, func(f *fixture, database string) {
		d, stray, below, other := f.startDaemon(database), f.Latch("stray"), f.Latch("below"), f.Latch("other")
		d.putScript("shell", obey, "max_attempts: 2")
		parent := d.submit("shell", shellTask("(trap '' TERM HUP; setsid "+stray.Wait()+" &); sleep 600"))
		child := d.submitTask(api.NewTask{Agent: "shell", Prompt: shellTask(below.Wait()), Parent: parent})
		bystander := d.submit("shell", shellTask(other.Wait()))
		for _, l := range []e2e.Latch{stray, below, other} {
			l.AwaitReached()
		}
		f.Check(d.setState(parent, api.Cancelled))
		stray.AwaitDeserted()
		below.AwaitDeserted()
		other.Open()
		d.await(bystander, api.Done)
		for _, id := range []string{parent, child} {
			f.Eventually("the run's end", func() bool { return !d.task(id).Runs[0].Ended.IsZero() })
			f.wantRuns(d.task(id), "attempt cancelled")
			d.wantHistory(id, api.Queued, api.Running, api.Cancelled)
		}
	})
}

func TestOverlappingFoldersTakeTurns(t *testing.T) {
	onBothDatabases(t, func(f *fixture, database string) {
		f.Write(f.Workspace+"/a/log", "")
		f.Write(f.Workspace+"/ab/log", "")
		d, held := f.startDaemon(database), f.Latch("held")
		d.putScript("shell", obey, f.InWorkspace())
		in := func(folder, script string) string {
			return d.submitTask(api.NewTask{Agent: "shell", Prompt: shellTask(script), Settings: fmt.Appendf(nil, `{"workspace": %q}`, f.Workspace+folder)})
		}
		logged := func(script string) string {
			return fmt.Sprintf("echo begin >> %[1]s; %[2]s; echo end >> %[1]s", f.Workspace+"/a/log", script)
		}
		ids := []string{in("/a", logged(held.Wait()))}
		held.AwaitReached()
		d.await(in("/ab", "true"), api.Done) // A folder beside it is free.
		for _, folder := range []string{"", "/a", "", "/a"} {
			ids = append(ids, in(folder, logged("sleep 0.05")))
		}
		held.Open()
		for _, id := range ids {
			d.await(id, api.Done)
		}
		f.WantOnDisk(f.Workspace+"/a/log", strings.Repeat("begin\nend\n", len(ids)))
	})
}

func TestFiftyIdenticalTriggersGiveOneRun(t *testing.T) {
	onBothDatabases(t, func(f *fixture, database string) {
		d := f.startDaemon(database)
		d.putScript("shell", obey, f.InWorkspace())
		task := api.NewTask{Agent: "shell", Prompt: shellTask("echo ran >> log")}
		schedule := e2e.Must(d.client.AddSchedule(f.Context(), api.NewSchedule{Cron: "0 0 29 2 *", Task: task}, ""))(f)
		for _, trigger := range []func() (api.Task, error){
			func() (api.Task, error) { return d.client.Submit(f.Context(), task, "push-1") },
			func() (api.Task, error) { return d.client.Trigger(f.Context(), schedule.ID, "push-2") },
		} {
			ids := make([]string, 50)
			var all sync.WaitGroup
			for i := range ids {
				all.Go(func() {
					made, err := trigger()
					if ids[i] = made.ID; err != nil {
						f.Error(err)
					}
				})
			}
			all.Wait()
			if ids = slices.Compact(ids); len(ids) != 1 {
				f.Fatalf("the answers name %q", ids)
			}
			f.wantRuns(d.await(ids[0], api.Done), "attempt completed")
		}
		if tasks := d.tasks(api.TaskFilter{}); len(tasks) != 2 {
			f.Errorf("two keys made %d tasks", len(tasks))
		}
		f.WantOnDisk(f.Workspace+"/log", "ran\nran\n")
		task.Title = "another body"
		f.wantProblem(e2e.Refusal(d.client.Submit(f.Context(), task, "push-1")), http.StatusUnprocessableEntity)
	})
}
