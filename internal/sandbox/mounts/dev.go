//go:build linux

package mounts

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// Devices are the host's devices that every sandbox has.
var Devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}

var deviceLinks = [][2]string{
	{"/dev/fd", "/proc/self/fd"},
	{"/dev/stdin", "/proc/self/fd/0"},
	{"/dev/stdout", "/proc/self/fd/1"},
	{"/dev/stderr", "/proc/self/fd/2"},
	{"/dev/ptmx", "pts/ptmx"},
}

func cloneDevices() ([]int, error) {
	var trees []int
	for _, path := range Devices {
		// A device on a read-only mount can still be written, but not chmodded.
		tree, err := cloneTree(unix.AT_FDCWD, path, unix.MOUNT_ATTR_RDONLY|unix.MOUNT_ATTR_NOSUID)
		if err != nil {
			return nil, fmt.Errorf("mount %s: %w", path, err)
		}
		trees = append(trees, tree)
	}
	return trees, nil
}

func (t *Table) fillDev(trees []int) error {
	for i, path := range Devices {
		if err := t.attach(trees[i], path); err != nil {
			return err
		}
	}
	for _, link := range deviceLinks {
		if err := t.symlink(link[1], link[0]); err != nil {
			return err
		}
	}
	if err := t.create("/dev/pts", true); err != nil {
		return err
	}
	return unix.Mount("devpts", "/dev/pts", "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, "newinstance,ptmxmode=0666,mode=0620")
}
