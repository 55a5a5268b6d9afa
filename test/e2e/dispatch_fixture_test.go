//go:build linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/client"
)

// obey is an agent's command that runs the line of its prompt that [shellTask] made.
const obey = `prompt=$(cat); eval "$(sed -n 's/^.*RUN: //p;T;q' <<<"$prompt")"`

func shellTask(script string) string { return "RUN: " + script }

// putScript defines an agent that is a script. The settings are lines of its file.
func (d *daemon) putScript(name, script string, settings ...string) {
	d.Helper()
	d.putAgent(name, "runtime: command\ncommand: %q\n%s\n", script, strings.Join(settings, "\n"))
}

func (f *fixture) inWorkspace() string { return "workspace: " + f.workspace }

// verdictScript is a reviewer's command that prints a verdict.
func verdictScript(decision api.Decision, notes string) string {
	return fmt.Sprintf(`echo '{"decision": %q, "notes": %q}'`, decision, notes)
}

// A latch holds a sandboxed script until the test opens it.
type latch struct {
	*fixture
	path string
}

func (f *fixture) latch(name string) latch {
	f.write(f.outside+"/hold", `until [ -e "$1" ]; do sleep 0.1; done`)
	return latch{f, f.outside + "/" + name}
}

// wait is the command that waits at the latch.
func (l latch) wait() string { return "sh " + l.outside + "/hold " + l.path }

func (l latch) open() { l.write(l.path, "") }

// waiting lists the processes at the latch, as /proc/PID.
func (l latch) waiting() (found []string) {
	for _, path := range must(filepath.Glob("/proc/[0-9]*/cmdline"))(l) {
		if line, _ := os.ReadFile(path); string(line) == strings.ReplaceAll(l.wait()+" ", " ", "\x00") {
			found = append(found, filepath.Dir(path))
		}
	}
	return found
}

func (l latch) awaitReached() {
	l.Helper()
	l.eventually("a process at "+l.path, func() bool { return len(l.waiting()) > 0 })
}

func (l latch) awaitDeserted() {
	l.Helper()
	l.eventually("no process at "+l.path, func() bool { return len(l.waiting()) == 0 })
}

// refusal drops the value of a call that is to fail.
func refusal[T any](_ T, err error) error { return err }

func (f *fixture) wantProblem(err error, status int, texts ...string) {
	f.Helper()
	if api.StatusOf(err) != status {
		f.Fatalf("got %v (status %d), want status %d", err, api.StatusOf(err), status)
	}
	f.wantTexts("the problem", err.Error(), texts...)
}

func (d *daemon) setState(id string, state api.State) error {
	return refusal(d.client.Change(d.Context(), id, api.TaskChange{State: state}))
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
	for _, event := range must(d.client.Events(d.Context(), api.EventFilter{Task: id, Limit: api.MaxPage}))(d).Events {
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
	return must(d.client.Tasks(d.Context(), filter))(d).Tasks
}

// elsewhere is another machine: it has a home of its own, and sees the same folders.
func (f *fixture) elsewhere() *fixture {
	other := *f
	other.home = must(os.MkdirTemp(f.root, "home-"))(f)
	other.env = append(slices.Clone(f.env), "HOME="+other.home)
	return &other
}

// as returns the client of another token's holder.
func (d *daemon) as(token api.Token) *client.Client {
	c := must(client.New(d.url, token.Secret))(d)
	d.Cleanup(c.Close)
	return c
}

// name is what runs call the daemon.
func (d *daemon) name() string {
	d.Helper()
	return must(d.client.Health(d.Context()))(d).Worker
}
