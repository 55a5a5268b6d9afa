//go:build linux && (amd64 || arm64)

package watch

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

const lastKnownCall = unix.SYS_RSEQ_SLICE_YIELD

// These requests of ioctl make or remove a folder, or change a file for good,
// through a descriptor that cannot write: btrfs's for subvolumes and snapshots,
// and those that turn on verity and encryption.
var changingRequests = []uint32{0x50009401, 0x5000940e, 0x5000940f, 0x50009417, 0x50009418, 0x5000943f, unix.FS_IOC_ENABLE_VERITY, unix.FS_IOC_SET_ENCRYPTION_POLICY}

// rules lists every system call that does not simply go ahead. The first rule for a call counts.
func (f Filter) rules() []rule {
	const setExtendedFlags = 0x401c5820
	nested := refuseFeature("user namespaces", "a sandbox cannot create user namespaces", unix.EPERM)
	newUser := append(ifBits(0, unix.CLONE_NEWUSER, notify), allow)
	requests := append([]uint32{unix.TIOCSTI, unix.TIOCLINUX}, changingRequests...)
	// Setting the times of an open file is no change, and unpacking does it for each.
	times := ifPointer(1)
	if f.Descriptors {
		times, requests = nil, append(requests, unix.FS_IOC_SETFLAGS, setExtendedFlags)
	}
	var first []rule
	if f.Unmounted {
		first = unmountedRules()
	} else {
		first = []rule{{unix.SYS_GETDENTS64, nil, (*Watcher).list}}
	}
	if f.Unmounted || f.Truncation {
		first = append(first, refuse(unix.ENOSYS, unix.SYS_OPENAT2)...) // Its flags could change after they were read.
	}
	return slices.Concat(first, []rule{
		{unix.SYS_OPENAT, openFilter(2, f.Reads), open(at(0, 1))},
		{unix.SYS_OPENAT2, nil, (*Watcher).openat2},
		{unix.SYS_EXECVE, nil, execute(cwd(0))},
		{unix.SYS_EXECVEAT, nil, execute(at(0, 1))},
		{unix.SYS_CHDIR, nil, (*Watcher).chdir},
		{unix.SYS_UMASK, nil, (*Watcher).umask},
		{unix.SYS_MKDIRAT, nil, mkdir(at(0, 1))},
		{unix.SYS_MKNODAT, nil, mknod(at(0, 1))},
		{unix.SYS_SYMLINKAT, nil, symlink(at(1, 2))},
		{unix.SYS_LINKAT, nil, link(at(0, 1), at(2, 3))},
		{unix.SYS_UNLINKAT, nil, unlink(at(0, 1), 0)},
		{unix.SYS_RENAMEAT, nil, rename(at(0, 1), at(2, 3))},
		{unix.SYS_RENAMEAT2, nil, rename(at(0, 1), at(2, 3))},
		{unix.SYS_TRUNCATE, nil, (*Watcher).truncate},
		{unix.SYS_FCHMOD, nil, chmod(descriptor())},
		{unix.SYS_FCHMODAT, nil, chmod(at(0, 1).followed())},
		{unix.SYS_FCHMODAT2, nil, chmod(at(0, 1).flagsIn(3))},
		{unix.SYS_FCHOWN, nil, chown(descriptor())},
		{unix.SYS_FCHOWNAT, nil, chown(at(0, 1).flagsIn(4))},
		{unix.SYS_UTIMENSAT, times, setTimes(at(0, 1).flagsIn(3), time.Nanosecond)},
		{unix.SYS_SETXATTR, nil, setAttribute(cwd(0).followed())},
		{unix.SYS_LSETXATTR, nil, setAttribute(cwd(0))},
		{unix.SYS_FSETXATTR, nil, setAttribute(descriptor())},
		{unix.SYS_REMOVEXATTR, nil, removeAttribute(cwd(0).followed())},
		{unix.SYS_LREMOVEXATTR, nil, removeAttribute(cwd(0))},
		{unix.SYS_FREMOVEXATTR, nil, removeAttribute(descriptor())},
		{unix.SYS_SETUID, nil, setIDs(1, unix.Getuid)},
		{unix.SYS_SETREUID, nil, setIDs(2, unix.Getuid)},
		{unix.SYS_SETRESUID, nil, setIDs(3, unix.Getuid)},
		{unix.SYS_SETGID, nil, setIDs(1, unix.Getgid)},
		{unix.SYS_SETREGID, nil, setIDs(2, unix.Getgid)},
		{unix.SYS_SETRESGID, nil, setIDs(3, unix.Getgid)},
		{unix.SYS_LANDLOCK_RESTRICT_SELF, nil, (*Watcher).restrictSelf},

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
		{nr: unix.SYS_IOCTL, filter: append(ifOneOf(1, fail(unix.EPERM), requests...), allow)},
		// A second listener would answer in the watcher's place.
		{nr: unix.SYS_SECCOMP, filter: append(ifBits(1, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, fail(unix.EBUSY)), allow)},
	},
		legacyRules(f.Reads),
		// Programs fall back from these. The filter cannot see clone3's flags, nor what a ring does.
		refuse(unix.ENOSYS, unix.SYS_CLONE3, unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER),
		// And from these to the older calls, which the watcher makes.
		refuse(unix.ENOSYS, unix.SYS_SETXATTRAT, unix.SYS_REMOVEXATTRAT, unix.SYS_FILE_SETATTR),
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
