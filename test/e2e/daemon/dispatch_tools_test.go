//go:build linux

package daemon

import (
	"fmt"
	"testing"

	"github.com/remit/remit/internal/base/scripted"
	"github.com/remit/remit/internal/daemon/api"
)

func TestAgentReachesOnlyItsOwnTasks(t *testing.T) {
	onBothDatabases(t, func(f *fixture, database string) {
		// The script names a task, so that must exist before the daemon that knows the model.
		d := f.startDaemon(database, "--workers=0")
		d.putScript("helper", "true")
		d.putScript("stranger", "true")
		d.putScript("critic", verdictScript(api.Reject, "no"), "role: reviewer")
		d.putAgent("lead", "tools: [mcp__remit]\ndelegates: [helper]\nreviewer: critic\nmax_turns: 20")
		foreign := d.submitTask(api.NewTask{Agent: "stranger", Title: "private title", Prompt: "private prompt"})
		d.stop()

		calls := []struct {
			tool, input string
			refused     bool
			want        []string
		}{
			{"get_task", `{}`, false, []string{"LEAD"}},
			{"comment_task", `{"text": "on my own"}`, false, nil},
			{"create_task", `{"title": "delegated", "prompt": "help", "agent": "helper"}`, false, nil},
			{"list_tasks", `{}`, false, []string{"delegated", "!private"}},
			{"create_task", `{"title": "t", "prompt": "p", "agent": "stranger"}`, true, []string{"delegates"}},
			{"create_task", `{"title": "t", "prompt": "p", "settings": {"max_turns": 21}}`, true, []string{"max_turns"}},
			{"create_task", fmt.Sprintf(`{"title": "t", "prompt": "p", "agent": "helper", "parent": %q}`, foreign), true, nil},
			{"get_task", fmt.Sprintf(`{"id": %q}`, foreign), true, []string{"!private"}},
			{"comment_task", fmt.Sprintf(`{"id": %q, "text": "hello"}`, foreign), true, nil},
			{"update_task", fmt.Sprintf(`{"id": %q, "title": "renamed"}`, foreign), true, nil},
			{"update_task", `{"state": "done"}`, true, nil},
		}
		var turns []scripted.Turn
		for _, call := range calls {
			turns = append(turns, scripted.Call("mcp__remit__"+call.tool, call.input))
		}
		model := f.ScriptModel(scripted.Script{"LEAD": append(turns, scripted.Say("done"))})
		d = f.startDaemon(database)
		task := d.await(d.submit("lead", "LEAD the work"), api.NeedsHuman)

		told := f.Told(model, "LEAD")
		if len(told) != len(calls) {
			f.Fatalf("the model got %d results for %d calls", len(told), len(calls))
		}
		for i, call := range calls {
			if told[i].IsError != call.refused {
				f.Errorf("%s %s: want refused to be %v, got %s", call.tool, call.input, call.refused, told[i].Text)
			}
			f.WantTexts(call.tool, told[i].Text, call.want...)
		}
		if len(task.Children) != 1 || len(task.Comments) != 1 {
			f.Fatalf("it has the children %+v and the comments %+v", task.Children, task.Comments)
		}
		f.WantTexts("the comment's author", task.Comments[0].By, "lead")
		f.WantTexts("the child's creator", d.await(task.Children[0].ID, api.Done).CreatedBy, "lead")
		if other := d.task(foreign); other.Title != "private title" || len(other.Comments)+len(other.Children) > 0 {
			f.Errorf("the other task was touched: %+v", other)
		}
	})
}
