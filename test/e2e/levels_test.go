//go:build linux

package e2e

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A refusedCall fails a system call: always, or where an argument has one of bits.
type refusedCall struct {
	nr, arg int
	bits    uint32
	errno   unix.Errno
}

// lacks holds what each kind of machine refuses.
var lacks = map[string][]refusedCall{
	"namespaces": {{unix.SYS_CLONE, 0, unix.CLONE_NEWUSER, unix.EPERM}, {unix.SYS_CLONE3, 0, 0, unix.ENOSYS}},
	// Docker's default profile ties this call to a capability.
	"borrowing": {{unix.SYS_PIDFD_GETFD, 0, 0, unix.EPERM}},
	// As under Ubuntu's AppArmor, the namespace is made and is of no use.
	"capabilities": {{unix.SYS_MOUNT, 0, 0, unix.EACCES}},
	"listener":     {{unix.SYS_SECCOMP, 1, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, unix.EINVAL}},
	"nothing":      nil,
}

func init() {
	// lacking A+B PROGRAM ARG... runs a program under a filter that stands for such a machine.
	probes["lacking"] = func(args []string) error {
		load := func(offset int) unix.SockFilter {
			return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: uint32(offset)}
		}
		var filter []unix.SockFilter
		for name := range strings.SplitSeq(args[0], "+") {
			for _, r := range lacks[name] {
				test := unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JSET, K: r.bits, Jf: 1}
				if r.bits == 0 {
					test.Jf = 0
				}
				filter = append(filter, load(0), unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ, K: uint32(r.nr), Jf: 3},
					load(16+8*r.arg), test, unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO | uint32(r.errno)})
			}
		}
		filter = append(filter, unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW})
		runtime.LockOSThread()
		if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
			return err
		}
		program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
		if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
			return errno
		}
		return syscall.Exec(args[1], args[1:], os.Environ())
	}
}

// lacking prepares one of binDir's programs for a machine that lacks what is named.
func (f *fixture) lacking(what, program string, args ...string) *exec.Cmd {
	cmd := f.command()
	cmd.Path, cmd.Args = binDir+"/probe", append([]string{"probe", "lacking", what, binDir + "/" + program}, args...)
	return cmd
}

// atReducedLevel is set in the copy of the tests that TestEffectsAtTheReducedLevel starts.
var atReducedLevel = os.Getenv("REMIT_E2E_REDUCED") != ""

// consenting adds the user's consent to a policy whose last key, if it has one, is sandbox.
func consenting(policy string) string {
	switch {
	case !atReducedLevel:
		return policy
	case strings.Contains(policy, "sandbox: {"):
		return strings.Replace(policy, "sandbox: {", "sandbox: {level: reduced, ", 1)
	case strings.Contains(policy, "sandbox:\n"):
		return policy + "  level: reduced\n"
	case policy == "":
		policy = "version: 1"
	}
	return policy + "\nsandbox: {level: reduced}\n"
}

func addConsent(policyFile string) error {
	if !atReducedLevel {
		return nil
	}
	text, err := os.ReadFile(policyFile)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return os.WriteFile(policyFile, []byte(consenting(string(text))), 0o644)
}

// The tests that are left out need what the record lists as missing, such as /tmp or UDP.
func TestEffectsAtTheReducedLevel(t *testing.T) {
	t.Parallel()
	for machine, tests := range map[string]string{
		"namespaces": `Scripts/run Scripts/hide Scripts/secrets Scripts/protected Scripts/commit Scripts/undo Scripts/changes Scripts/writable Scripts/scopes
			ListedTCP NamesThroughUpstreamProxy HostSockets/native LeftoverSocketIsNoBlock
			ExitStatusPassesThrough SignalsAreForwarded NoDescendantSurvives ProcessLimit MemoryLimit ClosedOutputEndsCommand
			LaterMatchOfHidePattern KilledRunIsLogged UndoOfAKilledRun CommandWaitsForItsLease CancellingAFrozenCommandKillsIt
			TerminalKeysAndSize TerminalSuspend EverydayC GrantedRunChangesItsOwnFiles GitFetchesAndCannotPush`,
		"namespaces+borrowing": "ListedHTTPAndTLS ListedTCPOnEachLandlock NamesThroughUpstreamProxy",
		"namespaces+listener":  "ExitStatusPassesThrough NoDescendantSurvives MemoryLimit ProcessLimit",
		"listener":             "ExitStatusPassesThrough MemoryLimit ProcessLimit Publish",
	} {
		t.Run(machine, func(t *testing.T) {
			f := newFixture(t)
			var patterns []string
			for name := range strings.FieldsSeq(tests) {
				patterns = append(patterns, "^Test"+strings.ReplaceAll(name, "/", "$/^")+"$")
			}
			cmd := f.lacking(machine, "e2e.test", "-test.v", "-test.timeout=2m", "-test.run", strings.Join(patterns, "|"))
			cmd.Dir, cmd.Env = binDir+"/..", append(os.Environ(), "REMIT_E2E_REDUCED=1", "REMIT_E2E_BIN="+binDir)
			out := f.outputOf(cmd)
			for name := range strings.FieldsSeq(tests) {
				if !strings.Contains(out.stdout, "--- PASS: Test"+name+" (") {
					t.Errorf("%s did not pass", name)
				}
			}
			if out.status != 0 || t.Failed() {
				t.Fatalf("status %d\n%s%s", out.status, out.stdout, out.stderr)
			}
		})
	}
}

func TestReducedLevelNeedsConsent(t *testing.T) {
	f := newFixture(t)
	const reduced, full = "version: 1\nsandbox: {level: reduced}", "version: 1\nsandbox: {level: full}"
	f.write(f.outside+"/reduced.yaml", reduced)
	f.write(f.workspace+"/remit.yaml", reduced)
	wantRefused := func(machine string, args ...string) {
		t.Helper()
		out := f.outputOf(f.lacking(machine, "remit", append(append([]string{"run"}, args...), "--", "echo", "ran")...))
		lines := strings.Split(strings.TrimSpace(out.stderr), "\n")
		if last := lines[len(lines)-1]; out.status != 125 || out.stdout != "" || !strings.Contains(last, "Fix: ") || !strings.Contains(last, "sandbox.level: reduced") {
			t.Errorf("lacking %s: %+v", machine, out)
		}
	}
	for machine, level := range map[string]string{"nothing": "full", "namespaces": "reduced", "capabilities": "reduced", "listener": "reduced"} {
		if level != "full" {
			wantRefused(machine) // The workspace's file is not trusted.
		}
		out := f.outputOf(f.lacking(machine, "remit", "run", "--policy", "../outside/reduced.yaml", "--", "echo", "ran"))
		if iso := f.last().Isolation; out.stdout != "ran\n" || iso.Level != level {
			t.Errorf("lacking %s: %+v, %+v", machine, out, iso)
		}
	}
	f.policy(full)
	wantRefused("namespaces", "--policy", "../outside/reduced.yaml")
}

func TestMaskedProc(t *testing.T) {
	f := newFixture(t)
	masked := func(args ...string) output {
		cmd := f.command()
		cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `mount --bind /dev/null /proc/uptime && exec remit "$@"`, "sh"}, args...)
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Unshareflags: syscall.CLONE_NEWNS, Cloneflags: syscall.CLONE_NEWUSER,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		}
		return f.outputOf(cmd)
	}
	if out := masked("run", "--", "true"); out.status != 125 || !strings.Contains(out.stderr, "systempaths=unconfined") {
		t.Errorf("%+v", out)
	}
	f.policy("version: 1\nsandbox: {level: reduced}")
	if out := masked("run", "--", "true"); out.status != 0 || f.last().Isolation.Level != "reduced" {
		t.Errorf("%+v", out)
	}
}

func TestDoctorAtTheReducedLevel(t *testing.T) {
	f := newFixture(t)
	f.policy("version: 1\nsandbox: {level: reduced}")
	out := f.remitWithoutUserNamespaces("doctor")
	f.wantDoctorLine(out, 0, "warning sandbox: the reduced level", "sysctl -w user.max_user_namespaces=")
	f.wantDoctorLine(out, 0, "warning missing:", "protected paths")
	f.wantDoctorLine(out, 0, "ok      allowed endpoint:", "the record agrees")
	out = f.outputOf(f.lacking("namespaces+listener", "remit", "doctor"))
	f.wantDoctorLine(out, 0, "warning sandbox: the reduced level", "--security-opt seccomp=")
	f.wantDoctorLine(out, 0, "warning protected path:", "quarantined")
}

func TestReducedLevelRefusesWhatItCannotDo(t *testing.T) {
	f := newFixture(t)
	f.write(f.workspace+"/.env", "secret")
	for _, c := range []struct {
		machine, sandbox, want string
		flags                  []string
	}{
		{"namespaces+listener", "hide: [.env]", "nothing can hide", nil},
		{"namespaces", `write: ["~"]`, "cannot be hidden inside", nil},
		{"namespaces", "", "--publish", []string{"--publish", freePort(f)}},
	} {
		f.policy("version: 1\nsandbox: {level: reduced, %s}", c.sandbox)
		out := f.outputOf(f.lacking(c.machine, "remit", append(append([]string{"run"}, c.flags...), "--", "echo", "ran")...))
		if out.status != 125 || out.stdout != "" || !strings.Contains(out.stderr, c.want) {
			t.Errorf("%+v: %+v", c, out)
		}
	}
}

func TestAgentsNeedTheFullLevel(t *testing.T) {
	f := newFixture(t)
	f.policy("version: 1\nsandbox: {level: reduced}")
	f.write(f.outside+"/agent.yaml", "runtime: command\ncommand: touch ran\n")
	out := f.outputOf(f.lacking("namespaces", "remit", "agent", "--agent", "../outside/agent.yaml", "work"))
	if out.status == 0 || !strings.Contains(out.stdout+out.stderr, "need the full level") {
		t.Errorf("%+v", out)
	}
	f.wantWorkspace("")
}

func freePort(f *fixture) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	f.check(err)
	defer listener.Close()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

func TestKilledRunKeepsItsLevel(t *testing.T) {
	f := newFixture(t)
	f.policy("version: 1\nsandbox: {level: reduced}")
	server := f.hostServer("tcp", "127.0.0.1:0", echoAtEnd)
	// remit answers the connect only after it has noted the level.
	cmd := f.lacking("namespaces", "remit", "run", "-c", ": <"+bashTCP(server)+"; echo $TMPDIR; sleep 600")
	stdout, err := cmd.StdoutPipe()
	f.check(errors.Join(err, cmd.Start()))
	var tmp string
	_, err = fmt.Fscanln(stdout, &tmp)
	f.check(errors.Join(err, cmd.Process.Kill()))
	_ = cmd.Wait() // It was killed.
	f.check(pollFor("the removal of "+tmp, func() bool { _, err := os.Stat(tmp); return err != nil }))
	if iso := f.last().Isolation; iso.Level != "reduced" || !listsTopic(iso, "protected paths") {
		t.Fatalf("the record says %+v", iso)
	}
}
