//go:build linux && (amd64 || arm64)

package watch

import (
	"slices"

	"golang.org/x/sys/unix"
)

const lastKnownCall = unix.SYS_RSEQ_SLICE_YIELD

// rules lists every system call that does not simply go ahead.
func rules(reads bool) []rule {
	nested := refuseFeature("user namespaces", "a sandbox cannot create user namespaces", unix.EPERM)
	newUser := append(ifBits(0, unix.CLONE_NEWUSER, notify), allow)
	return slices.Concat([]rule{
		{unix.SYS_OPENAT, openFilter(2, reads), open(at(0, 1), 2)},
		{unix.SYS_OPENAT2, nil, (*Watcher).openat2},
		{unix.SYS_EXECVE, nil, execute(cwd(0))},
		{unix.SYS_EXECVEAT, nil, execute(at(0, 1))},
		{unix.SYS_CHDIR, nil, (*Watcher).chdir},
		{unix.SYS_MKDIRAT, nil, change(create, at(0, 1))},
		{unix.SYS_MKNODAT, nil, change(create, at(0, 1))},
		{unix.SYS_SYMLINKAT, nil, symlink(at(1, 2))},
		{unix.SYS_LINKAT, nil, link(at(0, 1), at(2, 3))},
		{unix.SYS_UNLINKAT, nil, change(remove, at(0, 1))},
		{unix.SYS_RENAMEAT, nil, rename(at(0, 1), at(2, 3))},
		{unix.SYS_RENAMEAT2, nil, rename(at(0, 1), at(2, 3))},
		{unix.SYS_TRUNCATE, nil, change(modify, cwd(0).followed())},
		{unix.SYS_FCHMOD, nil, change(modify, descriptor())},
		{unix.SYS_FCHMODAT, nil, change(modify, at(0, 1).followed())},
		{unix.SYS_FCHMODAT2, nil, change(modify, at(0, 1).flagsIn(3))},
		{unix.SYS_FCHOWNAT, nil, change(stamp, at(0, 1).flagsIn(4))},
		{unix.SYS_UTIMENSAT, ifPointer(1), change(stamp, at(0, 1).flagsIn(3))},

		{unix.SYS_CONNECT, nil, (*Watcher).connect},
		{unix.SYS_BIND, nil, (*Watcher).bind},
		{unix.SYS_LISTEN, nil, (*Watcher).listen},
		{unix.SYS_SENDTO, ifPointer(4), (*Watcher).sendto},
		{unix.SYS_SENDMSG, nil, (*Watcher).sendmsg},
		{unix.SYS_SENDMMSG, nil, (*Watcher).sendmsg},
		// Other families, such as vsock, ignore the network namespace.
		{nr: unix.SYS_SOCKET, filter: append(ifOneOf(0, allow, unix.AF_UNIX, unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK), fail(unix.EAFNOSUPPORT))},

		{unix.SYS_CLONE, newUser, nested},
		{unix.SYS_UNSHARE, newUser, nested},
		{nr: unix.SYS_IOCTL, filter: append(ifOneOf(1, fail(unix.EPERM), unix.TIOCSTI, unix.TIOCLINUX), allow)},
		// A second listener would answer in the watcher's place.
		{nr: unix.SYS_SECCOMP, filter: append(ifBits(1, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, fail(unix.EBUSY)), allow)},
	},
		legacyRules(reads),
		// Programs fall back from these. The filter cannot see clone3's flags, nor what a ring does.
		refuse(unix.ENOSYS, unix.SYS_CLONE3, unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER),
		// The session keyring holds the user's secrets; the rest only widens the kernel's surface.
		refuse(unix.EPERM, unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY,
			unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_OPEN_BY_HANDLE_AT, unix.SYS_SYSLOG),
	)
}

func openFilter(flags int, reads bool) fragment {
	if reads {
		return fragment{notify}
	}
	return slices.Concat(ifBits(flags, unix.O_PATH, allow), ifBits(flags, writeFlags, notify), fragment{allow})
}

func refuse(errno unix.Errno, calls ...int) []rule {
	var rules []rule
	for _, nr := range calls {
		rules = append(rules, rule{nr: nr, filter: fragment{fail(errno)}})
	}
	return rules
}
