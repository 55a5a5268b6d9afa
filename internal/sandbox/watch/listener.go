//go:build linux

package watch

import (
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A call is one that waits for its answer.
type call struct {
	notification
	// buf takes the paths that are read from the caller.
	buf *[unix.PathMax]byte
}

// A notification is the kernel's struct seccomp_notif.
type notification struct {
	id   uint64
	tid  uint32
	_    uint32
	nr   int32
	arch uint32
	_    uint64
	args [6]uint64
}

// A response is the kernel's struct seccomp_notif_resp.
type response struct {
	id    uint64
	value int64
	errno int32
	flags uint32
}

func ioctl(fd int, request uintptr, arg unsafe.Pointer) unix.Errno {
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(arg))
	return errno
}

// wakeOnSameCPU halves the cost of a stop. Kernels before 6.6 refuse it, and are only slower.
func wakeOnSameCPU(listener int) {
	_ = unix.IoctlSetInt(listener, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
}

// receive waits for a call. It returns false once no process has the filter.
func receive(listener int, c *notification) (bool, error) {
	for {
		*c = notification{}
		switch errno := ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(c)); errno {
		case 0:
			return true, nil
		case unix.EINTR:
		case unix.ENOENT: // The caller was interrupted, or is gone.
			if isReady(listener, unix.POLLHUP) {
				return false, nil
			}
		default:
			return false, fmt.Errorf("receive a seccomp notification: %w", errno)
		}
	}
}

func isReady(listener int, event int16) bool {
	fds := []unix.PollFd{{Fd: int32(listener), Events: event}}
	_, err := unix.Poll(fds, 0)
	return err == nil && fds[0].Revents&event != 0
}

// respond fails only where the caller is gone, and then nobody needs the answer.
func respond(listener int, id uint64, a answer) {
	r := response{id: id, value: a.value, errno: -int32(a.errno)}
	if a.proceed {
		r.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	}
	for errno := unix.EINTR; errno == unix.EINTR; {
		errno = ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&r))
	}
}

// waiting reports whether the caller still waits, so that its id is still its own.
func waiting(listener int, id uint64) bool {
	return ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&id)) != unix.ENOENT
}

func errnoOf(err error) unix.Errno {
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		return errno
	}
	return unix.EIO
}

// inject answers a call with a copy of fd, and closes fd.
func (w *Watcher) inject(c *call, fd int, closeOnExec bool) answer {
	w.owned = append(w.owned, fd)
	number, err := w.addDescriptor(c, fd, -1, closeOnExec)
	if err != nil {
		return result(err)
	}
	return answer{value: int64(number)}
}

// addDescriptor gives the caller a copy of fd, under the number as unless that is negative.
func (w *Watcher) addDescriptor(c *call, fd, as int, closeOnExec bool) (int, error) {
	// This is the kernel's struct seccomp_notif_addfd.
	request := struct {
		id                              uint64
		flags, source, number, numFlags uint32
	}{id: c.id, source: uint32(fd)}
	if as >= 0 {
		request.flags, request.number = unix.SECCOMP_ADDFD_FLAG_SETFD, uint32(as)
	}
	if closeOnExec {
		request.numFlags = unix.O_CLOEXEC
	}
	for {
		number, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(w.listener), unix.SECCOMP_IOCTL_NOTIF_ADDFD, uintptr(unsafe.Pointer(&request)))
		if errno == 0 {
			return int(number), nil
		} else if errno != unix.EINTR {
			return -1, errno
		}
	}
}
