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

func (d *daemon) newToken(name string, role api.Role) string {
	d.Helper()
	return e2e.Must(d.client.AddToken(d.Context(), api.NewToken{Name: name, Role: role}))(d).Secret
}

func TestPageApprovesABlockedInstall(t *testing.T) {
	f := newFixture(t)
	r := e2e.NewRegistry(f.Fixture)
	r.NpmProject(r.URL, "first")
	f.Write(f.Root+"/install.yaml", fmt.Sprintf(
		"version: 1\nrules: [{id: install, run: 'npm ci *', decision: ask, reason: runs lifecycle scripts, needs: {hosts: [%q]}}]\n", r.Host))
	d := f.startDaemon("")
	d.putScript("installer", "npm ci --no-audit", f.InWorkspace(), "policy: "+f.Root+"/install.yaml", "verify: node test.js")
	b := d.openPage()
	b.signIn(d.newToken("maria", api.Operator))
	b.see("main", "Nothing waits for you")

	id := d.submit("installer", "Install the dependencies")
	request := d.await(id, api.WaitingApproval).Requests[0]
	for _, field := range request.Fields() {
		for _, line := range field.Lines {
			b.see(".request", line[1:]) // A button starts with a capital.
		}
	}
	b.see(".request button", "within an hour", "for up to a day", "until revoked")
	b.click("Install the dependencies")
	b.see(".heading", "Needs approval")
	b.fill("text", "half a thought")
	if n := r.Requests.Load(); n != 0 {
		f.Fatalf("%d requests reached the registry before the approval", n)
	}

	b.click("Approve for this workspace")
	b.see(".heading", "Done")
	b.see(".record", "approved by maria (remitd), scope workspace", "node_modules/first/index.js")
	if typed := b.eval("document.querySelector('[name=text]').value"); typed != "half a thought" {
		f.Errorf("the comment being typed is now %q", typed)
	}
	b.click("Add comment")
	b.see(".timeline", "half a thought")
	b.click("Result and review")
	b.see("main", "Passed", "hello from first")

	b.click("Spend")
	b.see("main", "Nothing was spent")
	b.click("Grants")
	b.click("Revoke")
	b.see("main", "No grant is in force")
	b.click("Tasks")
	b.click("New task")
	b.fill("prompt", "Install them again")
	b.click("Create task")
	b.fill("note", "not today")
	b.click("Refuse")
	b.see(".timeline", "Request refused by maria (remitd): not today")
	b.see(".heading", "Failed")

	b.click("Schedules")
	b.click("New schedule")
	b.fill("cron", "0 0 1 1 *")
	b.fill("prompt", "Install them yearly")
	b.click("Create schedule")
	b.click("Pause")
	b.see("td", "Paused")
	b.click("Run now")
	b.click("Cancel task")
	b.see(".heading", "cancelled by maria")
	b.click("Schedules")
	b.click("Remove")
	b.see("main", "No schedules")
	b.wantNoReload()
}

// Markup, and a character that reverses what comes after it.
const (
	hostileMarkup = `<img src=x onerror=alert(1)><script>alert(2)</script>`
	hostile       = hostileMarkup + "\u202etxt"
	hostileShown  = hostileMarkup + `\u{202e}txt`
)

func TestPageShowsWorkAsText(t *testing.T) {
	f := newFixture(t)
	f.Write(f.Outside+"/hostile", hostile+"\n")
	f.Unconfined("git init -q && git commit -q --allow-empty -m first")
	costly := scripted.Say(hostile)
	costly.Usage.InputTokens = 100_000
	f.ScriptModel(scripted.Script{"LEAD": {e2e.Delegate("HELPER"), scripted.Say("done")}, "HELPER": {costly}})
	d := f.startDaemon("")
	d.putAgent("lead", "max_turns: 5")
	lead := d.submit("lead", "LEAD the work")
	d.putScript("critic", fmt.Sprintf(`echo '{"decision": "reject", "notes": "%s", "findings": [{"summary": "%[1]s"}]}'`, hostile), "role: reviewer")
	d.putScript("coder", fmt.Sprintf(`cat %s/hostile | tee -a '<b>name' # %s`, f.Outside, hostile), "reviewer: critic", "max_attempts: 1")
	d.putAsker()
	d.awaitRequest(d.submit("asker", hostileMarkup))
	e2e.Must(d.client.AddSchedule(f.Context(), api.NewSchedule{Cron: "0 0 1 1 *", Task: api.NewTask{Agent: "asker", Prompt: hostile}}, ""))(f)
	project := e2e.Must(d.client.AddProject(f.Context(), api.NewProject{Repo: f.Workspace, Agent: "coder", Title: hostileMarkup, Prompt: hostile}, ""))(f)
	task := "tasks/" + project.Task

	b := d.openPage()
	b.signIn(d.newToken("vera", api.Viewer))
	d.await(project.Task, api.NeedsHuman)
	cost := fmt.Sprintf("$%.2f", d.await(lead, api.Done).CostUSD)
	for _, view := range [][]string{
		{"inbox", "Tasks that need a person", "within an hour", hostileMarkup},
		{"tasks", "Newest first", hostileMarkup},
		{"tree", "Review of attempt 1", "Rejected", "subagent", cost, hostileMarkup},
		{"projects", "Not exported", hostileMarkup},
		{"schedules", "0 0 1 1 *", hostileShown},
		{"grants?all=1", "Pending"},
		{"spend", "By agent", cost},
		{"tasks/" + lead, "Subagent", hostileShown},
		{"new/task", "can only read"},
		{task, "Rejected by agent critic", "# " + hostileShown, "<b>name"},
		{task + "?tab=diff", "+" + hostileShown, "<b>name"},
		{task + "?tab=review", "Findings", hostileShown},
	} {
		b.visit(view[0], view[1:]...)
		found := b.eval("[...document.querySelectorAll('main :is(img, script, b, button, form input, textarea):not(.filters *)')].map((e) => e.localName + ' ' + e.textContent)")
		if found != "" && found != "button Save as a patch" {
			f.Errorf("%s shows a viewer: %s", view[0], found)
		}
		if strings.Contains(b.eval("document.body.textContent"), "\u202e") {
			f.Errorf("%s holds a character that reverses text", view[0])
		}
	}

	b.click("Sign out")
	b.signIn(d.newToken("maria", api.Operator))
	b.visit("spend", cost)
	b.until("document.querySelector('.chart rect').getBBox().height > 100")
	b.visit(task, "Your verdict")
	b.fill("notes", "good enough")
	// The work changes under the reader, who must not approve it unawares.
	f.Check(d.setState(project.Task, api.Queued))
	b.click("Judge the new work")
	d.await(project.Task, api.NeedsHuman)
	b.see(".heading", "Needs a person")
	b.click("Approve")
	b.see(".heading", "approved by maria")
	if done := d.task(project.Task); done.Reviews[len(done.Reviews)-1].Notes != "good enough" {
		f.Errorf("the notes were lost: %+v", done.Reviews)
	}

	saved := b.save("Save as a patch", project.ID+".patch")
	f.WantTexts("the patch", saved, "+"+hostile)
	b.click("Export")
	b.fill("branch", "from-the-page")
	b.click("Export branch")
	b.see("aside", "Exported")
	f.Unconfined("git cat-file -e 'from-the-page:<b>name'")
	b.click("Follow up")
	b.fill("prompt", "once more")
	b.click("Send follow-up")
	b.see("aside", "Follow-up by maria", "Not exported")
	b.see(".heading", "Needs a person")
	b.fill("notes", "start over")
	b.click("Reject")
	b.click("Timeline")
	b.see(".timeline", "Rejected by maria", "start over")
	b.click("Remove")
	b.click("Stop it, and discard")
	b.allowFailedRequests() // The task's page may ask for the project once more.
	b.click("Remove project")
	b.see("main", "No projects")
	b.click("New project")
	b.fill("repo", f.Workspace)
	b.fill("prompt", "A second try")
	b.click("Create project")
	b.see("h1", "A second try")
	b.see("aside", "Source")
}

func TestPageOutlastsItsDaemonButNotItsToken(t *testing.T) {
	f := newFixture(t)
	d := f.startDaemon("")
	d.putScript("idler", "true")
	b := d.openPage()
	b.allowFailedRequests()
	b.fill("token", "wrong\r")
	b.see("[role=alert]", "token")
	b.eval("document.querySelector('form').reset()")
	b.signIn(d.newToken("maria", api.Operator))
	b.visit("tasks", "No tasks yet")

	d.stop()
	b.see("[role=alert]", "Reconnecting")
	unseen := f.startDaemon("")
	unseen.await(unseen.submit("idler", "While it was away"), api.Done)
	unseen.stop()
	d = f.startDaemon("", "--listen="+strings.TrimPrefix(d.url, "http://"))
	b.see("td", "While it was away", "Done")
	b.see(".link", "Live")

	e2e.Must(d.client.RevokeToken(f.Context(), "maria"))(f)
	d.submit("idler", "After the revocation")
	b.see("main", "no longer valid", "Sign in")
	if kept := b.eval("sessionStorage.length + localStorage.length + document.cookie.length"); kept != "0" {
		f.Errorf("the browser keeps %s things", kept)
	}
	b.wantNoReload()
}
