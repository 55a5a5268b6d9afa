//go:build linux

package mounts

import (
	"errors"

	"golang.org/x/sys/unix"
)

// ShowAbsent makes every call on the file or folder at path fail with ENOENT,
// stat too. The calling thread must be locked.
//
// Only one kind of file answers so: a sysctl of a device that no longer has its
// name. So it mounts one of the loopback's in a network namespace of its own,
// and renames that device. Mounting has to come first.
func (t *Table) ShowAbsent(path string) (err error) {
	target, err := openPath(unix.AT_FDCWD, path)
	if err != nil {
		return err
	}
	defer unix.Close(target)
	network, err := unix.Open("/proc/thread-self/ns/net", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(network)
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, unix.Setns(network, unix.CLONE_NEWNET)) }()
	socket, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)

	source := "/proc/sys/net/ipv4/conf/lo"
	if fileType(target) != unix.S_IFDIR {
		source += "/forwarding"
	}
	tree, err := clonePath(source, readOnly)
	if err != nil {
		return err
	}
	if err := moveTree(tree, target); err != nil {
		return err
	}
	rename, _ := unix.NewIfreq("lo") // The name is short enough.
	rename.SetUint16('x')            // The new name lies where a number would.
	if err := unix.IoctlIfreq(socket, unix.SIOCSIFNAME, rename); err != nil {
		return errors.Join(err, unix.Unmount(path, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW))
	}
	return nil
}
