//go:build linux && (amd64 || arm64)

package watch

import (
	"slices"

	"golang.org/x/sys/unix"
)

// socketKind masks the flags off a socket's type.
const socketKind = 0xf

// unmountedRules come before the usual ones in a sandbox without namespaces.
func unmountedRules() []rule {
	inet := ifOneOf(0, notify, unix.AF_INET, unix.AF_INET6)
	return []rule{
		{unix.SYS_SOCKET, slices.Concat(inet, ifOneOf(0, allow, unix.AF_UNIX, unix.AF_NETLINK), fragment{fail(unix.EAFNOSUPPORT)}), (*Watcher).socket},
		// No read-only mount stands behind these, and Landlock does not know them.
		{unix.SYS_UTIMENSAT, nil, setTimes(at(0, 1).flagsIn(3))},
		{unix.SYS_FCHOWN, nil, change(stamp, descriptor())},
		{unix.SYS_SETXATTR, nil, change(stamp, cwd(0).followed())},
		{unix.SYS_LSETXATTR, nil, change(stamp, cwd(0))},
		{unix.SYS_FSETXATTR, nil, change(stamp, descriptor())},
		{unix.SYS_REMOVEXATTR, nil, change(stamp, cwd(0).followed())},
		{unix.SYS_LREMOVEXATTR, nil, change(stamp, cwd(0))},
		{unix.SYS_FREMOVEXATTR, nil, change(stamp, descriptor())},
	}
}

// refusals close what gaps leave open, with no help from the watcher.
func refusals(gaps Gaps) []rule {
	only := func(nr int, parts ...fragment) rule {
		return rule{nr: nr, filter: append(slices.Concat(parts...), allow)}
	}
	denied := fail(unix.EACCES)
	newUser := ifBits(0, unix.CLONE_NEWUSER, fail(unix.EPERM))
	var list []rule
	if gaps.Listener {
		list = append(list, only(unix.SYS_CLONE, newUser), only(unix.SYS_UNSHARE, newUser))
	}
	// A datagram's address lies in memory, where only Landlock can judge it.
	var pairs, local, inet fragment
	if gaps.UnixSockets {
		pairs = ifFamily(unix.AF_UNIX, ifMasked(1, socketKind, allow, unix.SOCK_STREAM, unix.SOCK_SEQPACKET), fragment{denied})
		if local = pairs; gaps.Listener {
			local = ifOneOf(0, denied, unix.AF_UNIX)
		}
	}
	if gaps.Namespaces {
		tcp := fragment{denied}
		if !gaps.Listener {
			tcp = slices.Concat(ifBits(1, socketKind&^unix.SOCK_STREAM, denied), ifOneOf(2, allow, 0, unix.IPPROTO_TCP), fragment{fail(unix.EPROTONOSUPPORT)})
		}
		inet = slices.Concat(ifFamily(unix.AF_INET, tcp), ifFamily(unix.AF_INET6, tcp),
			ifFamily(unix.AF_NETLINK, ifOneOf(2, allow, unix.NETLINK_ROUTE), fragment{denied}))
	}
	list = append(list, only(unix.SYS_SOCKET, local, inet), only(unix.SYS_SOCKETPAIR, pairs, ifOneOf(0, allow, unix.AF_UNIX), fragment{denied}))
	if !gaps.Namespaces {
		return list
	}

	// Fast Open connects without a call to connect.
	fastOpen := func(flags int) fragment { return ifBits(flags, unix.MSG_FASTOPEN, fail(unix.EOPNOTSUPP)) }
	list = slices.Concat(list, []rule{
		only(unix.SYS_SENDTO, fastOpen(3)), only(unix.SYS_SENDMSG, fastOpen(2)), only(unix.SYS_SENDMMSG, fastOpen(3)),
		// The watcher has no capability with which to read a process that is not dumpable.
		only(unix.SYS_PRCTL, ifOneOf(0, fail(0), unix.PR_SET_DUMPABLE)),
		// Another process's limits, which could be init's.
		only(unix.SYS_PRLIMIT64, ifBits(0, ^uint32(0), fail(unix.EPERM))),
	},
		// The host's shared memory, semaphores and queues.
		refuse(unix.ENOSYS, unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SHMCTL, unix.SYS_SEMGET, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP, unix.SYS_SEMCTL,
			unix.SYS_MSGGET, unix.SYS_MSGSND, unix.SYS_MSGRCV, unix.SYS_MSGCTL, unix.SYS_MQ_OPEN, unix.SYS_MQ_UNLINK),
		// Programs fall back from these to calls whose arguments the filter can see.
		refuse(unix.ENOSYS, unix.SYS_OPENAT2, unix.SYS_SETXATTRAT, unix.SYS_REMOVEXATTRAT, unix.SYS_FILE_SETATTR),
	)
	if gaps.Truncation {
		// An open that truncates must ask to write, which Landlock then judges.
		list = append(list, refuse(unix.EACCES, unix.SYS_TRUNCATE)...)
		for nr, flags := range openFlags() {
			list = append(list, only(nr, ifMasked(flags, unix.O_TRUNC|unix.O_ACCMODE, denied, unix.O_TRUNC, unix.O_TRUNC|unix.O_ACCMODE)))
		}
	}
	return list
}
