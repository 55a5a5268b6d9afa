package safefile

import (
	"io/fs"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

func openNoLinks(path string, flags int, _ fs.FileMode) (*os.File, error) {
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: uint64(flags | unix.O_CLOEXEC), Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), path), nil
}

// createUnnamed gives a file its name only once it is written. That fails if the
// name is taken, and on some file systems.
func createUnnamed(dir *os.File, name string, data []byte, opts Options) bool {
	fd, err := unix.Openat(int(dir.Fd()), ".", unix.O_TMPFILE|unix.O_WRONLY|unix.O_CLOEXEC, uint32(opts.Mode))
	if err != nil {
		return false
	}
	f := os.NewFile(uintptr(fd), name)
	defer f.Close()
	if fill(f, data, opts) != nil {
		return false
	}
	return unix.Linkat(unix.AT_FDCWD, "/proc/self/fd/"+strconv.Itoa(fd), int(dir.Fd()), name, unix.AT_SYMLINK_FOLLOW) == nil
}

// copyOwner keeps root from locking a user out of their own file.
func copyOwner(f *os.File, like fs.FileInfo) error {
	stat := like.Sys().(*syscall.Stat_t)
	if os.Geteuid() == 0 {
		return f.Chown(int(stat.Uid), int(stat.Gid))
	}
	_ = f.Chown(-1, int(stat.Gid)) // Only a member of the group can.
	return nil
}
