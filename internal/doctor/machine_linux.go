package doctor

import (
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

func readMachine() machine {
	m := machine{linux: true, sysctl: map[string]string{}}
	for _, name := range []string{maxUserNamespaces, unprivilegedClone, appArmorRestricts} {
		if value, err := os.ReadFile("/proc/sys/" + strings.ReplaceAll(name, ".", "/")); err == nil {
			m.sysctl[name] = strings.TrimSpace(string(value))
		}
	}
	if abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION); errno == 0 {
		m.landlock = int(abi)
	}
	if mode, err := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0); err == nil {
		m.filtered = mode == unix.SECCOMP_MODE_FILTER
	}
	if mountinfo, err := os.ReadFile("/proc/self/mountinfo"); err == nil {
		m.maskedProc = masksProc(string(mountinfo))
	}
	return m
}
