package doctor

import (
	"strings"
	"testing"

	"github.com/remit/remit/internal/record"
)

func TestDiagnose(t *testing.T) {
	const (
		full     = "cannot create the sandbox's namespaces (no space left on device)"
		refused  = "cannot create the sandbox's namespaces (operation not permitted)"
		network  = "cannot set up the sandbox: set up the network: operation not permitted"
		proc     = "cannot set up the sandbox: mount /proc: operation not permitted"
		landlock = "cannot set up the sandbox: this kernel has no Landlock (operation not supported)"
		listener = "cannot confine the command: install a seccomp filter with a listener: "
	)
	with := func(name, value string) machine { return machine{linux: true, sysctl: map[string]string{name: value}} }
	plain := machine{linux: true}
	for _, c := range []struct {
		machine
		failure, want string
	}{
		{machine{}, "", "WSL 2"},
		{with(maxUserNamespaces, "0"), full, "sysctl -w user.max_user_namespaces=16384"},
		{with(maxUserNamespaces, "10"), full, "limit on namespaces is reached"},
		{with(unprivilegedClone, "0"), refused, "sysctl -w kernel.unprivileged_userns_clone=1"},
		{with(unprivilegedClone, "1"), refused, "CONFIG_USER_NS"},
		{with(appArmorRestricts, "1"), network, "sysctl -w kernel.apparmor_restrict_unprivileged_userns=0"},
		{with(appArmorRestricts, "1"), landlock, "lsm="},
		{with(appArmorRestricts, "0"), network, "no known setting"},
		{machine{linux: true, filtered: true}, refused, "--security-opt seccomp="},
		{machine{linux: true, maskedProc: true}, proc, "systempaths=unconfined"},
		{plain, proc, "no known setting"},
		{plain, landlock, "Linux 5.13"},
		{plain, listener + "device or resource busy", "outside that sandbox"},
		{plain, listener + "invalid argument", "CONFIG_SECCOMP_FILTER"},
	} {
		if got := diagnose(c.machine, c.failure); !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestLandlock(t *testing.T) {
	for abi, want := range []Status{Failed, Warning, OK} {
		if got := checkLandlock(machine{landlock: abi}); got.Status != want {
			t.Errorf("ABI %d: got %+v, want %s", abi, got, want)
		}
	}
}

func TestLimitsWarnWithoutACgroup(t *testing.T) {
	for by, want := range map[string]Status{"cgroup v2": OK, "RLIMIT_DATA": Warning} {
		got := checkLimits(record.Isolation{Limits: []record.EnforcedLimit{{Name: "processes", By: "cgroup v2"}, {Name: "memory", By: by}}})
		if got.Status != want || !strings.Contains(got.Detail, "memory by "+by) || strings.Contains(got.Fix, "Delegate=yes") != (want == Warning) {
			t.Errorf("%s: got %+v", by, got)
		}
	}
}

func TestMasksProc(t *testing.T) {
	for path, want := range map[string]bool{"/proc": false, "/proc/sys/fs/binfmt_misc": false, "/proc/kcore": true} {
		if got := masksProc("30 20 0:5 / " + path + " rw - tmpfs tmpfs rw\n"); got != want {
			t.Errorf("%s: got %t", path, got)
		}
	}
}
