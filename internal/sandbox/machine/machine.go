// Package machine says why a sandbox cannot start here, and what mends that.
//
// Call [Read], then [Machine.Fix] with the [Cause] of the failure.
package machine

import (
	"fmt"
	"path"
	"strings"
	"syscall"
)

// A Machine is the settings that can keep a sandbox from starting.
type Machine struct {
	Linux bool
	// Landlock is the ABI version, or 0.
	Landlock int

	// program is the running program's path, free of symbolic links.
	program string
	// sysctl holds the values of the settings below that the kernel has.
	sysctl map[string]string
	// filtered is set if remit itself runs under a seccomp filter.
	filtered bool
	// maskedProc is set if mounts cover parts of /proc, as in most containers.
	maskedProc bool
	// profile is the AppArmor profile that remit itself is held to, or "".
	profile string
	// wsl is set under the Windows Subsystem for Linux.
	wsl bool
}

// OldestLandlock is the ABI of Linux 5.19, the oldest kernel on which remit runs.
const OldestLandlock = 2

const (
	maxUserNamespaces = "user.max_user_namespaces"
	unprivilegedClone = "kernel.unprivileged_userns_clone"
	appArmorRestricts = "kernel.apparmor_restrict_unprivileged_userns"
)

// Alternative is the way out for one who cannot change the machine.
const Alternative = "accept a weaker sandbox with sandbox.level: reduced in your policy"

const fixProfile = "a seccomp profile, as of a container, may forbid %s: allow that in the profile (Docker: --security-opt seccomp=FILE), or run remit outside"

// A Step is a part of making a sandbox that a machine's settings can refuse.
type Step string

// The steps.
const (
	// Namespaces is their creation, and Capabilities their first use.
	Namespaces   Step = "namespaces"
	Capabilities Step = "capabilities"
	// Proc is mounting /proc, or writing to /proc/sys.
	Proc     Step = "proc"
	Listener Step = "seccomp listener"
)

// A Cause is the step that failed, and the kernel's error number if it gave one.
type Cause struct {
	Step  Step
	Errno int
}

// Fix names the remedy for a sandbox that did not start.
func (m Machine) Fix(cause Cause) string {
	errno := syscall.Errno(cause.Errno)
	namespaces := cause.Step == Namespaces
	refused := errno == syscall.EPERM || errno == syscall.EACCES
	switch {
	case !m.Linux:
		return "run remit in a Linux virtual machine or in WSL 2"
	case namespaces && m.sysctl[maxUserNamespaces] == "0":
		return "user namespaces are off: " + setSysctl(maxUserNamespaces, 16384)
	case namespaces && errno == syscall.ENOSPC:
		return "a limit on namespaces is reached, here or in an enclosing container: raise " + maxUserNamespaces + " and the other user.max_*_namespaces with sysctl"
	case namespaces && m.sysctl[unprivilegedClone] == "0":
		return "user namespaces are for root only: " + setSysctl(unprivilegedClone, 1)
	case cause.Step == Listener && m.wsl && errno == syscall.EBUSY:
		return `with mirrored networking, WSL holds the one seccomp listener that a process can have: set networkingMode=NAT under [wsl2] in %UserProfile%\.wslconfig, ` +
			"and run wsl --shutdown; if that is set, run remit outside any other sandbox"
	case cause.Step == Listener && (m.filtered || errno == syscall.EBUSY):
		return "another sandbox holds the one seccomp listener that a process can have, or forbids it: run remit outside that sandbox"
	case cause.Step == Listener:
		return "use Linux 5.19 or later, built with CONFIG_SECCOMP_FILTER"
	case m.maskedProc && cause.Step == Proc:
		return "the container masks parts of /proc, so the kernel refuses a new one: start it with --security-opt systempaths=unconfined (Docker) or --security-opt unmask=ALL (Podman)"
	// A container shows its host's AppArmor setting, but its filter answers first.
	case namespaces && m.filtered:
		return fmt.Sprintf(fixProfile, "new namespaces and mounts")
	// AppArmor lets the namespaces be made, and then refuses their first use.
	case refused && m.sysctl[appArmorRestricts] == "1":
		return "AppArmor gives user namespaces no capabilities: " + appArmorFix(m.program)
	case refused && namespaces && m.profile != "":
		return fmt.Sprintf("the AppArmor profile %q may forbid user namespaces: add the rule 'userns,' to it, or run remit outside it", m.profile)
	case namespaces:
		return "use a kernel built with CONFIG_USER_NS, and run remit outside any chroot or other sandbox"
	case refused && m.filtered:
		return fmt.Sprintf(fixProfile, "mounts") + "; Docker's AppArmor profile forbids them too (--security-opt apparmor=PROFILE)"
	}
	return "no known setting explains this: report it, with the output of remit doctor --json and uname -a"
}

// LandlockFix names the remedy for a machine whose Landlock is missing or too old.
func (m Machine) LandlockFix() string {
	switch {
	case m.wsl:
		return "run wsl --update in Windows, for Linux 5.19 or later"
	case m.Landlock > 0:
		return "use Linux 5.19 or later; on Ubuntu 22.04, install linux-generic-hwe-22.04"
	}
	fix := "use Linux 5.19 or later, built with CONFIG_SECURITY_LANDLOCK, and add landlock to the lsm= boot parameter (/sys/kernel/security/lsm has the present list)"
	if m.filtered {
		fix += "; also, " + fmt.Sprintf(fixProfile, "the landlock_* calls")
	}
	return fix
}

func setSysctl(name string, value int) string {
	return fmt.Sprintf("run sudo sysctl -w %s=%d, and keep that in /etc/sysctl.d", name, value)
}

// appArmorFix gives a command that installs a profile for program. The path
// goes into a shell and into a pattern, so it must be plain in both.
func appArmorFix(program string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-"
	if !strings.HasPrefix(program, "/") || strings.Trim(program, plain) != "" {
		return "move remit to a plain path such as /usr/local/bin/remit, and run remit doctor for its profile"
	}
	if program == "/usr/bin/remit" || program == "/usr/bin/remitd" {
		return "run sudo ln -s /usr/share/remit/apparmor/remit /etc/apparmor.d/remit, unless that exists, and then sudo apparmor_parser -r /etc/apparmor.d/remit"
	}
	// One profile serves both programs, as remitd makes the sandboxes of remit mcp.
	paths := program
	if base := path.Base(program); base == "remit" || base == "remitd" {
		program = strings.TrimSuffix(program, "d")
		paths = program + "{,d}"
	}
	return fmt.Sprintf(`run printf '%%s\n' 'abi <abi/4.0>,' 'include <tunables/global>' 'profile %[1]s %[2]s flags=(unconfined) {' '  userns,' '}'`+
		` | sudo tee /etc/apparmor.d/%[1]s && sudo apparmor_parser -r /etc/apparmor.d/%[1]s`, strings.ReplaceAll(program[1:], "/", "."), paths)
}

// masksProc reports whether a mount in mountinfo covers a part of /proc. The
// kernel overlooks those on its own empty mount points.
func masksProc(mountinfo string) bool {
	for line := range strings.Lines(mountinfo) {
		const mountPoint = 4
		if fields := strings.Fields(line); len(fields) > mountPoint {
			at := fields[mountPoint]
			if strings.HasPrefix(at, "/proc/") && at != "/proc/sys/fs/binfmt_misc" && at != "/proc/fs/nfsd" {
				return true
			}
		}
	}
	return false
}
