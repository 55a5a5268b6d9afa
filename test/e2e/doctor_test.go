//go:build linux

package e2e

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/remit/remit/internal/integrate/doctor"
)

func init() {
	probes["without-user-namespaces"] = func(args []string) error {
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

func (f *fixture) remitWithoutUserNamespaces(args ...string) output {
	f.Helper()
	cmd := f.command(args...)
	cmd.Path, cmd.Args = binDir+"/probe", append([]string{"probe", "without-user-namespaces"}, cmd.Args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	return f.outputOf(cmd)
}

func (f *fixture) wantDoctorLine(out output, status int, prefix, text string) {
	f.Helper()
	found := slices.ContainsFunc(strings.Split(out.stdout, "\n"), func(line string) bool {
		return strings.HasPrefix(line, prefix) && strings.Contains(line, text)
	})
	if !found || out.status != status {
		f.Errorf("want status %d and a line %q with %q, got %+v", status, prefix, text, out)
	}
}

func TestDoctorOnAHealthyMachine(t *testing.T) {
	f := newFixture(t)
	// The trials need neither the user's leave nor any other program.
	f.policy("version: 1\ndefault: deny\n")
	f.env = append(f.env, "PATH="+f.outside)
	out := f.remit("doctor")
	for _, trial := range []string{"write inside", "write outside", "hidden read", "protected path", "allowed endpoint", "blocked endpoint"} {
		f.wantDoctorLine(out, 0, "ok      "+trial+":", "record")
		f.wantDoctorLine(out, 0, "ok      "+trial+", from a subprocess:", "record")
	}
	f.wantDoctorLine(out, 0, "warning bash:", "install bash")
	f.wantDoctorLine(out, 0, "", "limits: timeout by remit, processes by ")
	if log := f.remit("log", "--json"); strings.TrimSpace(log.stdout) != "[]" {
		t.Errorf("the user's log holds %+v", log)
	}
}

func TestDoctorNamesTheUsersFaults(t *testing.T) {
	f := newFixture(t)
	f.policy("version: 1\nsandbx: {}\n")
	f.write(f.home+"/.local/state", "not a folder")
	out := f.remit("doctor", "--json")
	var report doctor.Report
	f.check(json.Unmarshal([]byte(out.stdout), &report))
	var failed []string
	for _, check := range report.Checks {
		if check.Status == doctor.Failed {
			failed = append(failed, check.Name)
		}
	}
	if out.status != 125 || report.OK || report.Version != 1 || !slices.Equal(failed, []string{"policy", "state folder"}) {
		t.Errorf("got %+v", out)
	}
}

func TestDoctorLoadsThePolicyThatARunWould(t *testing.T) {
	m := newManaged(t, "default: deny\n", "version: 1\n")
	m.wantDoctorLine(m.user("doctor"), 125, "FAILED  sandbox: it was not tried", "/etc/remit/policy.yaml:1) says deny")

	m.adminPolicy("ceiling: {hosts: []}\n")
	m.write(m.workspace+"/.git/HEAD", "ref: refs/heads/main\n")
	m.write(m.workspace+"/remit.yaml", "sandbx: {}\n")
	m.workspace += "/sub"
	m.write(m.workspace+"/file", "")
	out := m.user("doctor")
	m.wantDoctorLine(out, 125, "FAILED  policy:", "sandbx")
	m.wantDoctorLine(out, 125, "FAILED  sandbox: it was not tried", "ceiling")

	m.workspace = m.home
	m.wantDoctorLine(m.user("doctor"), 125, "ok      policy:", "/etc/remit/policy.yaml loads, "+m.home)
}

func TestWithoutUserNamespaces(t *testing.T) {
	f := newFixture(t)
	f.wantDoctorLine(f.remitWithoutUserNamespaces("doctor"), 125, "FAILED  sandbox:", "sysctl -w user.max_user_namespaces=")
	out := f.remitWithoutUserNamespaces("run", "--", "touch", "ran")
	if out.status != 125 || !strings.Contains(out.stderr, "remit doctor") {
		t.Errorf("got %+v", out)
	}
	if _, err := os.Stat(f.workspace + "/ran"); err == nil {
		t.Error("the command ran")
	}
	f.wantLast("error 125")
}
