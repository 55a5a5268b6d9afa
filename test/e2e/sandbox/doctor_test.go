//go:build linux

package sandbox

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/remit/remit/internal/integrate/doctor"
	"github.com/remit/remit/test/e2e"
)

func init() {
	e2e.Probes["without-user-namespaces"] = func(args []string) error {
		// The setting belongs to the user namespace, which must be the test's own.
		if uids, err := os.ReadFile("/proc/self/uid_map"); err != nil || strings.Fields(string(uids))[2] != "1" {
			return syscall.EPERM
		}
		if err := os.WriteFile("/proc/sys/user/max_user_namespaces", []byte("0"), 0); err != nil {
			return err
		}
		return syscall.Exec(args[0], args, os.Environ())
	}
}

func (f *fixture) remitWithoutUserNamespaces(args ...string) e2e.Output {
	f.Helper()
	cmd := f.Command(args...)
	cmd.Path, cmd.Args = e2e.BinDir+"/probe", append([]string{"probe", "without-user-namespaces"}, cmd.Args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	return f.OutputOf(cmd)
}

func wantDoctorLine(f *e2e.Fixture, out e2e.Output, status int, prefix, text string) {
	f.Helper()
	found := slices.ContainsFunc(strings.Split(out.Stdout, "\n"), func(line string) bool {
		return strings.HasPrefix(line, prefix) && strings.Contains(line, text)
	})
	if !found || out.Status != status {
		f.Errorf("want status %d and a line %q with %q, got %+v", status, prefix, text, out)
	}
}

func TestDoctorOnAHealthyMachine(t *testing.T) {
	f := newFixture(t)
	// The trials need neither the user's leave nor any other program.
	f.Policy("version: 1\ndefault: deny\n")
	f.Env = append(f.Env, "PATH="+f.Outside)
	out := f.Remit("doctor")
	for _, trial := range []string{"write inside", "write outside", "hidden read", "protected path", "allowed endpoint", "blocked endpoint"} {
		wantDoctorLine(f.Fixture, out, 0, "ok      "+trial+":", "record")
		wantDoctorLine(f.Fixture, out, 0, "ok      "+trial+", from a subprocess:", "record")
	}
	wantDoctorLine(f.Fixture, out, 0, "warning bash:", "install bash")
	wantDoctorLine(f.Fixture, out, 0, "", "limits: timeout by remit, processes by ")
	if log := f.Remit("log", "--json"); strings.TrimSpace(log.Stdout) != "[]" {
		t.Errorf("the user's log holds %+v", log)
	}
}

func TestDoctorNamesTheUsersFaults(t *testing.T) {
	f := newFixture(t)
	f.Policy("version: 1\nsandbx: {}\n")
	f.Write(f.Home+"/.local/state", "not a folder")
	out := f.Remit("doctor", "--json")
	var report doctor.Report
	f.Check(json.Unmarshal([]byte(out.Stdout), &report))
	var failed []string
	for _, check := range report.Checks {
		if check.Status == doctor.Failed {
			failed = append(failed, check.Name)
		}
	}
	if out.Status != 125 || report.OK || report.Version != 1 || !slices.Equal(failed, []string{"policy", "state folder"}) {
		t.Errorf("got %+v", out)
	}
}

func TestDoctorLoadsThePolicyThatARunWould(t *testing.T) {
	m := e2e.NewManaged(t, "default: deny\n", "version: 1\n")
	wantDoctorLine(m.Fixture, m.User("doctor"), 125, "FAILED  sandbox: it was not tried", "/etc/remit/policy.yaml:1) says deny")

	m.AdminPolicy("ceiling: {hosts: []}\n")
	m.Write(m.Workspace+"/.git/HEAD", "ref: refs/heads/main\n")
	m.Write(m.Workspace+"/remit.yaml", "sandbx: {}\n")
	m.Workspace += "/sub"
	m.Write(m.Workspace+"/file", "")
	out := m.User("doctor")
	wantDoctorLine(m.Fixture, out, 125, "FAILED  policy:", "sandbx")
	wantDoctorLine(m.Fixture, out, 125, "FAILED  sandbox: it was not tried", "ceiling")

	m.Workspace = m.Home
	wantDoctorLine(m.Fixture, m.User("doctor"), 125, "ok      policy:", "/etc/remit/policy.yaml loads, "+m.Home)
}

func TestWithoutUserNamespaces(t *testing.T) {
	f := newFixture(t)
	wantDoctorLine(f.Fixture, f.remitWithoutUserNamespaces("doctor"), 125, "FAILED  sandbox:", "sysctl -w user.max_user_namespaces=")
	out := f.remitWithoutUserNamespaces("run", "--", "touch", "ran")
	if out.Status != 125 || !strings.Contains(out.Stderr, "remit doctor") {
		t.Errorf("got %+v", out)
	}
	if _, err := os.Stat(f.Workspace + "/ran"); err == nil {
		t.Error("the command ran")
	}
	f.WantLast("error 125")
}
