//go:build linux

package sandbox

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/test/e2e"
)

func TestEffectsAtTheReducedLevel(t *testing.T) {
	e2e.RunAtReducedLevel(t, map[string]string{
		"namespaces": `Scripts/run Scripts/hide Scripts/dotenv Scripts/secrets Scripts/commit Scripts/changes Scripts/writable
			ListedTCP NamesThroughUpstreamProxy HostSockets/native LeftoverSocketIsNoBlock
			ExitStatusPassesThrough SignalsAreForwarded NoDescendantSurvives ProcessLimit MemoryLimit ClosedOutputEndsCommand
			LaterMatchOfHidePattern KilledRunIsLogged CommandWaitsForItsLease CancellingAFrozenCommandKillsIt
			TerminalKeysAndSize TerminalSuspend`,
		"namespaces+borrowing": "ListedHTTPAndTLS ListedTCPOnEachLandlock NamesThroughUpstreamProxy",
	})
}

func TestReducedLevelNeedsConsent(t *testing.T) {
	f := newFixture(t)
	const reduced, full = "version: 1\nsandbox: {level: reduced}", "version: 1\nsandbox: {level: full}"
	f.Write(f.Outside+"/reduced.yaml", reduced)
	f.Write(f.Workspace+"/remit.yaml", reduced)
	wantRefused := func(machine string, args ...string) {
		t.Helper()
		out := f.OutputOf(f.Lacking(machine, "remit", append(append([]string{"run"}, args...), "--", "echo", "ran")...))
		lines := strings.Split(strings.TrimSpace(out.Stderr), "\n")
		if last := lines[len(lines)-1]; out.Status != 125 || out.Stdout != "" || !strings.Contains(last, "Fix: ") || !strings.Contains(last, "sandbox.level: reduced") {
			t.Errorf("lacking %s: %+v", machine, out)
		}
	}
	for machine, level := range map[string]string{"nothing": "full", "namespaces": "reduced", "capabilities": "reduced"} {
		if level != "full" {
			wantRefused(machine) // The workspace's file is not trusted.
		}
		out := f.OutputOf(f.Lacking(machine, "remit", "run", "--policy", "../outside/reduced.yaml", "--", "echo", "ran"))
		if iso := f.Last().Isolation; out.Stdout != "ran\n" || iso.Level != level {
			t.Errorf("lacking %s: %+v, %+v", machine, out, iso)
		}
	}
	f.Policy(full)
	wantRefused("namespaces", "--policy", "../outside/reduced.yaml")
}

func TestMaskedProc(t *testing.T) {
	f := newFixture(t)
	masked := func(args ...string) e2e.Output {
		cmd := f.Command()
		cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `mount --bind /dev/null /proc/uptime && exec remit "$@"`, "sh"}, args...)
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Unshareflags: syscall.CLONE_NEWNS, Cloneflags: syscall.CLONE_NEWUSER,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		}
		return f.OutputOf(cmd)
	}
	if out := masked("run", "--", "true"); out.Status != 125 || !strings.Contains(out.Stderr, "systempaths=unconfined") {
		t.Errorf("%+v", out)
	}
	f.Policy("version: 1\nsandbox: {level: reduced}")
	if out := masked("run", "--", "true"); out.Status != 0 || f.Last().Isolation.Level != "reduced" {
		t.Errorf("%+v", out)
	}
}

func TestDoctorAtTheReducedLevel(t *testing.T) {
	f := newFixture(t)
	f.Policy("version: 1\nsandbox: {level: reduced}")
	out := f.remitWithoutUserNamespaces("doctor")
	wantDoctorLine(f.Fixture, out, 0, "warning sandbox: the reduced level", "sysctl -w user.max_user_namespaces=")
	wantDoctorLine(f.Fixture, out, 0, "warning missing:", "loopback")
	wantDoctorLine(f.Fixture, out, 0, "ok      allowed endpoint:", "the record agrees")
}

func TestNothingRunsWithoutAListener(t *testing.T) {
	f := newFixture(t)
	for _, level := range []string{"full", "reduced"} {
		f.Policy("version: 1\nsandbox: {level: %s}", level)
		out := f.OutputOf(f.Lacking("listener", "remit", "run", "--", "echo", "ran"))
		if out.Status != 125 || out.Stdout != "" || !strings.Contains(out.Stderr, "outside that sandbox") || strings.Contains(out.Stderr, "level: reduced") {
			t.Errorf("at the %s level: %+v", level, out)
		}
	}
}

func TestNothingRunsOnTheFirstLandlock(t *testing.T) {
	f := newFixture(t)
	out := f.OutputOf(f.Lacking("nothing", "probe", "with-landlock", "1", "echo ran"))
	if rec := f.Last(); out.Stdout != "" || rec.Outcome != record.Error || !strings.Contains(rec.Error, "use Linux 5.19 or later") {
		t.Errorf("%+v\n%s", out, e2e.Facts(rec))
	}
}

func TestReducedLevelRefusesWhatItCannotDo(t *testing.T) {
	f := newFixture(t)
	f.Write(f.Workspace+"/.env", "secret")
	for _, c := range []struct {
		machine, sandbox, want string
		flags                  []string
	}{
		{"namespaces", `write: ["~"]`, "cannot be hidden inside", nil},
		{"namespaces", "", "--publish", []string{"--publish", freePort(f)}},
	} {
		f.Policy("version: 1\nsandbox: {level: reduced, %s}", c.sandbox)
		out := f.OutputOf(f.Lacking(c.machine, "remit", append(append([]string{"run"}, c.flags...), "--", "echo", "ran")...))
		if out.Status != 125 || out.Stdout != "" || !strings.Contains(out.Stderr, c.want) {
			t.Errorf("%+v: %+v", c, out)
		}
	}
}

func TestAgentsNeedTheFullLevel(t *testing.T) {
	f := newFixture(t)
	f.Policy("version: 1\nsandbox: {level: reduced}")
	f.Write(f.Outside+"/agent.yaml", "runtime: command\ncommand: touch ran\n")
	out := f.OutputOf(f.Lacking("namespaces", "remit", "agent", "--agent", "../outside/agent.yaml", "work"))
	if out.Status == 0 || !strings.Contains(out.Stdout+out.Stderr, "need the full level") {
		t.Errorf("%+v", out)
	}
	f.wantWorkspace("")
}

func freePort(f *fixture) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	f.Check(err)
	defer listener.Close()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

func TestKilledRunKeepsItsLevel(t *testing.T) {
	f := newFixture(t)
	f.Policy("version: 1\nsandbox: {level: reduced}")
	server := f.hostServer("tcp", "127.0.0.1:0", e2e.EchoAtEnd)
	// remit answers the connect only after it has noted the level.
	cmd := f.Lacking("namespaces", "remit", "run", "-c", ": <"+e2e.BashTCP(server)+"; echo $TMPDIR; sleep 600")
	stdout, err := cmd.StdoutPipe()
	f.Check(errors.Join(err, cmd.Start()))
	var tmp string
	_, err = fmt.Fscanln(stdout, &tmp)
	f.Check(errors.Join(err, cmd.Process.Kill()))
	_ = cmd.Wait() // It was killed.
	f.Check(pollFor("the removal of "+tmp, func() bool { _, err := os.Stat(tmp); return err != nil }))
	if iso := f.Last().Isolation; iso.Level != "reduced" || !listsTopic(iso, "loopback") {
		t.Fatalf("the record says %+v", iso)
	}
}
