package setup

import (
	"io/fs"
	"os"
	"syscall"
)

// keepOwner gives f the owner and group of the file that it replaces, if any,
// so that root does not lock a user out of their settings.
func keepOwner(f *os.File, replaced fs.FileInfo) error {
	if replaced == nil {
		return nil
	}
	stat := replaced.Sys().(*syscall.Stat_t)
	if os.Geteuid() == 0 {
		return f.Chown(int(stat.Uid), int(stat.Gid))
	}
	_ = f.Chown(-1, int(stat.Gid)) // Only a member of the group can.
	return nil
}
