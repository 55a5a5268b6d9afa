//go:build linux

package watch

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// ErrNoListener marks a machine on which no watcher can work.
var ErrNoListener = errors.New("install a seccomp filter with a listener")

// A Filter says which calls wait for the watcher, and which are refused outright.
type Filter struct {
	// Reads stops the opens that cannot write too.
	Reads bool
	// Descriptors is for a command that may hold a file which no read-only mount protects.
	Descriptors bool
	// Unmounted is for a sandbox without namespaces.
	Unmounted bool
	// Truncation and UnixSockets are set where Landlock does not cover those.
	Truncation, UnixSockets bool
}

// Install puts the filter on the calling thread, which must be locked and have
// no_new_privs, and returns the listener.
func (f Filter) Install() (listener int, err error) {
	if nativeArch == 0 {
		return -1, errors.New("remit confines commands on amd64 and arm64 only")
	}
	if f.Unmounted {
		// Of two filters' answers, the kernel takes the stricter.
		refusals := compile(f.refusals())
		for i := range refusals {
			if refusals[i] == notify {
				refusals[i] = allow
			}
		}
		if _, err := install(refusals, 0); err != nil {
			return -1, fmt.Errorf("install a seccomp filter: %w", err)
		}
	}
	// Without the second flag, a signal could restart a call that the watcher has already made.
	listener, err = install(compile(f.rules()), unix.SECCOMP_FILTER_FLAG_NEW_LISTENER|unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	if err != nil {
		return -1, fmt.Errorf("%w: %w", ErrNoListener, err)
	}
	return listener, nil
}

func install(program fragment, flags uintptr) (int, error) {
	prog := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&prog)))
	if errno != 0 {
		return -1, errno
	}
	return int(fd), nil
}

// A fragment is a piece of a BPF program. The last one of a rule returns.
type fragment = []unix.SockFilter

// Offsets in struct seccomp_data. Both architectures are little-endian.
const (
	offsetNr   = 0
	offsetArch = 4
	offsetArgs = 16
)

var (
	allow  = unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW}
	notify = unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_USER_NOTIF}
)

func fail(errno unix.Errno) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO | uint32(errno)}
}

func load(offset int) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: uint32(offset)}
}

func jump(test uint16, k uint32, ifTrue, ifFalse int) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: k, Jt: uint8(ifTrue), Jf: uint8(ifFalse)}
}

// ifBits returns then where an argument has any of bits, and otherwise goes on.
func ifBits(arg int, bits uint32, then unix.SockFilter) fragment {
	return fragment{load(offsetArgs + 8*arg), jump(unix.BPF_JSET, bits, 0, 1), then}
}

// ifOneOf returns then where an argument's low half is among values.
func ifOneOf(arg int, then unix.SockFilter, values ...uint32) fragment {
	f := fragment{load(offsetArgs + 8*arg)}
	for _, value := range values {
		f = append(f, jump(unix.BPF_JEQ, value, 0, 1), then)
	}
	return f
}

// ifMasked returns then where an argument's bits in mask are among values.
func ifMasked(arg int, mask uint32, then unix.SockFilter, values ...uint32) fragment {
	return slices.Insert(ifOneOf(arg, then, values...), 1, unix.SockFilter{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: mask})
}

// ifFamily runs body only for sockets of that family.
func ifFamily(family uint32, body ...fragment) fragment {
	all := slices.Concat(body...)
	return append(fragment{load(offsetArgs), jump(unix.BPF_JEQ, family, 0, len(all))}, all...)
}

// ifPointer notifies where an argument is not NULL.
func ifPointer(arg int) fragment {
	return append(ifBits(arg, ^uint32(0), notify), load(offsetArgs+8*arg+4), jump(unix.BPF_JSET, ^uint32(0), 0, 1), notify, allow)
}

func compile(rules []rule) fragment {
	const x32 = 0x40000000
	program := fragment{
		load(offsetArch), jump(unix.BPF_JEQ, nativeArch, 1, 0), notify,
		load(offsetNr), jump(unix.BPF_JGE, x32, 0, 1), notify,
		// A newer call might change files or reach the network in ways that nothing here knows.
		jump(unix.BPF_JGT, lastKnownCall, 0, 1), fail(unix.ENOSYS),
	}
	for _, rule := range rules {
		body := rule.filter
		if body == nil {
			body = fragment{notify}
		}
		program = append(append(program, jump(unix.BPF_JEQ, uint32(rule.nr), 0, len(body))), body...)
	}
	return append(program, allow)
}

// A rule is what happens to one system call.
type rule struct {
	nr int
	// filter decides in the kernel. If it is nil, every call is notified.
	filter fragment
	handle handler
}

type handler func(*Watcher, *call) answer
