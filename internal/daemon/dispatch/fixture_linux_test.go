package dispatch

import (
	"context"
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/store"
)

// A fixture is a dispatcher without workers. A test claims and ends the runs itself.
type fixture struct {
	*testing.T
	d         *Dispatcher
	admin     Caller
	workspace string
}

func newFixture(t *testing.T) fixture {
	t.Parallel()
	f := fixture{T: t, admin: Caller{Name: "maria", Role: api.Administrator}}
	home, log := t.TempDir(), slog.New(slog.DiscardHandler)
	db, err := store.Open(t.Context(), filepath.Join(home, "remitd.db"), log)
	f.must(err)
	t.Cleanup(func() { f.must(db.Close()) })
	f.d, err = New(Config{DB: db, Environ: []string{"HOME=" + home, "PATH=/usr/bin:/bin"}, Log: log})
	f.must(err)
	f.workspace, err = filepath.EvalSymlinks(t.TempDir())
	f.must(err)
	for _, name := range []string{"a", "b"} {
		f.must(os.Mkdir(filepath.Join(f.workspace, name), 0o700))
	}
	f.putAgent("critic", "role: reviewer")
	f.putAgent("coder", "max_attempts: 3\nworkspace: "+f.workspace)
	f.putAgent("author", "max_attempts: 3\nreviewer: critic\nworkspace: "+f.workspace)
	return f
}

func (f fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) putAgent(name, file string) {
	f.Helper()
	_, err := f.d.PutAgent(f.Context(), f.admin, name, []byte(file))
	f.must(err)
}

func (f fixture) submitAs(c Caller, n api.NewTask) string {
	f.Helper()
	n.Prompt = "Mend the parser"
	task, err := f.d.Submit(f.Context(), c, n, "")
	f.must(err)
	return task.ID
}

func (f fixture) submit(agent string) string { return f.submitAs(f.admin, api.NewTask{Agent: agent}) }

func (f fixture) submitIn(folder string) string {
	return f.submitAs(f.admin, api.NewTask{Agent: "coder", Settings: json.RawMessage(`{"workspace": "` + folder + `"}`)})
}

func (f fixture) task(id string) *store.Task {
	f.Helper()
	t, err := f.d.db.Read(f.Context()).Task(id)
	f.must(err)
	return t
}

func (f fixture) want(id string, state api.State) {
	f.Helper()
	if t := f.task(id); t.State != state {
		f.Fatalf("the task is %s (%s), want %s", t.State, t.Reason, state)
	}
}

func (f fixture) setState(id string, state api.State) error {
	_, err := f.d.Change(f.Context(), f.admin, id, api.TaskChange{State: state}, "")
	return err
}

func (f fixture) job(id string) store.Job { return store.Job{ID: f.task(id).Job, Task: id} }

// deliver returns the run that a job begins, or nil.
func (f fixture) deliver(job store.Job) (r *run) {
	f.Helper()
	f.must(f.d.db.Write(f.Context(), func(tx *store.Tx) (err error) {
		r, err = f.d.claim(tx, job)
		return err
	}))
	if r != nil {
		r.ctx, r.end = context.WithCancelCause(f.Context())
		r.steps.start(r)
		f.Cleanup(func() {
			if !r.finishing.Load() {
				r.steps.stop()
			}
		})
	}
	return r
}

func (f fixture) begin(id string) *run {
	f.Helper()
	job := f.job(id)
	if job.ID == 0 {
		f.Fatalf("the task has no job: %+v", f.task(id))
	}
	r := f.deliver(job)
	if r == nil {
		f.Fatalf("no run began: %+v", f.task(id))
	}
	return r
}

// complete ends an attempt that changed no file.
func (f fixture) complete(r *run, words string) error {
	report := &agent.Report{Outcome: agent.Completed, Attempts: 1, Result: words, Verification: agent.Verification{Status: agent.NotRun}}
	m := &measured{work: api.Work{Attempt: r.task.Attempts, Result: words, Verification: report.Verification}}
	g, err := r.openGate("", "")
	f.must(err)
	f.must(r.measureFolder(f.Context(), m, g, nil, report))
	return r.finish(result{report: report, measured: m}, r.concludeAttempt)
}

// review runs a task's review, which gives output.
func (f fixture) review(id, output string) {
	f.Helper()
	r := f.begin(id)
	report := &agent.Report{Outcome: agent.Completed, Attempts: 1, Output: json.RawMessage(output), Verification: agent.Verification{Status: agent.NotRun}}
	f.must(r.finish(result{report: report}, r.concludeReview))
}

// loseDaemon expires every lease.
func (f fixture) loseDaemon() { f.must((&reconciler{Dispatcher: f.d}).takeOverAll(f.Context())) }

func asAgent(r *run) Caller { return Caller{Name: "agent " + r.task.Agent, run: r} }
