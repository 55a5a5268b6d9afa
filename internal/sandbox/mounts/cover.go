//go:build linux

package mounts

import (
	"fmt"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/sandbox/layout"
)

// Cover mounts over a protected or hidden zone.
func (t *Table) Cover(zone layout.Zone) error {
	target, err := openPath(unix.AT_FDCWD, zone.Path)
	if err != nil {
		return err
	}
	defer unix.Close(target)
	var tree int
	switch kind := fileType(target); {
	case kind == unix.S_IFLNK:
		return unix.ELOOP
	case zone.Access == layout.Protected:
		tree, err = cloneTree(target, "", readOnly)
	case kind == unix.S_IFDIR:
		tree, err = cloneTree(t.Scratch, deniedFolder, readOnly)
	default:
		tree, err = cloneTree(t.Scratch, deniedFile, readOnly)
	}
	if err != nil {
		return err
	}
	return moveTree(tree, target)
}

// Pin keeps path from being renamed or removed. The kernel refuses both for
// anything that is a mount point anywhere in the namespace, so the mount goes
// on the covered view of the path: in the visible one it would make renames
// across it fail.
func (t *Table) Pin(path string) error {
	if t == nil {
		return nil
	}
	root := t.layout.Parent(path).Path
	beneath, ok := t.beneath[root]
	if !ok {
		return nil // A later entry made the place read-only.
	}
	target, err := openPath(beneath, strings.TrimPrefix(path, root+"/"))
	if err != nil {
		return fmt.Errorf("pin %s: %w", path, err)
	}
	defer unix.Close(target)
	if isMountRoot(target) {
		return nil
	}
	tree, err := cloneTree(target, "", readOnly)
	if err == nil {
		err = moveTree(tree, target)
	}
	if err != nil {
		return fmt.Errorf("pin %s: %w", path, err)
	}
	return nil
}
