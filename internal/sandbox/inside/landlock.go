//go:build linux

package inside

import (
	"cmp"
	"fmt"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/sandbox/layout"
	"github.com/remit/remit/internal/sandbox/machine"
	"github.com/remit/remit/internal/sandbox/mounts"
)

// The Landlock ABI versions that add something the sandbox uses.
const (
	landlockTruncate    = 3
	landlockTCP         = 4
	landlockIoctl       = 5
	landlockScopes      = 6
	landlockUnixSockets = 9
)

const (
	accessRead   = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
	accessFile   = unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE | unix.LANDLOCK_ACCESS_FS_IOCTL_DEV
	accessFolder = unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE | unix.LANDLOCK_ACCESS_FS_REFER |
		unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_MAKE_SYM |
		unix.LANDLOCK_ACCESS_FS_MAKE_SOCK | unix.LANDLOCK_ACCESS_FS_MAKE_FIFO
)

// landlockABI returns the kernel's version, or limit if that is set and lower.
func landlockABI(limit int) (int, error) {
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0, fmt.Errorf("this kernel has no Landlock (%w)", errno)
	}
	version := min(int(abi), cmp.Or(limit, int(abi)))
	if version < machine.OldestLandlock {
		return 0, fmt.Errorf("this kernel's Landlock has ABI %d, under which no file can be renamed across folders: use Linux 5.19 or later", version)
	}
	return version, nil
}

func handledAccess(abi int) uint64 {
	var handled uint64 = unix.LANDLOCK_ACCESS_FS_TRUNCATE - 1
	for since, access := range map[int]uint64{
		landlockTruncate:    unix.LANDLOCK_ACCESS_FS_TRUNCATE,
		landlockIoctl:       unix.LANDLOCK_ACCESS_FS_IOCTL_DEV,
		landlockUnixSockets: unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX,
	} {
		if abi >= since {
			handled |= access
		}
	}
	return handled
}

// landlockRuleset lets the command change only the private folders in direct: all
// other changes are the watcher's to make. It also forbids mounting, the host's
// FIFOs and sockets, and reopening an inherited file with more access. It uses
// the raw calls because go-landlock restricts every thread of a process.
func (in *state) landlockRuleset(direct []string) (int, error) {
	attr := unix.LandlockRulesetAttr{Handled_access_fs: handledAccess(in.landlock)}
	if in.landlock >= landlockScopes {
		attr.Scoped = unix.LANDLOCK_SCOPE_SIGNAL
	}
	if in.bare {
		confineNetwork(&attr, in.landlock)
	}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return -1, errno
	}
	rules := ruleset{fd: int(fd), handled: attr.Handled_access_fs}
	if in.bare {
		rules.allowOnly(in.Spec.Layout)
	} else {
		rules.allowPath("/", accessRead)
		rules.allowDevices(in.Spec.Layout)
	}
	for _, path := range direct {
		rules.allowPath(path, accessRead|accessFile|accessFolder)
	}
	for _, zone := range in.Spec.Layout.Sorted() {
		switch {
		case zone.Access == layout.Writable && fspath.Within(zone.Path, "/dev") && !fspath.Within(zone.Path, "/dev/shm"):
			rules.allowPath(zone.Path, accessRead|accessFile) // Some drivers serve only the process that opened the device.
		case zone.Access == layout.Writable, zone.Access == layout.Private && !slices.Contains(direct, zone.Path):
			rules.allowPath(zone.Path, accessRead) // The kernel's search for the right ends here.
		}
	}
	for _, socket := range in.Spec.Layout.Sockets {
		if in.Spec.Layout.At(socket).Access != layout.Hidden {
			rules.allowPath(socket, unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX)
		}
	}
	// The session's other commands serve sockets in /tmp. The right would pass down to a folder of the host there.
	hostsInTmp := func(z layout.Zone) bool { return z.ShowsHost() && fspath.Within(z.Path, "/tmp") }
	if !in.bare && in.Spec.Tmp != "" && !slices.ContainsFunc(in.Spec.Layout.Sorted(), hostsInTmp) {
		rules.allowPath("/tmp", unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX)
	}
	for _, fd := range in.stdio {
		rules.allowReopen(int(fd))
	}
	return rules.fd, rules.err
}

// A ruleset keeps its first error.
type ruleset struct {
	fd      int
	handled uint64
	err     error
}

func (r *ruleset) allowPath(path string, access uint64) {
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err == nil {
		defer unix.Close(fd)
		var st unix.Stat_t
		if err = unix.Fstat(fd, &st); st.Mode&unix.S_IFMT != unix.S_IFDIR {
			access &^= accessFolder | unix.LANDLOCK_ACCESS_FS_READ_DIR
		}
	}
	if err == nil {
		err = r.allow(fd, access)
	}
	if err != nil && r.err == nil {
		r.err = fmt.Errorf("%s: %w", path, err)
	}
}

// allowDevices opens the sandbox's own /dev, but not a folder of the host that is mounted in it.
func (r *ruleset) allowDevices(l *layout.Layout) {
	if !slices.ContainsFunc(l.Roots(), func(root string) bool { return fspath.Within(root, "/dev/shm") }) {
		r.allowPath("/dev", accessFile)
		return
	}
	for _, device := range append([]string{"/dev/pts"}, mounts.Devices...) {
		r.allowIfThere(device, accessFile)
	}
}

// allowReopen keeps /dev/stdout and the like working where they lead to a file
// outside. Pipes and sockets take no rule, and need none.
func (r *ruleset) allowReopen(fd int) {
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	if err == nil && flags&unix.O_ACCMODE != unix.O_WRONLY {
		_ = r.allow(fd, unix.LANDLOCK_ACCESS_FS_READ_FILE)
	}
	if err == nil && flags&unix.O_ACCMODE != unix.O_RDONLY {
		_ = r.allow(fd, accessFile)
	}
}

func (r *ruleset) allow(fd int, access uint64) error {
	rule := unix.LandlockPathBeneathAttr{Allowed_access: access & r.handled, Parent_fd: int32(fd)}
	if rule.Allowed_access == 0 {
		return nil
	}
	if _, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, uintptr(r.fd), unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0); errno != 0 {
		return errno
	}
	return nil
}
