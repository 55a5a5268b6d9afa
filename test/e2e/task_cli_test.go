//go:build linux

package e2e

import (
	"bufio"
	"io"
	"strings"
	"testing"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/gate/approval"
)

// firstLine runs a command that must succeed, and returns the ID or the secret that it prints.
func (f *fixture) firstLine(args ...string) string {
	f.Helper()
	line, _, _ := strings.Cut(f.succeed(args...), "\n")
	return line
}

func TestCommandLineRunsAndReadsATask(t *testing.T) {
	f := newFixture(t)
	f.wantSaid(f.remit("task", "list"), 125, "start remitd")
	f.startDaemon("")
	f.write(f.root+"/writer.yaml", "runtime: command\nworkspace: ws\ntimeout: 5m\noutputs: [notes.md]\n"+
		"command: cat > note; printf noted > \"$REMIT_OUTPUT_DIR/notes.md\"; echo written\n")
	f.wantSaid(f.remit("agents", "put", "writer", f.root+"/writer.yaml"), 0)
	f.write(f.outside+"/shown.yaml", f.remit("agents", "show", "writer").stdout)
	f.wantSaid(f.remit("agents", "put", "copy", f.outside+"/shown.yaml"), 0)
	f.wantSaid(f.remit("agents", "list"), 0, "copy", "writer", f.workspace)
	f.wantSaid(f.remit("agents", "remove", "copy"), 0)
	f.wantSaid(f.remit("agents", "show", "copy"), 125, "copy")

	create := []string{"task", "create", "--agent=writer", "--key=once", "--timeout=1m", "--follow", "take a note"}
	id := f.firstLine(create...)
	if again := f.firstLine(create...); again != id {
		t.Errorf("one key made the tasks %s and %s", id, again)
	}
	f.wantSaid(f.remit("task", "create", "--agent=writer", "--timeout=6m", "wider"), 125, "timeout")
	f.wantSaid(f.remit("task", "create", "--agent=writer", "--workspace", f.outside, "wider"), 125, "workspace")
	if tasks := printedJSON[[]api.Task](f, "task", "list"); len(tasks) != 1 || tasks[0].State != api.Done {
		t.Errorf("want one task that is done, got %+v", tasks)
	}
	f.wantSaid(f.remit("task", "comment", id, "well done"), 0)
	f.wantSaid(f.remit("task", "update", id, "--title=renamed"), 0)
	f.wantSaid(f.remit("task", "show", id), 0, "is done", "renamed", "| take a note", "| written", "| well done", "notes.md")
	f.wantSaid(f.remit("task", "diff", id), 0, "+++ b/note", "+take a note")
	f.wantSaid(f.remit("task", "report", id), 0, "completed", "| written")
	f.wantSaid(f.remit("task", "records", id), 0, "succeeded")
	if out := f.remit("task", "output", id, "notes.md"); out != (output{stdout: "noted"}) {
		t.Errorf("the output is %+v", out)
	}
	f.wantSaid(f.remit("spend"), 0, "total")
}

func TestCommandLineJudgesATask(t *testing.T) {
	f := newFixture(t)
	d := f.startDaemon("")
	d.putScript("critic", verdictScript(api.Reject, "too short"), "role: reviewer")
	d.putScript("author", "echo more >> text", f.inWorkspace(), "reviewer: critic")
	id := f.firstLine("task", "create", "--agent=author", "write")
	f.wantSaid(f.remit("task", "follow", id), 1, "needs_human", "| too short", "remit task approve "+id)
	f.wantSaid(f.remit("task", "done", id), 125, "approv")
	read := d.task(id).Work.Digest

	f.wantSaid(f.remit("task", "retry", id), 0)
	f.wantSaid(f.remit("task", "show", id, "--follow", "--json"), 1, `"attempt":2`, `{"type":"summary"`)
	f.wantSaid(f.remit("task", "approve", id, "--work", read), 125)
	f.wantSaid(f.remit("task", "approve", id, "--work", d.task(id).Work.Digest, "--notes=long enough"), 0, "is done")
	f.wantSaid(f.remit("task", "follow", id), 0, "a person", "| long enough")

	id = f.firstLine("task", "create", "--agent=author", "write again")
	d.await(id, api.NeedsHuman)
	f.wantSaid(f.remit("task", "reject", id), 125, "notes")
	f.wantSaid(f.remit("task", "cancel", id), 0, "is cancelled")
}

func TestCommandLineFollowsARequest(t *testing.T) {
	f := newFixture(t)
	d := f.startDaemon("")
	d.putAsker(f.inWorkspace())
	follower := f.command("task", "create", "--agent=asker", "--follow", "ask")
	progress := bufio.NewReader(must(follower.StderrPipe())(f))
	f.check(follower.Start())
	var id string
	for found := false; !found; {
		id, found = strings.CutPrefix(must(progress.ReadString('\n'))(f), "answer with `remit approve ")
	}
	id, _, _ = strings.Cut(id, "`")

	f.policy("version: 1\nrules: [{run: 'true', decision: ask}]\n")
	f.wantSaid(f.remit("run", "--", "true"), 126)
	requests := printedJSON[[]api.Request](f, "approvals")
	if len(requests) != 2 || requests[0].Task != "" || requests[1].ID != id || requests[1].State != approval.Pending {
		t.Fatalf("want a local request and then %s, got %+v", id, requests)
	}
	f.wantSaid(f.remit("approvals", id), 0, "tee -a ran", requests[1].Task)
	f.wantSaid(f.remit("approve", id), 0, "granted")
	f.wantTexts("the progress", string(must(io.ReadAll(progress))(f)), "is done")
	f.check(follower.Wait())

	d.kill()
	f.wantSaid(f.remit("approvals"), 0, requests[0].ID, "cannot reach remitd")
	f.wantSaid(f.remit("refuse", requests[0].ID), 0, "refused")
	f.wantSaid(f.remit("revoke", id), 125, "cannot reach remitd")
}

func TestCommandLineKeepsSchedulesAndTokens(t *testing.T) {
	f := newFixture(t)
	d := f.startDaemon("")
	d.putScript("idle", "true")
	f.wantSaid(f.remit("schedule", "create", "--agent=idle", "--cron=often", "rest"), 125, "often")
	id := f.firstLine("schedule", "create", "--agent=idle", "--cron=@yearly", "--zone=Europe/Paris", "--catch-up=none", "rest")
	f.wantSaid(f.remit("schedule", "pause", id), 0, "is paused")
	f.wantSaid(f.remit("schedule", "list"), 0, id, "paused")
	f.wantSaid(f.remit("schedule", "resume", id), 0, "next due")
	f.wantSaid(f.remit("schedule", "show", id), 0, "@yearly", "Europe/Paris", "none", "| rest")
	task := f.firstLine("schedule", "run", id, "--follow")
	f.wantSaid(f.remit("task", "list", "--schedule", id), 0, task)

	viewer := f.elsewhere()
	viewer.env = append(viewer.env, "REMIT_TOKEN="+f.firstLine("token", "create", "vera", "--role=viewer"))
	f.wantSaid(viewer.remit("schedule", "list", "--url", d.url), 0, id)
	f.wantSaid(viewer.remit("schedule", "remove", id, "--url", d.url), 125, "operator")
	f.wantSaid(f.remit("token", "list"), 0, "vera", "viewer")
	f.wantSaid(f.remit("token", "revoke", "vera"), 0, "is revoked")
	f.wantSaid(viewer.remit("schedule", "list", "--url", d.url), 125, "token")

	f.wantSaid(f.remit("schedule", "remove", id), 0)
	if out := f.remit("schedule", "list", "--json"); out.stdout != "[]\n" {
		t.Errorf("the schedules are %+v", out)
	}
}
