//go:build linux

package daemon

import (
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/remit/remit/internal/base/scripted"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/test/e2e"
)

// makeSource makes the workspace a repository with the branches main and next.
func (f *fixture) makeSource() {
	f.Helper()
	f.Unconfined(`git init -q; echo old > file; echo doomed > doomed; git add .; git commit -qm first
		git checkout -qb next; echo later > later; git add .; git commit -qm second; git checkout -q main`)
}

// watchSource returns a check that nothing in the workspace has changed since, not even in .git.
func (f *fixture) watchSource() (wantUntouched func()) {
	folders := []string{"../ws"}
	before := f.Fingerprints(folders)
	return func() {
		f.Helper()
		if now := f.Fingerprints(folders); !maps.Equal(before, now) {
			maps.DeleteFunc(now, func(path, mark string) bool { return before[path] == mark })
			f.Errorf("the source was touched: %v", now)
		}
	}
}

func (d *daemon) project(id string) api.Project {
	d.Helper()
	return e2e.Must(d.client.Project(d.Context(), id))(d)
}

// onlyProject waits for the first project, and wants no second.
func (d *daemon) onlyProject() api.Project {
	d.Helper()
	var projects []api.Project
	d.Eventually("a project", func() bool {
		projects = e2e.PrintedJSON[[]api.Project](d.Fixture, "project", "list")
		return len(projects) > 0
	})
	if len(projects) > 1 {
		d.Fatalf("want one project, got %+v", projects)
	}
	return projects[0]
}

func TestProjectLeavesItsSourceAloneUntilExport(t *testing.T) {
	onBothDatabases(t, func(f *fixture, database string) {
		f.makeSource()
		wantUntouched, d := f.watchSource(), f.startDaemon(database)
		d.putScript("coder", obey)
		create := []string{"project", "create", "--agent=coder", "--branch=next", "--key=once", "--title=Renew", "--follow", ".",
			shellTask(`cp later file; git commit -qam mine; rm doomed; printf '\0\1\377' > binary; echo true > tool; chmod +x tool; echo x > ` + f.Workspace + `/file; true`)}
		id := f.firstLine(create...)
		if again := f.firstLine(create...); again != id {
			f.Errorf("one key made the projects %s and %s", id, again)
		}
		project := d.onlyProject()
		if project.Repo != f.Workspace || project.Base != f.Unconfined("git rev-parse next") || !project.Unexported {
			f.Errorf("the project is %+v", project)
		}
		f.WantSaid(f.Remit("project", "watch", id), 0, "is done", "remit project diff "+id, "remit project export "+id)
		f.WantSaid(f.Remit("project", "show", id), 0, "Renew", project.Task, project.OwnBranch, project.Head)
		f.WantSaid(f.Remit("task", "list"), 0, id, "coder")
		f.WantSaid(f.Remit("project", "remove", id), 125, "force")
		applied := f.Unconfined("git clone --no-local -qb next . ../copy; cd ../copy; remit project diff " + id + " | git apply --index; git write-tree")
		f.WantOnDisk(f.Root+"/copy/file", "later\n")
		f.WantOnDisk(f.Root+"/copy/binary", "\x00\x01\xff")
		f.WantOnDisk(f.Root+"/copy/doomed", "")
		wantUntouched()

		branches := f.Unconfined("git rev-parse main next")
		f.WantSaid(f.Remit("project", "export", id, "--branch=main"), 125, "main")
		f.WantSaid(f.Remit("project", "export", id), 0, project.OwnBranch)
		if exported := f.Unconfined("git rev-parse " + project.OwnBranch + "^{tree}"); exported != applied {
			f.Errorf("the branch has the tree %s, and the diff gives %s", exported, applied)
		}
		if now := f.Unconfined("git rev-parse HEAD next; git status --short"); now != branches {
			f.Errorf("the export changed more than its branch: %s", now)
		}
		f.WantSaid(f.Remit("project", "remove", id), 0)
		f.WantSaid(f.Remit("project", "show", id), 125, id)
		f.WantSaid(f.Remit("task", "follow", project.Task), 0, "is done")
		f.WantTexts("the branch", f.Unconfined("git show "+project.OwnBranch+":file"), "later")
	})
}

func TestRejectedProjectIsRetriedInItsClone(t *testing.T) {
	onBothDatabases(t, func(f *fixture, database string) {
		f.makeSource()
		d := f.startDaemon(database)
		d.putScript("critic", "if [ -e tested ]; then "+verdictScript(api.Approve, "sound")+"; else "+verdictScript(api.Reject, "add a test")+"; fi", "role: reviewer")
		d.putScript("coder", "echo round >> file; if grep -q 'add a test'; then echo yes > tested; fi", "reviewer: critic", "max_attempts: 2")
		id := f.firstLine("project", "create", "--agent=coder", "--follow", f.Workspace, "work")
		f.wantRuns(d.task(d.project(id).Task), "attempt completed", "review completed", "attempt completed", "review completed")
		f.WantSaid(f.Remit("project", "diff", id), 0, " old\n+round\n+round\n", "+yes")
		f.WantSaid(f.Remit("project", "export", id, "--branch=first"), 0, "first")

		f.WantSaid(f.Remit("project", "follow-up", "--follow", id, "once more"), 0, "remit project export "+id)
		f.WantSaid(f.Remit("task", "show", d.project(id).Task), 0, "| once more", id)
		f.WantSaid(f.Remit("project", "remove", id), 125, "force")
		f.WantSaid(f.Remit("project", "export", id, "--branch=first"), 0)
		if rounds := strings.Count(f.Unconfined("git show first:file"), "round"); rounds != 3 {
			f.Errorf("the branch holds %d rounds, want 3", rounds)
		}
	})
}

func TestStoppedProjectKeepsItsWork(t *testing.T) {
	onBothDatabases(t, func(f *fixture, database string) {
		f.makeSource()
		d, working := f.startDaemon(database), f.Latch("working")
		d.putScript("coder", "echo half > file; "+working.Wait())
		id := f.firstLine("project", "create", "--agent=coder", ".", "work")
		working.AwaitReached()
		f.WantSaid(f.Remit("project", "remove", id), 125, "force")
		f.WantSaid(f.Remit("project", "stop", id), 0, "is cancelled")
		working.AwaitDeserted()
		f.WantSaid(f.Remit("project", "watch", id), 1, "is cancelled")
		f.Eventually("the work to be kept", func() bool { return !d.task(d.project(id).Task).Runs[0].Ended.IsZero() })
		f.WantSaid(f.Remit("project", "diff", id), 0, "+half")
		f.WantSaid(f.Remit("project", "export", id), 125, "force")
		f.WantSaid(f.Remit("project", "export", id, "--force", "--branch=half"), 0)
		f.WantTexts("the branch", f.Unconfined("git show half:file"), "half")

		running := f.firstLine("project", "create", "--agent=coder", ".", "work")
		working.AwaitReached()
		f.WantSaid(f.Remit("project", "remove", running, "--force"), 0)
		working.AwaitDeserted()
		if left := d.onlyProject(); left.ID != id {
			f.Errorf("the project that is left is %+v", left)
		}
	})
}

func TestFollowUpWaitsForTheCurrentRound(t *testing.T) {
	f := newFixture(t)
	f.makeSource()
	d, working := f.startDaemon(""), f.Latch("working")
	d.putScript("coder", "grep -c 'one more thing' >> file; "+working.Wait())
	id := f.firstLine("project", "create", "--agent=coder", ".", "work")
	working.AwaitReached()
	followUp := f.startFollower("project", "follow-up", "--follow", id, "one more thing")
	followUp.readTo("is running")
	working.Open()
	f.WantSaid(followUp.finish(), 0, "run     2 (attempt, coder): completed")
	f.WantSaid(f.Remit("project", "diff", id), 0, " old\n+0\n+1\n")
}

func TestProjectRefusesBadInput(t *testing.T) {
	f := newFixture(t)
	f.makeSource()
	d := f.startDaemon("")
	d.putScript("coder", "echo new > file", "timeout: 5m")
	d.putAgent("boss", "role: worker")
	create := func(args ...string) e2e.Output {
		return f.Remit(append([]string{"project", "create", "--follow"}, args...)...)
	}
	f.WantSaid(create(".", "work"), 125, "--agent")
	f.WantSaid(create("--agent=boss", ".", "work"), 125, "coder")
	f.WantSaid(create("--agent=coder", "--timeout=6m", ".", "work"), 125, "timeout")
	f.WantSaid(create("--agent=coder", "--workspace=.", ".", "work"), 125, "--workspace")
	for cause, out := range map[string]e2e.Output{
		"absent":  create("--agent=coder", "--branch=absent", ".", "work"),
		f.Outside: create("--agent=coder", f.Outside, "work"),
	} {
		if out.Status == 0 || !strings.Contains(out.Stdout+out.Stderr, cause) {
			f.Errorf("want a failure that names %s, got %+v", cause, out)
		}
	}
	f.wantProblem(e2e.Refusal(d.client.AddProject(f.Context(), api.NewProject{Agent: "coder", Repo: "ws", Prompt: "work"}, "")), http.StatusUnprocessableEntity)

	id := f.firstLine("project", "create", "--agent=coder", "--follow", ".", "work")
	viewer := d.as(e2e.Must(d.client.AddToken(f.Context(), api.NewToken{Name: "vera", Role: api.Viewer}))(f))
	f.WantTexts("a viewer's diff", string(e2e.Must(viewer.ProjectDiff(f.Context(), id))(f)), "+new")
	f.wantProblem(e2e.Refusal(viewer.Export(f.Context(), id, api.NewExport{})), http.StatusForbidden)
	f.wantProblem(e2e.Refusal(viewer.FollowUp(f.Context(), id, api.FollowUp{Prompt: "more"}, "")), http.StatusForbidden)
	f.wantProblem(e2e.Refusal(viewer.StopProject(f.Context(), id)), http.StatusForbidden)
	f.wantProblem(viewer.RemoveProject(f.Context(), id, true), http.StatusForbidden)
	f.WantSaid(f.Remit("project", "remove", id, "--force"), 0)
}

func TestFollowUpResumesTheSessionOnAnotherMachine(t *testing.T) {
	f := newFixture(t)
	f.makeSource()
	model := f.ScriptModel(scripted.Script{"BEGIN": {
		e2e.ShellCall("echo fir''st > file; cat file"), scripted.Say("Begun."),
		e2e.ShellCall("echo second >> file"), scripted.Say("Finished."),
	}})
	database := f.postgres()
	d := f.startDaemon(database)
	d.putAgent("coder", "tools: [Bash]")
	id := f.firstLine("project", "create", "--agent=coder", "--follow", ".", "BEGIN the work")
	d.stop()

	d = f.elsewhere().startDaemon(database)
	d.WantSaid(d.Remit("project", "follow-up", "--follow", id, "Now finish it"), 0, "| Finished.")
	f.WantIn(string(f.LastAsked(model, "BEGIN").Body), "Begun.", "Now finish it")
	f.WantTexts("the earlier command's result", f.Told(model, "BEGIN")[0].Text, "first")
	d.WantSaid(d.Remit("project", "diff", id), 0, "-old\n+first\n+second\n")
}
