//go:build linux

package gate

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/test/e2e"
)

func init() { e2e.Probes["file-calls"] = fileCalls }

// A caller makes random calls on a few names in the current folder.
type caller struct {
	*rand.Rand
	// open holds descriptors that stay open across calls.
	open []int
	// always are the bits that every mode has.
	always uint32
}

// fileCalls makes args[1] calls from the seed args[0], and prints the result of each. Every mode has the bits args[2].
func fileCalls(args []string) error {
	seed, err := strconv.ParseUint(args[0], 10, 64)
	count, countErr := strconv.Atoi(args[1])
	always, modeErr := strconv.ParseUint(args[2], 8, 32)
	// As in the sandbox, root has no capabilities.
	runtime.LockOSThread()
	var none [2]unix.CapUserData
	if err := errors.Join(err, countErr, modeErr, unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0])); err != nil {
		return err
	}
	c, out := &caller{Rand: rand.New(rand.NewPCG(seed, 0)), always: uint32(always)}, bufio.NewWriter(os.Stdout)
	for range count {
		path := c.path()
		what, err := c.call(path)
		var st unix.Stat_t
		statErr := unix.Lstat(path, &st)
		if st.Mode&unix.S_IFMT == unix.S_IFDIR {
			st.Size = 0
		}
		// Only a time that a call has set is the same on both sides.
		fmt.Fprintf(out, "%s %s: %v; %v %o %d %d %d\n", path, what, err, statErr, st.Mode, st.Size, st.Nlink, min(st.Mtim.Sec, 1e6))
	}
	return out.Flush()
}

func pick[T any](c *caller, choices ...T) T { return choices[c.IntN(len(choices))] }

func (c *caller) name() string {
	names := make([]string, pick(c, 1, 1, 1, 2, 2, 3))
	for i := range names {
		names[i] = pick(c, "a", "b", "c", "d", "e")
	}
	return strings.Join(names, "/")
}

func (c *caller) path() string {
	if c.IntN(12) > 0 {
		return c.name()
	}
	return c.name() + pick(c, "/", "/.", "/../a", "//b")
}

func (c *caller) text() []byte {
	return []byte(strings.Repeat(pick(c, "x", "y", "z\n"), pick(c, 0, 1, 1, 2, 5000)))
}

func (c *caller) mode() uint32 {
	return c.always | pick[uint32](c, 0o755, 0o755, 0o755, 0o777, 0o700, 0o644, 0o555, 0o4755, 0o1777, 0o300, 0)
}

// acl gives the user's own id an entry, as the sandbox knows no other.
func (c *caller) acl() []byte {
	const owner, user, group, mask, others, noID = 1, 2, 4, 0x10, 0x20, ^uint32(0)
	acl := binary.LittleEndian.AppendUint32(nil, 2)
	for _, tag := range pick(c, []uint16{owner, group, others}, []uint16{owner, user, group, mask, others}) {
		rights, id := pick[uint16](c, 7, 5, 4), noID
		switch tag {
		case owner:
			rights = 7
		case user:
			id = uint32(os.Geteuid())
		}
		acl = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint16(binary.LittleEndian.AppendUint16(acl, tag), rights), id)
	}
	return acl
}

func (c *caller) call(path string) (string, error) {
	other, mode, text := c.path(), c.mode(), c.text()
	switch c.IntN(24) {
	case 0, 1, 2, 3, 4:
		flags := pick(c, unix.O_WRONLY, unix.O_RDWR, unix.O_RDWR, unix.O_RDONLY) | pick(c, unix.O_CREAT, unix.O_CREAT, unix.O_CREAT|unix.O_EXCL, 0) |
			pick(c, 0, unix.O_TRUNC, unix.O_APPEND) | pick(c, 0, 0, 0, unix.O_NOFOLLOW)
		return fmt.Sprintf("open %#x %o", flags, mode), c.write(path, flags, mode, text)
	case 5, 6, 7:
		return fmt.Sprintf("mkdir %o", mode), unix.Mkdir(path, mode)
	case 8, 9:
		return "unlink", unix.Unlink(path)
	case 10:
		return "rmdir", unix.Rmdir(path)
	case 11, 12, 13:
		flags := pick[uint](c, 0, 0, unix.RENAME_EXCHANGE, unix.RENAME_NOREPLACE)
		return fmt.Sprint("rename from ", other, " ", flags), unix.Renameat2(unix.AT_FDCWD, other, unix.AT_FDCWD, path, flags)
	case 14, 15:
		return "link to " + other, unix.Linkat(unix.AT_FDCWD, other, unix.AT_FDCWD, path, pick(c, 0, unix.AT_SYMLINK_FOLLOW))
	case 16:
		return "symlink", unix.Symlink(c.name(), path)
	case 17:
		return fmt.Sprintf("chmod %o", mode), unix.Chmod(path, mode)
	case 18:
		name := pick(c, "system.posix_acl_access", "system.posix_acl_access", "system.posix_acl_default", "user.note")
		if c.IntN(4) == 0 {
			return "removexattr " + name, unix.Removexattr(path, name)
		}
		return "setxattr " + name, unix.Setxattr(path, name, c.acl(), 0)
	case 19:
		return "truncate", unix.Truncate(path, int64(len(text)))
	case 20:
		times := []unix.Timespec{{Nsec: unix.UTIME_OMIT}, {Sec: c.Int64N(1e6)}}
		return "utimensat", unix.UtimesNanoAt(unix.AT_FDCWD, path, times, pick(c, 0, unix.AT_SYMLINK_NOFOLLOW))
	case 21:
		return "O_TMPFILE", c.linkUnnamed(path, mode, text)
	case 22:
		return c.useDescriptor(mode, text)
	}
	if c.IntN(2) == 0 {
		return "mkfifo", unix.Mkfifo(path, mode)
	}
	return fmt.Sprint("umask was ", unix.Umask(pick(c, 0o22, 0o77, 0))), unix.Lchown(path, -1, os.Getegid())
}

func (c *caller) write(path string, flags int, mode uint32, text []byte) error {
	mapped, kept := c.IntN(4) == 0, c.IntN(4) == 0
	fd, err := unix.Open(path, flags|unix.O_NONBLOCK, mode)
	if err != nil {
		return err
	}
	if kept {
		c.open = append(c.open, fd)
	} else {
		defer unix.Close(fd)
	}
	var st unix.Stat_t
	if err := unix.Fstat(fd, &st); err != nil || !mapped || st.Size == 0 {
		_, err := unix.Pwrite(fd, text, 0)
		return err
	}
	memory, err := unix.Mmap(fd, 0, int(st.Size), unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return err
	}
	copy(memory, text)
	return unix.Munmap(memory)
}

func (c *caller) linkUnnamed(path string, mode uint32, text []byte) error {
	fd, err := unix.Open(".", unix.O_TMPFILE|unix.O_RDWR, mode)
	if err != nil {
		return err
	}
	c.open = append(c.open, fd)
	_, err = unix.Write(fd, text)
	return errors.Join(err, unix.Linkat(unix.AT_FDCWD, fmt.Sprint("/proc/self/fd/", fd), unix.AT_FDCWD, path, unix.AT_SYMLINK_FOLLOW))
}

// useDescriptor changes a file that may have been moved or removed since it was opened.
func (c *caller) useDescriptor(mode uint32, text []byte) (string, error) {
	if len(c.open) == 0 {
		return "nothing", nil
	}
	fd := pick(c, c.open...)
	switch c.IntN(3) {
	case 0:
		return "fchmod", unix.Fchmod(fd, mode)
	case 1:
		return "reopen", c.write(fmt.Sprint("/proc/self/fd/", fd), unix.O_RDWR|unix.O_TRUNC, 0, text)
	}
	_, err := unix.Pwrite(fd, text, 1)
	return "pwrite", err
}
