package binding

import (
	"os"

	"golang.org/x/sys/unix"
)

// openResolved refuses links and does not wait, as a running command may have
// swapped the path for a link to a hidden file, or for a FIFO.
func openResolved(name string) (*os.File, error) {
	fd, err := unix.Openat2(unix.AT_FDCWD, name, &unix.OpenHow{
		Flags:   unix.O_RDONLY | unix.O_NONBLOCK | unix.O_NOCTTY | unix.O_CLOEXEC,
		Resolve: unix.RESOLVE_NO_SYMLINKS,
	})
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}
