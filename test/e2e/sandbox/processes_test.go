//go:build linux

package sandbox

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/test/e2e"
)

func init() {
	e2e.Probes["refused-calls"] = func([]string) error {
		_, _, ring := unix.Syscall(unix.SYS_IO_URING_SETUP, 1, 0, 0)
		_, vsock := unix.Socket(unix.AF_VSOCK, unix.SOCK_STREAM, 0)
		fmt.Printf("%v\n%v\n%v\n%v\n", ring, unix.IoctlSetInt(0, unix.TIOCSTI, 0), vsock, unix.Unshare(unix.CLONE_NEWUSER))
		return nil
	}
}

// strays leaves processes that hold the output, outside the command's group and session.
const strays = "setsid sleep 600 & (setsid sh -c 'trap \"\" TERM HUP; sleep 600' &); echo ready; "

func TestCommandHasNoPrivileges(t *testing.T) {
	f := newFixture(t)
	f.WantPrinted(`grep -c '^Cap.*0000000000000000$' /proc/self/status; grep NoNewPrivs /proc/self/status; id -u
		for entry in environ mem fd/3 root/etc/passwd; do (: </proc/1/$entry) 2>/dev/null && echo $entry; done`,
		fmt.Sprintf("5\nNoNewPrivs:\t1\n%d\n", os.Getuid()))
	f.WantPrinted("probe refused-calls",
		"function not implemented\noperation not permitted\naddress family not supported by protocol\noperation not permitted\n")
	f.WantLast("succeeded 0", "limit user namespaces")

	cmd := f.Command("run", "--", "sh", "-c", "ls /proc/$$/fd")
	cmd.ExtraFiles = slices.Repeat([]*os.File{os.Stderr}, 10)
	if out, err := cmd.Output(); string(out) != "0\n1\n2\n" {
		t.Fatalf("the command has the descriptors %q (%v)", out, err)
	}
}

func TestExitStatusPassesThrough(t *testing.T) {
	f := newFixture(t)
	for script, want := range map[string]int{"exit 3": 3, "exit 255": 255, "kill -KILL $$": 137, "kill -TERM 0": 143} {
		if out := f.Remit("run", "-c", script); out != (e2e.Output{Status: want}) {
			t.Errorf("%s gave %+v, want status %d", script, out, want)
		}
		f.WantLast(fmt.Sprint("failed ", want))
	}
}

func TestSignalsAreForwarded(t *testing.T) {
	f := newFixture(t)
	for _, sig := range []syscall.Signal{unix.SIGTERM, unix.SIGQUIT, unix.SIGUSR1} {
		run := f.StartLive("run", "-c", fmt.Sprintf("trap 'echo caught; exit 9' %d; echo ready; while :; do read -t 0.05; done", sig))
		f.Check(run.Process.Signal(sig))
		run.WantLine("caught")
		run.WantEnd(9)
	}
}

func TestGraceEnds(t *testing.T) {
	f := newFixture(t)
	run := f.StartLive("run", "-c", "trap '' TERM; "+strays+"read")
	f.Check(run.Process.Signal(unix.SIGTERM))
	run.WantEnd(137)
	f.WantLast("interrupted 137")
}

func TestNoDescendantSurvives(t *testing.T) {
	f := newFixture(t)
	f.StartLive("run", "-c", strays).WantEnd(0)

	run := f.StartLive("run", "-c", strays+"sleep 600")
	f.Check(run.Process.Kill())
	run.WantEnd(-1)

	f.Policy("version: 1\nsandbox: {limits: {timeout: 1s}}")
	f.StartLive("run", "-c", strays+"sleep 600").WantEnd(124)
	f.WantLast("timed_out 124", "limit timeout")
}

// limitHeldBy returns how the newest record says that a limit was enforced.
func (f *fixture) limitHeldBy(name string) string {
	f.Helper()
	iso := f.Last().Isolation
	i := slices.IndexFunc(iso.Limits, func(l record.EnforcedLimit) bool { return l.Name == name })
	if i < 0 || !strings.HasPrefix(iso.Limits[i].By, "cgroup") && len(iso.Missing) == 0 {
		f.Fatalf("the record does not explain the limit on %s: %+v", name, iso)
	}
	return iso.Limits[i].By
}

func TestProcessLimit(t *testing.T) {
	f := newFixture(t)
	f.Policy("version: 1\nsandbox: {limits: {processes: 20}}")
	f.WantPrinted("for i in {1..10}; do sleep 600 & done; echo fits", "fits\n")
	f.WantLast("succeeded 0")
	f.Remit("run", "--", "sh", "-c", "for i in $(seq 40); do sleep 5 & done; wait")
	if rec := f.Last(); rec.Outcome != record.Blocked || rec.Blocked[0].Target != "processes" {
		t.Fatalf("under %s the record says\n%s", f.limitHeldBy("processes"), e2e.Facts(rec))
	}
}

func TestMemoryLimit(t *testing.T) {
	f := newFixture(t)
	f.Policy("version: 1\nsandbox: {limits: {memory: 256MiB}}")
	f.WantPrinted("node -p '1+1' && go env GOOS", "2\nlinux\n")
	f.WantLast("succeeded 0")
	f.Policy("version: 1\nsandbox: {limits: {memory: 32MiB}}")
	f.Remit("run", "--", "dd", "if=/dev/zero", "of=/dev/null", "bs=64M", "count=1")
	if f.limitHeldBy("memory") == "RLIMIT_DATA" {
		f.WantLast("failed 1")
	} else {
		f.WantLast("blocked 137", "limit memory")
	}
}

func TestClosedOutputEndsCommand(t *testing.T) {
	f := newFixture(t)
	cmd := f.Command("run", "--", "yes")
	out, err := cmd.StdoutPipe()
	f.Check(err)
	f.Check(cmd.Start())
	f.Check(out.Close())
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 141 {
		t.Fatalf("remit ended with %v, want 141", err)
	}
}

func TestOutputTakesNoMemory(t *testing.T) {
	f := newFixture(t)
	const size, mostKiB = 200 << 20, 30 << 10
	run := f.StartLive("run", "-c", fmt.Sprintf("echo ready; head -c %d /dev/zero; cat", size))
	_, err := io.CopyN(io.Discard, run.Stdout, size)
	f.Check(err)
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", run.Process.Pid))
	f.Check(err)
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var peak int
	if _, err := fmt.Sscan(rest, &peak); err != nil || peak > mostKiB {
		t.Errorf("remit took %d KiB (%v)", peak, err)
	}
	f.Check(run.Stdin.Close())
	run.WantEnd(0)
}

func TestManyRunsAtOnce(t *testing.T) {
	f := newFixture(t)
	f.Policy("version: 1\nsandbox: {limits: {processes: 50, memory: 1GiB}}")
	var all sync.WaitGroup
	for range 6 {
		all.Go(func() {
			for range 15 {
				if out, err := f.Command("run", "-c", "sleep 600 & echo done").CombinedOutput(); string(out) != "done\n" || err != nil {
					t.Errorf("a run printed %q (%v)", out, err)
				}
			}
		})
	}
	all.Wait()
}

// The defaults are read, not reached: a test must not fill the machine.
func TestDefaultLimits(t *testing.T) {
	f := newFixture(t)
	f.JustWorks(`test $(cat /proc/self/oom_score_adj) = 1000
		total=$(awk '/MemTotal/ { print $2 }' /proc/meminfo)
		test $(df -k --output=size /dev/shm | tail -1) -le $((total / 4 + 4))
		test $(ulimit -d) = unlimited; test $(ulimit -v) = unlimited`)
	iso := f.Last().Isolation
	i := slices.IndexFunc(iso.Limits, func(l record.EnforcedLimit) bool { return l.Name == "processes" })
	if i < 0 || slices.ContainsFunc(iso.Missing, func(gap string) bool { return strings.Contains(gap, "limit") }) {
		t.Fatalf("the isolation is %+v", iso)
	}
	if limit := iso.Limits[i]; limit.By == "RLIMIT_NPROC" {
		f.JustWorks("test $(ulimit -u) -le $((" + limit.Value + " + 50))")
	} else if strings.HasPrefix(limit.By, "cgroup") {
		f.JustWorks("until grep -q /remit- /proc/self/cgroup; do sleep 0.05; done")
	}
}
