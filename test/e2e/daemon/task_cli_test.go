//go:build linux

package daemon

import (
	"bufio"
	"io"
	"strings"
	"testing"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/gate/approval"
	"github.com/remit/remit/test/e2e"
)

// firstLine runs a command that must succeed, and returns the ID or the secret that it prints.
func (f *fixture) firstLine(args ...string) string {
	f.Helper()
	line, _, _ := strings.Cut(f.Succeed(args...), "\n")
	return line
}

func TestCommandLineRunsAndReadsATask(t *testing.T) {
	f := newFixture(t)
	f.WantSaid(f.Remit("task", "list"), 125, "start remitd")
	f.startDaemon("")
	f.Write(f.Root+"/writer.yaml", "runtime: command\nworkspace: ws\ntimeout: 5m\noutputs: [notes.md]\n"+
		"command: cat > note; printf noted > \"$REMIT_OUTPUT_DIR/notes.md\"; echo written\n")
	f.WantSaid(f.Remit("agents", "put", "writer", f.Root+"/writer.yaml"), 0)
	f.Write(f.Outside+"/shown.yaml", f.Remit("agents", "show", "writer").Stdout)
	f.WantSaid(f.Remit("agents", "put", "copy", f.Outside+"/shown.yaml"), 0)
	f.WantSaid(f.Remit("agents", "list"), 0, "copy", "writer", f.Workspace)
	f.WantSaid(f.Remit("agents", "remove", "copy"), 0)
	f.WantSaid(f.Remit("agents", "show", "copy"), 125, "copy")

	create := []string{"task", "create", "--agent=writer", "--key=once", "--timeout=1m", "--follow", "take a note"}
	id := f.firstLine(create...)
	if again := f.firstLine(create...); again != id {
		t.Errorf("one key made the tasks %s and %s", id, again)
	}
	f.WantSaid(f.Remit("task", "create", "--agent=writer", "--timeout=6m", "wider"), 125, "timeout")
	f.WantSaid(f.Remit("task", "create", "--agent=writer", "--workspace", f.Outside, "wider"), 125, "workspace")
	if tasks := e2e.PrintedJSON[[]api.Task](f.Fixture, "task", "list"); len(tasks) != 1 || tasks[0].State != api.Done {
		t.Errorf("want one task that is done, got %+v", tasks)
	}
	f.WantSaid(f.Remit("task", "comment", id, "well done"), 0)
	f.WantSaid(f.Remit("task", "update", id, "--title=renamed"), 0)
	f.WantSaid(f.Remit("task", "show", id), 0, "is done", "renamed", "| take a note", "| written", "| well done", "notes.md")
	f.WantSaid(f.Remit("task", "diff", id), 0, "+++ b/note", "+take a note")
	f.WantSaid(f.Remit("task", "report", id), 0, "completed", "| written")
	f.WantSaid(f.Remit("task", "records", id), 0, "succeeded")
	if out := f.Remit("task", "output", id, "notes.md"); out != (e2e.Output{Stdout: "noted"}) {
		t.Errorf("the output is %+v", out)
	}
	f.WantSaid(f.Remit("spend"), 0, "total")
}

func TestCommandLineJudgesATask(t *testing.T) {
	f := newFixture(t)
	d := f.startDaemon("")
	d.putScript("critic", verdictScript(api.Reject, "too short"), "role: reviewer")
	d.putScript("author", "echo more >> text", f.InWorkspace(), "reviewer: critic")
	id := f.firstLine("task", "create", "--agent=author", "write")
	f.WantSaid(f.Remit("task", "follow", id), 1, "needs_human", "| too short", "remit task approve "+id)
	f.WantSaid(f.Remit("task", "done", id), 125, "approv")
	read := d.task(id).Work.Digest

	f.WantSaid(f.Remit("task", "retry", id), 0)
	f.WantSaid(f.Remit("task", "show", id, "--follow", "--json"), 1, `"attempt":2`, `{"type":"summary"`)
	f.WantSaid(f.Remit("task", "approve", id, "--work", read), 125)
	f.WantSaid(f.Remit("task", "approve", id, "--work", d.task(id).Work.Digest, "--notes=long enough"), 0, "is done")
	f.WantSaid(f.Remit("task", "follow", id), 0, "a person", "| long enough")

	id = f.firstLine("task", "create", "--agent=author", "write again")
	d.await(id, api.NeedsHuman)
	f.WantSaid(f.Remit("task", "reject", id), 125, "notes")
	f.WantSaid(f.Remit("task", "cancel", id), 0, "is cancelled")
}

func TestCommandLineFollowsARequest(t *testing.T) {
	f := newFixture(t)
	d := f.startDaemon("")
	d.putAsker(f.InWorkspace())
	follower := f.Command("task", "create", "--agent=asker", "--follow", "ask")
	progress := bufio.NewReader(e2e.Must(follower.StderrPipe())(f))
	f.Check(follower.Start())
	var id string
	for found := false; !found; {
		id, found = strings.CutPrefix(e2e.Must(progress.ReadString('\n'))(f), "answer with `remit approve ")
	}
	id, _, _ = strings.Cut(id, "`")

	f.Policy("version: 1\nrules: [{run: 'true', decision: ask}]\n")
	f.WantSaid(f.Remit("run", "--", "true"), 126)
	requests := e2e.PrintedJSON[[]api.Request](f.Fixture, "approvals")
	if len(requests) != 2 || requests[0].Task != "" || requests[1].ID != id || requests[1].State != approval.Pending {
		t.Fatalf("want a local request and then %s, got %+v", id, requests)
	}
	f.WantSaid(f.Remit("approvals", id), 0, "tee -a ran", requests[1].Task)
	f.WantSaid(f.Remit("approve", id), 0, "granted")
	f.WantTexts("the progress", string(e2e.Must(io.ReadAll(progress))(f)), "is done")
	f.Check(follower.Wait())

	d.kill()
	f.WantSaid(f.Remit("approvals"), 0, requests[0].ID, "cannot reach remitd")
	f.WantSaid(f.Remit("refuse", requests[0].ID), 0, "refused")
	f.WantSaid(f.Remit("revoke", id), 125, "cannot reach remitd")
}

func TestCommandLineKeepsSchedulesAndTokens(t *testing.T) {
	f := newFixture(t)
	d := f.startDaemon("")
	d.putScript("idle", "true")
	f.WantSaid(f.Remit("schedule", "create", "--agent=idle", "--cron=often", "rest"), 125, "often")
	id := f.firstLine("schedule", "create", "--agent=idle", "--cron=@yearly", "--zone=Europe/Paris", "--catch-up=none", "rest")
	f.WantSaid(f.Remit("schedule", "pause", id), 0, "is paused")
	f.WantSaid(f.Remit("schedule", "list"), 0, id, "paused")
	f.WantSaid(f.Remit("schedule", "resume", id), 0, "next due")
	f.WantSaid(f.Remit("schedule", "show", id), 0, "@yearly", "Europe/Paris", "none", "| rest")
	task := f.firstLine("schedule", "run", id, "--follow")
	f.WantSaid(f.Remit("task", "list", "--schedule", id), 0, task)

	viewer := f.elsewhere()
	viewer.Env = append(viewer.Env, "REMIT_TOKEN="+f.firstLine("token", "create", "vera", "--role=viewer"))
	f.WantSaid(viewer.Remit("schedule", "list", "--url", d.url), 0, id)
	f.WantSaid(viewer.Remit("schedule", "remove", id, "--url", d.url), 125, "operator")
	f.WantSaid(f.Remit("token", "list"), 0, "vera", "viewer")
	f.WantSaid(f.Remit("token", "revoke", "vera"), 0, "is revoked")
	f.WantSaid(viewer.Remit("schedule", "list", "--url", d.url), 125, "token")

	f.WantSaid(f.Remit("schedule", "remove", id), 0)
	if out := f.Remit("schedule", "list", "--json"); out.Stdout != "[]\n" {
		t.Errorf("the schedules are %+v", out)
	}
}
