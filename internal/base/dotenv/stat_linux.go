package dotenv

import (
	"time"

	"golang.org/x/sys/unix"
)

// Stat describes the regular file at path, if there is one.
func Stat(path string) (File, bool) {
	var st unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_TYPE|unix.STATX_INO|unix.STATX_BTIME|unix.STATX_CTIME, &st)
	if st.Mask&unix.STATX_BTIME == 0 {
		st.Btime = st.Ctime
	}
	return File{Inode: st.Ino, Born: time.Unix(st.Btime.Sec, int64(st.Btime.Nsec))}, err == nil && st.Mode&unix.S_IFMT == unix.S_IFREG
}
