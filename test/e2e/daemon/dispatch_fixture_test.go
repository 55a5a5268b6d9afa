//go:build linux

package daemon

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/client"
	"github.com/remit/remit/test/e2e"
)

// example returns the files of one of the repository's examples.
func example(name string) fs.FS { return os.DirFS(filepath.Join(e2e.BinDir, "../examples", name)) }

// obey is an agent's command that runs the line of its prompt that [shellTask] made.
const obey = `prompt=$(cat); eval "$(sed -n 's/^.*RUN: //p;T;q' <<<"$prompt")"`

func shellTask(script string) string { return "RUN: " + script }

// putScript defines an agent that is a script. The settings are lines of its file.
func (d *daemon) putScript(name, script string, settings ...string) {
	d.Helper()
	d.putAgent(name, "runtime: command\ncommand: %q\n%s\n", script, strings.Join(settings, "\n"))
}

// verdictScript is a reviewer's command that prints a verdict.
func verdictScript(decision api.Decision, notes string) string {
	return fmt.Sprintf(`echo '{"decision": %q, "notes": %q}'`, decision, notes)
}

func (f *fixture) wantProblem(err error, status int, texts ...string) {
	f.Helper()
	if api.StatusOf(err) != status {
		f.Fatalf("got %v (status %d), want status %d", err, api.StatusOf(err), status)
	}
	f.WantTexts("the problem", err.Error(), texts...)
}

func (d *daemon) setState(id string, state api.State) error {
	return e2e.Refusal(d.client.Change(d.Context(), id, api.TaskChange{State: state}, ""))
}

// wantRuns compares a task's runs with lines like "attempt completed".
func (f *fixture) wantRuns(task api.TaskDetail, want ...string) {
	f.Helper()
	var got []string
	for _, run := range task.Runs {
		got = append(got, string(run.Kind)+" "+run.Outcome)
	}
	if !slices.Equal(got, want) {
		f.Errorf("the runs of %q are %q, want %q: %+v", task.Title, got, want, task.Runs)
	}
}

// history lists the states that a task's events show it in, in turn.
func (d *daemon) history(id string) (states []api.State) {
	d.Helper()
	for _, event := range e2e.Must(d.client.Events(d.Context(), api.EventFilter{Task: id, Limit: api.MaxPage}))(d).Events {
		if event.Type == api.TaskEvent {
			states = append(states, event.Task.State)
		}
	}
	return slices.Compact(states)
}

func (d *daemon) wantHistory(id string, want ...api.State) {
	d.Helper()
	if got := d.history(id); !slices.Equal(got, want) {
		d.Errorf("task %s was %v, want %v", id, got, want)
	}
}

func (d *daemon) tasks(filter api.TaskFilter) []api.Task {
	d.Helper()
	filter.Limit = api.MaxPage
	return e2e.Must(d.client.Tasks(d.Context(), filter))(d).Tasks
}

// elsewhere is another machine: it has a home of its own, and sees the same folders.
func (f *fixture) elsewhere() *fixture {
	other := fixture{new(*f.Fixture)}
	other.Home = e2e.Must(os.MkdirTemp(f.Root, "home-"))(f)
	other.Env = append(slices.Clone(f.Env), "HOME="+other.Home)
	return &other
}

// as returns the client of another token's holder.
func (d *daemon) as(token api.Token) *client.Client {
	c := e2e.Must(client.New(d.url, token.Secret))(d)
	d.Cleanup(c.Close)
	return c
}

// name is what runs call the daemon.
func (d *daemon) name() string {
	d.Helper()
	return e2e.Must(d.client.Health(d.Context()))(d).Worker
}
