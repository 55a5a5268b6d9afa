package machine

import (
	"strings"
	"testing"
)

func TestFix(t *testing.T) {
	const (
		full     = "cannot create the sandbox's namespaces (no space left on device)"
		refused  = "cannot create the sandbox's namespaces (operation not permitted)"
		network  = "cannot set up the sandbox: set up the network: operation not permitted"
		proc     = "cannot set up the sandbox: mount /proc: operation not permitted"
		landlock = "cannot set up the sandbox: this kernel has no Landlock (operation not supported)"
		listener = "cannot confine the command: install a seccomp filter with a listener: "
	)
	with := func(name, value string) Machine {
		return Machine{Linux: true, program: "/opt/bin/remit", sysctl: map[string]string{name: value}}
	}
	plain := Machine{Linux: true}
	for _, c := range []struct {
		Machine
		failure, want string
	}{
		{Machine{}, "", "WSL 2"},
		{with(maxUserNamespaces, "0"), full, "sysctl -w user.max_user_namespaces=16384"},
		{with(maxUserNamespaces, "10"), full, "limit on namespaces is reached"},
		{with(unprivilegedClone, "0"), refused, "sysctl -w kernel.unprivileged_userns_clone=1"},
		{with(unprivilegedClone, "1"), refused, "CONFIG_USER_NS"},
		{with(appArmorRestricts, "1"), network, "'profile opt.bin.remit /opt/bin/remit{,d} flags=(unconfined) {' '  userns,' '}' | sudo tee /etc/apparmor.d/opt.bin.remit"},
		{Machine{Linux: true, filtered: true, sysctl: map[string]string{appArmorRestricts: "1"}}, refused, "--security-opt seccomp="},
		{Machine{Linux: true, program: "/usr/bin/remitd", sysctl: map[string]string{appArmorRestricts: "1"}}, network, "ln -s /usr/share/remit/apparmor/remit /etc/apparmor.d/remit"},
		{with(appArmorRestricts, "1"), landlock, "lsm="},
		{with(appArmorRestricts, "0"), network, "no known setting"},
		{Machine{Linux: true, filtered: true}, refused, "--security-opt seccomp="},
		{Machine{Linux: true, maskedProc: true}, proc, "systempaths=unconfined"},
		{plain, proc, "no known setting"},
		{plain, landlock, "Linux 5.13"},
		{plain, listener + "device or resource busy", "outside that sandbox"},
		{plain, listener + "invalid argument", "CONFIG_SECCOMP_FILTER"},
	} {
		if got := c.Fix(c.failure); !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestOddPathsStayOutOfTheCommand(t *testing.T) {
	for _, path := range []string{"", "/a b/remit", "/a'b/remit", "/a/*/remit", "/a\n/remit"} {
		if fix := appArmorFix(path); strings.Contains(fix, "sudo") {
			t.Errorf("%q: got %s", path, fix)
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
