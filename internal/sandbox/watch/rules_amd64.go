//go:build linux

package watch

import "golang.org/x/sys/unix"

const nativeArch = unix.AUDIT_ARCH_X86_64

// legacyRules covers the calls from before the *at family.
func legacyRules(reads bool) []rule {
	creat := func(w *Watcher, c *call) answer { return w.open(c, cwd(0), unix.O_CREAT|unix.O_WRONLY) }
	return []rule{
		{unix.SYS_OPEN, openFilter(1, reads), open(cwd(0), 1)},
		{unix.SYS_CREAT, nil, creat},
		{unix.SYS_MKDIR, nil, change(create, cwd(0))},
		{unix.SYS_MKNOD, nil, change(create, cwd(0))},
		{unix.SYS_SYMLINK, nil, symlink(cwd(1))},
		{unix.SYS_LINK, nil, link(cwd(0), cwd(1))},
		{unix.SYS_UNLINK, nil, change(remove, cwd(0))},
		{unix.SYS_RMDIR, nil, change(remove, cwd(0))},
		{unix.SYS_RENAME, nil, rename(cwd(0), cwd(1))},
		{unix.SYS_CHMOD, nil, change(modify, cwd(0).followed())},
		{unix.SYS_CHOWN, nil, change(stamp, cwd(0).followed())},
		{unix.SYS_LCHOWN, nil, change(stamp, cwd(0))},
		{unix.SYS_UTIME, nil, change(stamp, cwd(0).followed())},
		{unix.SYS_UTIMES, nil, change(stamp, cwd(0).followed())},
		{unix.SYS_FUTIMESAT, nil, setTimes(at(0, 1).followed())},
	}
}

// openFlags maps each call that opens a file to the argument with its flags.
func openFlags() map[int]int { return map[int]int{unix.SYS_OPENAT: 2, unix.SYS_OPEN: 1} }
