//go:build linux

package daemon

import (
	"fmt"
	"testing"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/test/e2e"
)

// interceptFetch lets a test hold back the page's reads, so that it is out of date, and lose the reply to a write.
const interceptFetch = `(() => {
	const real = fetch;
	window.fetch = async (route, options) => {
		while (window.stale && !options.method) await new Promise((resolve) => setTimeout(resolve, 20));
		if (options.method) window.stale = false;
		const reply = await real(route, options);
		if (!options.method || !window.loseReply) return reply;
		window.loseReply = false;
		throw new TypeError("the reply was lost");
	};
})()`

func TestTwoPeopleAnswerOneRequest(t *testing.T) {
	f := newFixture(t)
	d := f.startDaemon("")
	d.putAsker()
	maria, omar := d.openPage(), d.openPage()
	maria.signIn(d.newToken("maria", api.Operator))
	omar.signIn(d.newToken("omar", api.Operator))
	omar.allowFailedRequests()
	omar.eval(interceptFetch)
	const places = `[...document.querySelectorAll(".request")].map((e) => e.offsetTop + "+" + e.offsetHeight)`

	rounds := []struct {
		first, late, told string
		want              api.State
	}{
		{"Approve once", "Refuse", "Approved once by maria", api.Done},
		{"Refuse", "Approve once", "Refused by maria", api.Failed},
	}
	var ids []string
	for i := range rounds {
		ids = append(ids, d.submit("asker", fmt.Sprint("Round ", i)))
		maria.see(".request", fmt.Sprint("Round ", i))
		omar.see(".request", fmt.Sprint("Round ", i))
	}
	before := maria.eval(places) + omar.eval(places)
	for i, round := range rounds {
		omar.eval("window.stale = true")
		maria.click(round.first)
		maria.see(".fate", round.told)
		d.await(ids[i], round.want)
		omar.click(round.late)
		omar.see(".fate [role=alert]", "came too late, and changed nothing. "+round.told)
	}
	if after := maria.eval(places) + omar.eval(places); after != before {
		t.Errorf("the cards moved from %s to %s", before, after)
	}
	f.WantTexts("the scopes in a task's own folder", maria.eval("document.body.textContent"), "for this task", "!for this workspace")

	// One who only looks on is told too.
	e2e.Must(d.client.Revoke(f.Context(), d.awaitRequest(d.submit("asker", "Withdrawn"))))(f)
	maria.visit("grants?all=1", "Revoked by ")
	maria.visit("grants", "No grant is in force")

	d.putScript("critic", verdictScript(api.Reject, "no"), "role: reviewer")
	d.putScript("author", "echo work >file", "reviewer: critic")
	id := d.submit("author", "Judged twice")
	d.await(id, api.NeedsHuman)
	maria.visit("tasks/"+id, "Your verdict")
	omar.visit("tasks/"+id, "Your verdict")
	omar.fill("notes", "not yet")
	omar.eval("window.stale = true")
	maria.click("Approve")
	maria.see(".heading", "Done")
	omar.click("Reject")
	omar.see(".heading", "Done")
	omar.see(".verdict [role=alert]", "approved by maria")
}

func TestPageServesASupervisor(t *testing.T) {
	f := newFixture(t)
	d, held := f.startDaemon(""), f.Latch("held")
	d.putScript("shell", obey)
	d.putScript("idle", "true")
	d.await(d.submit("idle", "Sweep the floor"), api.Done)
	b := d.openPage()
	b.allowFailedRequests()
	b.signIn(d.newToken("maria", api.Operator))
	b.eval(interceptFetch)
	// twice loses the reply to a click, and clicks again.
	twice := func(label string) {
		b.eval("window.loseReply = true")
		b.click(label)
		b.see("[role=alert]", "does not answer")
		b.click(label)
	}

	b.visit("new/task", "Prompt")
	b.eval(`(agent => { agent.value = "shell"; agent.dispatchEvent(new Event("input", {bubbles: true})) })(document.querySelector("[name=agent]"))`)
	b.fill("prompt", shellTask(`printf '\e[31mfailing\e[0m\r\nnext\r\n'; printf 'a\r\n' >dos; `+held.Wait()))
	b.fill("title", "  Paint the fence ")
	b.visit("spend", "Nothing was spent")
	b.eval("history.back()")
	twice("Create task")
	b.see("h1", "Paint the fence")
	b.see(".now .ansi-red", "failing")
	b.see(".now", "failing\nnext")
	b.fill("text", "Mind the gate")
	twice("Add comment")
	b.until(`document.querySelector("[name=text]").value === ""`)
	held.Open()
	b.see(".heading", "Done")
	b.click("Diff")
	b.see(".patch", "+a")
	f.WantTexts("the diff", b.eval("document.body.textContent"), `!\u{d}`, `!\u{1b}`)
	tasks := d.tasks(api.TaskFilter{Agent: "shell"})
	if len(tasks) != 1 || tasks[0].Title != "Paint the fence" || len(d.task(tasks[0].ID).Comments) != 1 {
		t.Errorf("want one task with one comment, got %+v", tasks)
	}

	b.visit("tasks", "Sweep the floor")
	b.fill("q", " FENCE\r")
	b.until(`document.querySelectorAll("tbody tr").length === 1`)
	b.see("td", "Paint the fence")
	b.visit("tasks?agent=idle&to=2001-01-01", "No task matches")

	yearly := api.NewSchedule{Cron: "0 6 1 1 *", Zone: "Asia/Tokyo", Task: api.NewTask{Agent: "idle", Prompt: "New year"}}
	schedule := e2e.Must(d.client.AddSchedule(f.Context(), yearly, ""))(f)
	b.visit("schedules", "06:00", "never")
	twice("Run now")
	b.see(".heading", "Done")
	b.visit("schedules/"+schedule.ID, "Edit schedule")
	b.eval(`document.querySelector("[name=cron]").value = " 30 7 1 1 * "`)
	b.click("Save schedule")
	b.see("td", "07:30", "Done")
	if made := d.tasks(api.TaskFilter{Schedule: schedule.ID}); len(made) != 1 {
		t.Errorf("Run now made %d tasks", len(made))
	}
	f.Check(d.client.DeleteAgent(f.Context(), "idle"))
	b.visit("tree", "Paint the fence")
	b.visit("schedules", "Cannot run", "there is no agent")
	f.WantTexts("the warning", b.eval("document.body.textContent"), "!remit agents")

	b.openTab("tasks/"+tasks[0].ID).see("h1", "Paint the fence")
}
