package state

import (
	"errors"
	"os"
	"syscall"
)

// lock waits for sole use of f, which lasts until f is closed.
func lock(f *os.File) error {
	for {
		if err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX); !errors.Is(err, syscall.EINTR) {
			return os.NewSyscallError("flock", err)
		}
	}
}
