//go:build linux

package e2e

import (
	"errors"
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
	Probes["lacking"] = func(args []string) error {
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

// Lacking prepares one of binDir's programs for a machine that lacks what is named.
func (f *Fixture) Lacking(what, program string, args ...string) *exec.Cmd {
	cmd := f.Command()
	cmd.Path, cmd.Args = BinDir+"/probe", append([]string{"probe", "lacking", what, BinDir + "/" + program}, args...)
	return cmd
}

// atReducedLevel is set in the copy of the tests that [RunAtReducedLevel] starts.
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

// RunAtReducedLevel runs some of the area's tests again, on each kind of machine. It maps what a machine lacks
// to the tests' names, without "Test". The tests to leave out need what the record lists as missing, such as /tmp or UDP.
func RunAtReducedLevel(t *testing.T, machines map[string]string) {
	t.Parallel()
	for machine, tests := range machines {
		t.Run(machine, func(t *testing.T) {
			f := NewFixture(t)
			var patterns []string
			for name := range strings.FieldsSeq(tests) {
				patterns = append(patterns, "^Test"+strings.ReplaceAll(name, "/", "$/^")+"$")
			}
			cmd := f.Lacking(machine, "e2e.test", "-test.v", "-test.timeout=2m", "-test.run", strings.Join(patterns, "|"))
			cmd.Dir, cmd.Env = BinDir+"/..", append(os.Environ(), "REMIT_E2E_REDUCED=1", "REMIT_E2E_BIN="+BinDir)
			out := f.OutputOf(cmd)
			for name := range strings.FieldsSeq(tests) {
				if !strings.Contains(out.Stdout, "--- PASS: Test"+name+" (") {
					t.Errorf("%s did not pass", name)
				}
			}
			if out.Status != 0 || t.Failed() {
				t.Fatalf("status %d\n%s%s", out.Status, out.Stdout, out.Stderr)
			}
		})
	}
}
