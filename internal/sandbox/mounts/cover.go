//go:build linux

package mounts

import (
	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/sandbox/layout"
)

// Cover mounts over a hidden zone.
func (t *Table) Cover(zone layout.Zone) error {
	target, err := openPath(unix.AT_FDCWD, zone.Path)
	if err != nil {
		return err
	}
	defer unix.Close(target)
	var tree int
	switch fileType(target) {
	case unix.S_IFLNK:
		return unix.ELOOP
	case unix.S_IFDIR:
		tree, err = cloneTree(t.Scratch, deniedFolder, readOnly)
	default:
		tree, err = cloneTree(t.Scratch, deniedFile, readOnly)
	}
	if err != nil {
		return err
	}
	return moveTree(tree, target)
}
