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
	}
}

// refusals close what the lack of namespaces leaves open, with no help from the watcher.
func (f Filter) refusals() []rule {
	only := func(nr int, parts ...fragment) rule {
		return rule{nr: nr, filter: append(slices.Concat(parts...), allow)}
	}
	denied := fail(unix.EACCES)
	// A datagram's address lies in memory, where only Landlock can judge it.
	var local fragment
	if f.UnixSockets {
		local = ifFamily(unix.AF_UNIX, ifMasked(1, socketKind, allow, unix.SOCK_STREAM, unix.SOCK_SEQPACKET), fragment{denied})
	}
	tcp := slices.Concat(ifBits(1, socketKind&^unix.SOCK_STREAM, denied), ifOneOf(2, allow, 0, unix.IPPROTO_TCP), fragment{fail(unix.EPROTONOSUPPORT)})
	inet := slices.Concat(ifFamily(unix.AF_INET, tcp), ifFamily(unix.AF_INET6, tcp),
		ifFamily(unix.AF_NETLINK, ifOneOf(2, allow, unix.NETLINK_ROUTE), fragment{denied}))
	// Fast Open connects without a call to connect.
	fastOpen := func(flags int) fragment { return ifBits(flags, unix.MSG_FASTOPEN, fail(unix.EOPNOTSUPP)) }
	return slices.Concat([]rule{
		only(unix.SYS_SOCKET, local, inet), only(unix.SYS_SOCKETPAIR, local, ifOneOf(0, allow, unix.AF_UNIX), fragment{denied}),
		only(unix.SYS_SENDTO, fastOpen(3)), only(unix.SYS_SENDMSG, fastOpen(2)), only(unix.SYS_SENDMMSG, fastOpen(3)),
		// The watcher has no capability with which to read a process that is not dumpable.
		only(unix.SYS_PRCTL, ifOneOf(0, fail(0), unix.PR_SET_DUMPABLE)),
		// Another process's limits, which could be init's.
		only(unix.SYS_PRLIMIT64, ifBits(0, ^uint32(0), fail(unix.EPERM))),
	},
		// The host's shared memory, semaphores and queues.
		refuse(unix.ENOSYS, unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SHMCTL, unix.SYS_SEMGET, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP, unix.SYS_SEMCTL,
			unix.SYS_MSGGET, unix.SYS_MSGSND, unix.SYS_MSGRCV, unix.SYS_MSGCTL, unix.SYS_MQ_OPEN, unix.SYS_MQ_UNLINK),
	)
}
