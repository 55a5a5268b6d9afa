//go:build linux

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/gate"
	"github.com/remit/remit/internal/sandbox"
	"github.com/remit/remit/test/e2e"
)

func init() {
	e2e.Probes["leaseholder"] = holdLease
	e2e.Probes["many-runs"] = runMany
}

// holdLease stands in for a daemon that runs one script.
func holdLease(args []string) error {
	g, err := gate.Open(gate.Options{Environ: os.Environ()})
	if err != nil {
		return err
	}
	defer sandbox.KeepWarm(2)()
	_, err = g.Run(context.Background(), action.Action{Argv: []string{"sh", "-c", args[0]}}, gate.Streams{
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
		Setup: gate.Setup{Lease: func() time.Duration { return 300 * time.Millisecond }},
	})
	return err
}

// descendantsOf returns the processes beneath pid that have the given name, or any.
func descendantsOf(pid int, name string) (found []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list) // The thread may have ended.
		for field := range strings.FieldsSeq(string(children)) {
			child, _ := strconv.Atoi(field)
			if stat, _ := os.ReadFile("/proc/" + field + "/stat"); name == "" || strings.Contains(string(stat), "("+name+")") {
				found = append(found, child)
			}
			found = append(found, descendantsOf(child, name)...)
		}
	}
	return found
}

// allIn reports whether each process is in one of the states. One that is gone counts as Z.
func allIn(states string, pids []int) bool {
	return !slices.ContainsFunc(pids, func(pid int) bool {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		if _, rest, ok := strings.Cut(string(stat), ") "); ok {
			return !strings.Contains(states, rest[:1])
		}
		return !strings.Contains(states, "Z")
	})
}

// pollFor waits for a change in the kernel of which nothing gives notice.
func pollFor(what string, done func() bool) error {
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			return errors.New("waited in vain for " + what)
		}
	}
	return nil
}

func TestPausedHostFreezesItsCommand(t *testing.T) {
	f := newFixture(t)
	host := exec.CommandContext(t.Context(), e2e.BinDir+"/probe", "leaseholder", "setsid sh -c 'echo ready; exec sleep 600' & read line; echo $line; wait")
	host.Dir, host.Env = f.Workspace, f.Env
	run := f.StartLiveCommand(host)
	var tree []int
	f.Check(pollFor("the command, its init and two spares", func() bool {
		tree = slices.Concat(descendantsOf(host.Process.Pid, "sh"), descendantsOf(host.Process.Pid, "sleep"))
		return len(tree) == 2 && len(descendantsOf(host.Process.Pid, "")) == 5
	}))
	freeze := func() {
		f.Check(host.Process.Signal(syscall.SIGSTOP))
		f.Check(pollFor("the freeze", func() bool { return allIn("T", tree) }))
	}

	freeze()
	fmt.Fprintln(run.Stdin, "thawed")
	f.Check(host.Process.Signal(syscall.SIGCONT))
	run.WantLine("thawed")
	f.Check(pollFor("the thaw", func() bool { return allIn("S", tree) }))

	freeze()
	all := descendantsOf(host.Process.Pid, "")
	f.Check(host.Process.Kill())
	_ = host.Wait() // It was killed.
	f.Check(pollFor("the end of every process", func() bool { return allIn("Z", all) }))
}

func TestCommandWaitsForItsLease(t *testing.T) {
	f := newFixture(t)
	// The lease is lost before the gate looks, or while the sandbox is made.
	for good := range int64(2) {
		for _, comesBack := range []bool{false, true} {
			ctx, cancel := context.WithCancel(t.Context())
			var calls atomic.Int64
			rec, out := f.RunThrough(ctx, f.OpenGate(), "echo ran", gate.Setup{Lease: func() time.Duration {
				switch call := calls.Add(1); {
				case call <= good, call > 10 && comesBack:
					return time.Hour
				case call > 10:
					cancel()
				}
				return 0
			}})
			cancel()
			if comesBack && out != "ran\n" || !comesBack && (out != "" || rec.Outcome != record.Interrupted) || calls.Load() <= 10 {
				t.Errorf("good for %d calls, back %v: printed %q after %d calls; %s%s", good, comesBack, out, calls.Load(), e2e.Facts(rec), rec.Error)
			}
		}
	}
}

func TestCancellingAFrozenCommandKillsIt(t *testing.T) {
	f := newFixture(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	rec, out := f.RunThrough(ctx, f.OpenGate(), "trap 'echo cleaning' TERM CONT; touch ready; sleep 600 & wait", gate.Setup{Lease: func() time.Duration {
		if _, err := os.Stat(f.Workspace + "/ready"); err != nil {
			return time.Hour
		}
		cancel()
		return 0
	}})
	if rec.Outcome != record.Interrupted || rec.Signal != "SIGKILL" || out != "" {
		t.Errorf("printed %q; %s", out, e2e.Facts(rec))
	}
}

// runMany checks that concurrent runs, some on dead spares, leave nothing in the process.
func runMany([]string) error {
	debug.SetGCPercent(-1) // The collector would close a forgotten file.
	g, err := gate.Open(gate.Options{Environ: os.Environ()})
	if err != nil {
		return err
	}
	round := func() error {
		defer sandbox.KeepWarm(2)()
		var spares []int
		errs := make([]error, 4)
		if err := pollFor("the spares", func() bool { spares = descendantsOf(os.Getpid(), "remit-init"); return len(spares) == 2 }); err != nil {
			return err
		}
		if err := syscall.Kill(spares[0], syscall.SIGKILL); err != nil {
			return err
		}
		var runs sync.WaitGroup
		for i := range errs {
			runs.Go(func() {
				rec, err := g.InSession(record.NewID()).Run(context.Background(), action.Action{Argv: []string{"touch", "file"}}, gate.Streams{
					Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Setup: gate.Setup{Lease: func() time.Duration { return time.Minute }},
				})
				if errs[i] = err; err == nil && rec.Outcome != record.Succeeded {
					errs[i] = errors.New(e2e.Facts(rec) + rec.Error)
				}
			})
		}
		runs.Wait()
		return errors.Join(errs...)
	}
	goroutines := runtime.NumGoroutine()
	settled := func() bool { return runtime.NumGoroutine() <= goroutines && len(descendantsOf(os.Getpid(), "")) == 0 }
	// The first round opens what the runtime keeps.
	if err := errors.Join(round(), pollFor("goroutines and children to end", settled)); err != nil {
		return err
	}
	before := openFiles()
	err = errors.Join(round(), round(), pollFor("goroutines, children and files to go", func() bool { return settled() && len(openFiles()) <= len(before) }))
	if err != nil {
		fmt.Println("open before:", before, "and now:", openFiles(), "children:", descendantsOf(os.Getpid(), ""))
		return errors.Join(err, pprof.Lookup("goroutine").WriteTo(os.Stdout, 1))
	}
	return nil
}

func openFiles() (names []string) {
	entries, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		name, _ := os.Readlink("/proc/self/fd/" + entry.Name())
		names = append(names, name)
	}
	return names
}

func TestRunsLeaveNothingInTheirHost(t *testing.T) {
	f := newFixture(t)
	host := exec.CommandContext(t.Context(), e2e.BinDir+"/probe", "many-runs")
	host.Dir, host.Env = f.Workspace, f.Env
	if out, err := host.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}
