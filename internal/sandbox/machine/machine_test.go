package machine

import (
	"strings"
	"syscall"
	"testing"
)

func TestFix(t *testing.T) {
	var (
		full    = Cause{Namespaces, int(syscall.ENOSPC)}
		refused = Cause{Namespaces, int(syscall.EPERM)}
		network = Cause{Capabilities, int(syscall.EPERM)}
		proc    = Cause{Proc, int(syscall.EPERM)}
	)
	with := func(name, value string) Machine {
		return Machine{Linux: true, program: "/opt/bin/remit", sysctl: map[string]string{name: value}}
	}
	plain := Machine{Linux: true}
	for _, c := range []struct {
		Machine
		failure Cause
		want    string
	}{
		{Machine{}, Cause{}, "WSL 2"},
		{with(maxUserNamespaces, "0"), full, "sysctl -w user.max_user_namespaces=16384"},
		{with(maxUserNamespaces, "10"), full, "limit on namespaces is reached"},
		{with(unprivilegedClone, "0"), refused, "sysctl -w kernel.unprivileged_userns_clone=1"},
		{with(unprivilegedClone, "1"), refused, "CONFIG_USER_NS"},
		{with(appArmorRestricts, "1"), network, "'profile opt.bin.remit /opt/bin/remit{,d} flags=(unconfined) {' '  userns,' '}' | sudo tee /etc/apparmor.d/opt.bin.remit"},
		{Machine{Linux: true, filtered: true, sysctl: map[string]string{appArmorRestricts: "1"}}, refused, "--security-opt seccomp="},
		{Machine{Linux: true, program: "/usr/bin/remitd", sysctl: map[string]string{appArmorRestricts: "1"}}, network, "ln -s /usr/share/remit/apparmor/remit /etc/apparmor.d/remit"},
		{Machine{Linux: true, profile: "snap.editor"}, refused, `profile "snap.editor" may forbid`},
		{with(appArmorRestricts, "0"), network, "no known setting"},
		{Machine{Linux: true, filtered: true}, refused, "--security-opt seccomp="},
		{Machine{Linux: true, maskedProc: true}, proc, "systempaths=unconfined"},
		{plain, proc, "no known setting"},
		{plain, Cause{Listener, int(syscall.EBUSY)}, "outside that sandbox"},
		{Machine{Linux: true, filtered: true, wsl: true}, Cause{Listener, int(syscall.EBUSY)}, "networkingMode=NAT"},
		{plain, Cause{Listener, int(syscall.EINVAL)}, "CONFIG_SECCOMP_FILTER"},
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
