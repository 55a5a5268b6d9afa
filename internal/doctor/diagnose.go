package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/remit/remit/internal/record"
	"github.com/remit/remit/internal/sandbox"
)

// A machine is the settings that can keep a sandbox from starting.
type machine struct {
	linux bool
	// sysctl holds the values of the settings below that the kernel has.
	sysctl map[string]string
	// landlock is the ABI version, or 0.
	landlock int
	// filtered is set if remit itself runs under a seccomp filter.
	filtered bool
	// maskedProc is set if mounts cover parts of /proc, as in most containers.
	maskedProc bool
}

const (
	maxUserNamespaces = "user.max_user_namespaces"
	unprivilegedClone = "kernel.unprivileged_userns_clone"
	appArmorRestricts = "kernel.apparmor_restrict_unprivileged_userns"
)

const (
	fixLandlock = "use Linux 5.13 or later, built with CONFIG_SECURITY_LANDLOCK, and add landlock to the lsm= boot parameter (/sys/kernel/security/lsm has the present list)"
	fixProfile  = "a seccomp profile, as of a container, may forbid %s: allow that in the profile (Docker: --security-opt seccomp=FILE), or run remit outside"
)

// diagnose names the fix for a sandbox that did not start, with remit's own
// message as failure. The message says which step failed, and m says why.
func diagnose(m machine, failure string) string {
	at := func(step string) bool { return strings.Contains(failure, step) }
	namespaces := at("the sandbox's namespaces")
	switch {
	case !m.linux:
		return "run remit in a Linux virtual machine or in WSL 2"
	case namespaces && m.sysctl[maxUserNamespaces] == "0":
		return "user namespaces are off: " + setSysctl(maxUserNamespaces, 16384)
	case namespaces && at("no space left"):
		return "a limit on namespaces is reached, here or in an enclosing container: raise " + maxUserNamespaces + " and the other user.max_*_namespaces with sysctl"
	case namespaces && m.sysctl[unprivilegedClone] == "0":
		return "user namespaces are for root only: " + setSysctl(unprivilegedClone, 1)
	case at("seccomp filter") && (m.filtered || at("busy")):
		return "another sandbox holds the one seccomp listener that a process can have, or forbids it: run remit outside that sandbox"
	case at("seccomp filter"):
		return "use Linux 5.13 or later, built with CONFIG_SECCOMP_FILTER"
	case at("no Landlock"):
		return checkLandlock(m).Fix
	case at("mount /proc") && m.maskedProc:
		return "the container masks parts of /proc, so the kernel refuses a new one: start it with --security-opt systempaths=unconfined (Docker) or --security-opt unmask=ALL (Podman)"
	// AppArmor lets the namespaces be made, and then refuses their first use.
	case m.sysctl[appArmorRestricts] == "1" && (at("not permitted") || at("permission denied")):
		return `AppArmor restricts user namespaces: give remit's path a profile with the rule "userns,", or ` + setSysctl(appArmorRestricts, 0)
	case namespaces && m.filtered:
		return fmt.Sprintf(fixProfile, "new namespaces and mounts")
	case namespaces:
		return "use a kernel built with CONFIG_USER_NS, and run remit outside any chroot or other sandbox"
	}
	return "no known setting explains this: report it, with the output of remit doctor --json and uname -a"
}

func setSysctl(name string, value int) string {
	return fmt.Sprintf("run sudo sysctl -w %s=%d, and keep that in /etc/sysctl.d", name, value)
}

// withoutReferral drops the advice to run the doctor from remit's message.
func withoutReferral(failure string) string {
	cause, _, _ := strings.Cut(failure, " remit doctor ")
	return strings.TrimRight(cause, ":;")
}

func checkLandlock(m machine) Check {
	abi := fmt.Sprintf("ABI %d", m.landlock)
	switch {
	case m.landlock == 0 && m.filtered:
		return Check{"Landlock", Failed, "it is not available", fixLandlock + "; also, " + fmt.Sprintf(fixProfile, "the landlock_* calls")}
	case m.landlock == 0:
		return Check{"Landlock", Failed, "it is not available", fixLandlock}
	case m.landlock == 1:
		return Check{"Landlock", Warning, abi + ", so files cannot be renamed or linked across folders", "use Linux 5.19 or later"}
	}
	return Check{Name: "Landlock", Status: OK, Detail: abi}
}

func checkLimits(iso record.Isolation) Check {
	var means []string
	for _, limit := range iso.Limits {
		means = append(means, limit.Name+" by "+limit.By)
	}
	c := Check{Name: "limits", Status: OK, Detail: strings.Join(means, ", ")}
	for _, name := range []string{sandbox.Processes, sandbox.Memory} {
		if !slices.ContainsFunc(iso.Limits, func(l record.EnforcedLimit) bool { return l.Name == name && strings.HasPrefix(l.By, "cgroup") }) {
			c.Status, c.Fix = Warning, "for exact limits, delegate a cgroup: systemd-run --user --scope -p Delegate=yes remit ..."
		}
	}
	return c
}

// masksProc reports whether a mount in mountinfo covers a part of /proc. The
// kernel overlooks those on its own empty mount points.
func masksProc(mountinfo string) bool {
	for line := range strings.Lines(mountinfo) {
		const mountPoint = 4
		if fields := strings.Fields(line); len(fields) > mountPoint {
			path := fields[mountPoint]
			if strings.HasPrefix(path, "/proc/") && path != "/proc/sys/fs/binfmt_misc" && path != "/proc/fs/nfsd" {
				return true
			}
		}
	}
	return false
}
