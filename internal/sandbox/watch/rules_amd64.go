//go:build linux

package watch

import (
	"time"

	"golang.org/x/sys/unix"
)

const nativeArch = unix.AUDIT_ARCH_X86_64

// legacyRules covers the calls from before the *at family.
func legacyRules(reads bool) []rule {
	creat := func(w *Watcher, c *call) answer {
		return w.open(c, cwd(0), unix.O_CREAT|unix.O_WRONLY|unix.O_TRUNC, c.args[1])
	}
	return []rule{
		{unix.SYS_OPEN, openFilter(1, reads), open(cwd(0))},
		{unix.SYS_CREAT, nil, creat},
		{unix.SYS_MKDIR, nil, mkdir(cwd(0))},
		{unix.SYS_MKNOD, nil, mknod(cwd(0))},
		{unix.SYS_SYMLINK, nil, symlink(cwd(1))},
		{unix.SYS_LINK, nil, link(cwd(0), cwd(1))},
		{unix.SYS_UNLINK, nil, unlink(cwd(0), 0)},
		{unix.SYS_RMDIR, nil, unlink(cwd(0), unix.AT_REMOVEDIR)},
		{unix.SYS_RENAME, nil, rename(cwd(0), cwd(1))},
		{unix.SYS_CHMOD, nil, chmod(cwd(0).followed())},
		{unix.SYS_CHOWN, nil, chown(cwd(0).followed())},
		{unix.SYS_LCHOWN, nil, chown(cwd(0))},
		{unix.SYS_UTIME, nil, setTimes(cwd(0).followed(), time.Second)},
		{unix.SYS_UTIMES, nil, setTimes(cwd(0).followed(), time.Microsecond)},
		{unix.SYS_FUTIMESAT, nil, setTimes(at(0, 1).followed(), time.Microsecond)},
	}
}
