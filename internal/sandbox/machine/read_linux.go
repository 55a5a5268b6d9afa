package machine

import (
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// Read looks at this machine, and changes nothing.
func Read() Machine {
	m := Machine{Linux: true, sysctl: map[string]string{}}
	m.program, _ = os.Executable() // Without it, the advice is to move remit.
	for _, name := range []string{maxUserNamespaces, unprivilegedClone, appArmorRestricts} {
		if value, err := os.ReadFile("/proc/sys/" + strings.ReplaceAll(name, ".", "/")); err == nil {
			m.sysctl[name] = strings.TrimSpace(string(value))
		}
	}
	if abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION); errno == 0 {
		m.Landlock = int(abi)
	}
	if mode, err := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0); err == nil {
		m.filtered = mode == unix.SECCOMP_MODE_FILTER
	}
	if mountinfo, err := os.ReadFile("/proc/self/mountinfo"); err == nil {
		m.maskedProc = masksProc(string(mountinfo))
	}
	if label, err := os.ReadFile("/proc/self/attr/apparmor/current"); err == nil {
		if profile, ok := strings.CutSuffix(string(label), " (enforce)\n"); ok {
			m.profile = profile
		}
	}
	if release, err := os.ReadFile("/proc/sys/kernel/osrelease"); err == nil {
		m.wsl = strings.Contains(strings.ToLower(string(release)), "microsoft")
	}
	return m
}
