//go:build linux

package daemon

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/remit/remit/internal/base/state"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/client"
	"github.com/remit/remit/test/e2e"
	"github.com/remit/remit/test/pgtest"
)

// sharedPostgres starts when a test first needs it.
var sharedPostgres struct {
	sync.Once
	server *pgtest.Server
	err    error
}

func newPostgres() (*pgtest.Server, error) { return pgtest.New("fsync=off", "max_connections=300") }

func closeSharedPostgres() error {
	if sharedPostgres.server == nil {
		return nil
	}
	return sharedPostgres.server.Close()
}

// postgres returns the URL of an empty database.
func (f *fixture) postgres() string {
	f.Helper()
	sharedPostgres.Do(func() { sharedPostgres.server, sharedPostgres.err = newPostgres() })
	f.Check(sharedPostgres.err)
	return e2e.Must(sharedPostgres.server.NewDatabase(f.Context()))(f)
}

// onBothDatabases runs test with the URL of an empty SQLite database, and of a PostgreSQL one.
func onBothDatabases(t *testing.T, test func(f *fixture, database string)) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) {
		f := newFixture(t)
		test(f, "sqlite:"+f.Root+"/remitd.db")
	})
	t.Run("postgres", func(t *testing.T) {
		f := newFixture(t)
		test(f, f.postgres())
	})
}

// getenv reads the fixture's environment, in which the last setting wins.
func (f *fixture) getenv(name string) string {
	for _, setting := range slices.Backward(f.Env) {
		if value, ok := strings.CutPrefix(setting, name+"="); ok {
			return value
		}
	}
	return ""
}

// A daemon is a running remitd, and an administrator's client of it.
type daemon struct {
	*fixture
	client     *client.Client
	url, token string

	database string
	flags    []string
	cmd      *exec.Cmd
	ended    chan struct{}

	logging sync.Mutex
	log     strings.Builder
}

// startDaemon starts remitd with the fixture's environment, in which remit then finds it.
// An empty database is the default one. If the test fails, it prints the daemon's log.
func (f *fixture) startDaemon(database string, flags ...string) *daemon {
	f.Helper()
	d := &daemon{fixture: f, database: database, flags: flags, ended: make(chan struct{})}
	d.cmd = exec.Command(e2e.BinDir+"/remitd", append([]string{"--listen=127.0.0.1:0"}, flags...)...)
	if database != "" {
		d.cmd.Args = append(d.cmd.Args, "--database="+database)
	}
	d.cmd.Dir, d.cmd.Env, d.cmd.SysProcAttr = f.Root, f.Env, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	stderr := e2e.Must(d.cmd.StderrPipe())(f)
	started, listening := make(chan error), make(chan string, 1)
	go func() {
		runtime.LockOSThread() // The parent-death signal comes when the starting thread ends.
		defer close(d.ended)
		started <- d.cmd.Start()
		d.readLog(stderr, listening)
		_ = d.cmd.Wait() // Its status is in ProcessState.
	}()
	f.Check(<-started)
	f.Cleanup(func() {
		under := e2e.ProcessesUnder(d.cmd.Process.Pid)
		d.kill()
		if f.Failed() {
			f.Logf("the log of remitd at %s:\n%s", d.url, d.logged())
		}
		f.AwaitGone(under) // They could still write in the folder that is removed next.
	})
	select {
	case d.url = <-listening:
	case <-d.ended:
		f.Fatal("remitd ended before it listened")
	case <-time.After(e2e.WaitLimit):
		f.Fatal("remitd does not listen")
	}
	if d.token = f.getenv("REMIT_TOKEN"); d.token == "" {
		d.token = strings.TrimSpace(string(e2e.Must(os.ReadFile(e2e.Must(state.Find(f.getenv))(f).TokenFile()))(f)))
	}
	d.client = e2e.Must(client.New(d.url, d.token))(f)
	f.Cleanup(d.client.Close)
	return d
}

func (d *daemon) readLog(stderr io.Reader, listening chan<- string) {
	for lines := bufio.NewReader(stderr); ; {
		line, err := lines.ReadBytes('\n')
		d.logging.Lock()
		d.log.Write(line)
		d.logging.Unlock()
		var entry struct{ Msg, URL string }
		if json.Unmarshal(line, &entry) == nil && entry.Msg == "listening" {
			listening <- entry.URL
		}
		if err != nil {
			return
		}
	}
}

// logged returns the log so far.
func (d *daemon) logged() string {
	d.logging.Lock()
	defer d.logging.Unlock()
	return d.log.String()
}

func (d *daemon) awaitLog(text string) {
	d.Helper()
	d.Eventually(fmt.Sprintf("%q in the log", text), func() bool { return strings.Contains(d.logged(), text) })
}

// signal pauses the daemon with SIGSTOP, for one.
func (d *daemon) signal(signal syscall.Signal) {
	d.Helper()
	d.Check(d.cmd.Process.Signal(signal))
}

func (d *daemon) kill() {
	_ = d.cmd.Process.Kill() // It may have ended already.
	<-d.ended
}

// stop wants a graceful stop to succeed.
func (d *daemon) stop() {
	d.Helper()
	d.signal(syscall.SIGTERM)
	d.awaitExit()
}

func (d *daemon) awaitExit() {
	d.Helper()
	select {
	case <-d.ended:
	case <-time.After(e2e.WaitLimit):
		d.Fatal("remitd does not stop")
	}
	if !d.cmd.ProcessState.Success() {
		d.Fatalf("remitd ended with %v", d.cmd.ProcessState)
	}
}

// restart kills the daemon if it still runs, and returns its successor.
func (d *daemon) restart() *daemon {
	d.Helper()
	d.kill()
	return d.startDaemon(d.database, d.flags...)
}

func (d *daemon) putAgent(name, format string, args ...any) {
	d.Helper()
	e2e.Must(d.client.PutAgent(d.Context(), name, fmt.Appendf(nil, format, args...)))(d)
}

// submit returns the new task's ID.
func (d *daemon) submit(agent, prompt string) string {
	d.Helper()
	return d.submitTask(api.NewTask{Agent: agent, Prompt: prompt})
}

func (d *daemon) submitTask(task api.NewTask) string {
	d.Helper()
	return e2e.Must(d.client.Submit(d.Context(), task, ""))(d).ID
}

func (d *daemon) task(id string) api.TaskDetail {
	d.Helper()
	return e2e.Must(d.client.Task(d.Context(), id))(d)
}

// await waits for a task to be in a state, and fails as soon as it comes to rest in another.
func (d *daemon) await(id string, want api.State) (task api.TaskDetail) {
	d.Helper()
	d.Eventually(fmt.Sprintf("task %s to be %s", id, want), func() bool {
		task = d.task(id)
		return task.State == want || task.State.AtRest()
	})
	if task.State != want {
		d.Fatalf("the task is %s (%s), want %s; its runs: %+v", task.State, task.Reason, want, task.Runs)
	}
	return task
}
