//go:build linux

package daemon

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/remit/remit/internal/base/scripted"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/test/e2e"
)

// A reviewer's prompt quotes the coder's, so its marker is the longer one.
const (
	personAsks    = "Add this repository and scan it"
	conductorAsks = "Have the shop scanned"
	workerAsks    = "Look for unsafe calls"
	reviewAsks    = "Review another agent's work"
)

func (f *fixture) shop() string { return f.Workspace + "/shop" }

func (d *daemon) setUpConductor() {
	d.Helper()
	d.Check(os.CopyFS(d.Workspace, example("conductor")))
	d.Unconfined("./setup")
}

func remitCall(tool, format string, args ...any) scripted.Turn {
	return scripted.Call("mcp__remit__"+tool, fmt.Sprintf(format, args...))
}

func conductorTurns(answer string) []scripted.Turn {
	return []scripted.Turn{
		remitCall("create_task", `{"agent": "worker", "title": "Scan", "prompt": %q}`, conductorAsks),
		scripted.Say("A worker has it."),
		scripted.Say(answer),
	}
}

func startProject(repo string) scripted.Turn {
	return remitCall("create_project", `{"repo": %q, "prompt": %q}`, repo, workerAsks)
}

// awaitWaiting waits for a task to wait for its children.
func (d *daemon) awaitWaiting(id string) (task api.TaskDetail) {
	d.Helper()
	d.Eventually("task "+id+" to wait", func() bool {
		task = d.task(id)
		return task.Waiting || task.State.AtRest()
	})
	if !task.Waiting || task.State != api.Running {
		d.Fatalf("the task is %s (%s), and does not wait; its runs: %+v", task.State, task.Reason, task.Runs)
	}
	return task
}

func timesAsked(model *scripted.Model, marker string) int {
	return len(slices.DeleteFunc(model.Requests(), func(r scripted.Request) bool { return r.Marker != marker }))
}

// A follower is a remit that has printed an ID and follows a task, with its two streams as one.
type follower struct {
	*exec.Cmd
	f      *fixture
	output *bufio.Reader
	id     string
}

func (f *fixture) startFollower(args ...string) *follower {
	f.Helper()
	c := &follower{Cmd: f.Command(args...), f: f}
	c.output = bufio.NewReader(e2e.Must(c.StdoutPipe())(f))
	c.Stderr = c.Stdout
	f.Check(c.Start())
	giveUp := time.AfterFunc(2*e2e.WaitLimit, func() { _ = c.Process.Kill() }) // It may have ended already.
	f.Cleanup(func() { giveUp.Stop() })
	c.id = c.readTo("")
	return c
}

// readTo returns what follows text in the next line that has it.
func (c *follower) readTo(text string) string {
	c.f.Helper()
	for read := ""; ; {
		line, err := c.output.ReadString('\n')
		if read += line; err != nil {
			c.f.Fatalf("remit ended before %q:\n%s", text, read)
		}
		if _, rest, found := strings.Cut(line, text); found {
			return strings.TrimSpace(rest)
		}
	}
}

func (c *follower) finish() e2e.Output {
	rest := e2e.Must(io.ReadAll(c.output))(c.f)
	_ = c.Wait() // Its status is in ProcessState.
	return e2e.Output{Stdout: string(rest), Status: c.ProcessState.ExitCode()}
}

func TestExampleConductorAcrossARestart(t *testing.T) {
	onBothDatabases(t, func(f *fixture, database string) {
		var (
			project              atomic.Pointer[api.Project]
			reviewing, restarted = atomic.Bool{}, make(chan struct{})
		)
		model := f.ScriptModel(scripted.Script{
			personAsks: conductorTurns("The shop runs what its customers type."),
			conductorAsks: {
				startProject(f.shop()), scripted.Say("A project has it."),
				{Compose: func(scripted.Request) []scripted.Block {
					return remitCall("get_diff", `{"id": %q}`, project.Load().ID).Content
				}},
				scripted.Say("The scan found one call of eval."),
			},
			workerAsks: {e2e.ShellCall("grep -n eval *.js > SCAN.md"), scripted.Say("See SCAN.md.")},
			reviewAsks: {
				e2e.After(func(scripted.Request) {
					reviewing.Store(true)
					select {
					case <-restarted:
					case <-f.Context().Done():
					}
				}, scripted.Call("Grep", `{"pattern": "eval", "glob": "SCAN.md", "output_mode": "content"}`)),
				scripted.Call("StructuredOutput", `{"decision": "approve", "notes": "That is so."}`), scripted.Say("Reviewed."),
			},
		})
		d := f.startDaemon(database, "--workers=1", e2e.ShortLease)
		d.setUpConductor()
		wantUntouched := f.watchSource()
		conduct := f.startFollower("conduct", personAsks)
		worker := d.awaitWaiting(d.awaitWaiting(conduct.id).Children[0].ID)
		project.Store(new(d.onlyProject()))
		id := project.Load().ID
		f.Eventually("the review", reviewing.Load)

		conduct.readTo("is in_review")
		f.Check(conduct.Process.Signal(os.Interrupt))
		f.WantSaid(conduct.finish(), 130, "goes on", "remit task follow "+conduct.id)
		f.WantSaid(f.Remit("task", "show", worker.ID), 0, "running (waiting)", "role       worker")
		d.kill()
		if c, w := timesAsked(model, personAsks), timesAsked(model, conductorAsks); c != 2 || w != 2 {
			f.Errorf("by the review, the conductor asked the model %d times and the worker %d, want 2 each", c, w)
		}
		close(restarted)
		next := f
		if !strings.HasPrefix(database, "sqlite:") {
			next = f.elsewhere()
			f.Check(os.Rename(f.Home, f.Root+"/lost"))
		}
		d = next.startDaemon(database, d.flags...)

		d.await(conduct.id, api.Done)
		f.WantSaid(d.Remit("task", "follow", conduct.id), 0, "| The shop runs what its customers type.",
			"\n  "+worker.ID, "\n    "+project.Load().Task, "remit project diff "+id, "remit project export "+id)
		if c, w := timesAsked(model, personAsks), timesAsked(model, conductorAsks); c != 3 || w != 4 {
			f.Errorf("in all, the conductor asked the model %d times and the worker %d, want 3 and 4", c, w)
		}
		f.WantTexts("what the reviewer read", f.Told(model, reviewAsks)[0].Text, "return eval(formula)")
		f.WantTexts("the diff that the worker read", f.Told(model, conductorAsks)[1].Text, "return eval(formula)")
		f.WantIn(string(f.LastAsked(model, conductorAsks).Body), "(project "+id+") is done", "See SCAN.md.")
		f.WantIn(string(f.LastAsked(model, personAsks).Body), worker.ID+" is done", "one call of eval")
		var spent float64
		for _, task := range d.tasks(api.TaskFilter{Root: conduct.id}) {
			if task.Attempts != 1 || task.State != api.Done {
				f.Errorf("want one attempt that is done, got %+v", task)
			}
			for _, run := range d.task(task.ID).Runs {
				spent += run.CostUSD
			}
		}
		f.WantCost("the request", d.task(conduct.id).CostUSD, spent)

		wantUntouched()
		f.WantSaid(d.Remit("project", "export", id, "--branch=scan"), 0)
		f.WantTexts("the branch", f.Unconfined("git -C shop show scan:SCAN.md"), "return eval(formula)")
	})
}

func TestWorkerCannotReadTheCodeItself(t *testing.T) {
	f := newFixture(t)
	f.Unconfined("git init -q ../outside; git -C ../outside commit -q --allow-empty -m first")
	const pointer = "mcp__remit__create_project"
	tries := []struct {
		turn scripted.Turn
		want string
	}{
		{e2e.ShellCall("git clone " + f.shop() + " copy && cat copy/discount.js"), pointer},
		{e2e.ReadStep(f.shop() + "/discount.js").Turn, pointer},
		{scripted.Call("Grep", fmt.Sprintf(`{"pattern": "eval", "path": %q, "output_mode": "content"}`, f.shop())), pointer},
		{remitCall("create_task", `{"agent": "coder", "prompt": "Print discount.js", "settings": {"workspace": %q}}`, f.shop()), pointer},
		{startProject(f.Outside), "repos"},
	}
	var turns []scripted.Turn
	for _, try := range tries {
		turns = append(turns, try.turn)
	}
	model := f.ScriptModel(scripted.Script{personAsks: conductorTurns("Nothing was scanned."), conductorAsks: append(turns, scripted.Say("I could not."))})
	d := f.startDaemon("", "--workers=1")
	f.WantSaid(f.Remit("conduct", personAsks), 125, "no agent has the role conductor")
	d.setUpConductor()
	f.WantSaid(f.Remit("conduct", personAsks), 0, "| Nothing was scanned.")

	last := f.LastAsked(model, conductorAsks)
	if len(last.ToolResults) != len(tries) {
		f.Fatalf("the worker got %d results for %d calls", len(last.ToolResults), len(tries))
	}
	for i, try := range tries {
		if got := last.ToolResults[i]; !got.IsError || !strings.Contains(got.Text, try.want) {
			f.Errorf("%s: want a refusal that names %s, got %+v", try.turn.Content[0].Tool, try.want, got)
		}
	}
	f.WantIn(last.System, pointer)
	for _, request := range model.Requests() {
		f.WantTexts("a request to the model", string(request.Body), "!eval(formula)")
	}
	if tasks, projects := d.tasks(api.TaskFilter{}), e2e.PrintedJSON[[]api.Project](f.Fixture, "project", "list"); len(tasks) != 2 || len(projects) > 0 {
		f.Errorf("want only the conductor and the worker, got %+v and %+v", tasks, projects)
	}
}
