//go:build linux

package mounts

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// The covers of hidden paths. Without capabilities nobody can open them, and
// on a read-only mount nobody can change their mode.
const (
	deniedFile   = "denied-file"
	deniedFolder = "denied-folder"
)

// mountScratch mounts the tmpfs on /dev, where the sandbox's /dev then covers it.
func (t *Table) mountScratch(size int64) (err error) {
	options := "mode=0700"
	if size > 0 {
		options += fmt.Sprintf(",size=%d", size)
	}
	if err := unix.Mount("remit", "/dev", "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, options); err != nil {
		return err
	}
	if t.Scratch, err = unix.Open("/dev", unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0); err != nil {
		return err
	}
	return errors.Join(unix.Mkdirat(t.Scratch, deniedFolder, 0), unix.Mknodat(t.Scratch, deniedFile, unix.S_IFREG, 0))
}

// newFolder returns a detached mount of a new folder in Scratch.
func (t *Table) newFolder(name string, mode uint32, attr uint64) (int, error) {
	if err := unix.Mkdirat(t.Scratch, name, mode); err != nil {
		return -1, err
	}
	return cloneTree(t.Scratch, name, attr)
}

// parentOf returns the folder in which to create path, and creates that first.
// The folder is -1 where the sandbox shows the host's.
func (t *Table) parentOf(path string) (dir int, name string, err error) {
	parent, name := filepath.Dir(path), filepath.Base(path)
	if dir, ok := t.folders[parent]; ok {
		return dir, name, nil
	}
	if zone := t.layout.Parent(path); zone.ShowsHost() && zone.Cache == "" {
		return -1, "", nil
	}
	if err := t.create(parent, true); err != nil {
		return -1, "", err
	}
	above, parentName, err := t.parentOf(parent)
	if err != nil || above < 0 {
		return -1, "", err
	}
	if dir, err = openPath(above, parentName); err != nil {
		return -1, "", err
	}
	t.folders[parent] = dir
	return dir, name, nil
}

// create makes a folder or an unreadable file at path, unless the sandbox shows the host's there.
func (t *Table) create(path string, isDir bool) error {
	if isDir {
		mode := folderMode(t.layout, path)
		return t.make(path, unix.S_IFDIR, func(dir int, name string) error { return unix.Mkdirat(dir, name, mode) })
	}
	return t.make(path, unix.S_IFREG, func(dir int, name string) error { return unix.Mknodat(dir, name, unix.S_IFREG, 0) })
}

func (t *Table) symlink(target, path string) error {
	return t.make(path, unix.S_IFLNK, func(dir int, name string) error { return unix.Symlinkat(target, dir, name) })
}

// make calls create for path. In a cache, it replaces what an earlier command left in the way.
func (t *Table) make(path string, kind uint32, create func(dir int, name string) error) error {
	dir, name, err := t.parentOf(path)
	if dir < 0 {
		return err
	}
	if err := create(dir, name); !errors.Is(err, unix.EEXIST) {
		return err
	}
	var st unix.Stat_t
	if err := unix.Fstatat(dir, name, &st, unix.AT_SYMLINK_NOFOLLOW); err != nil || st.Mode&unix.S_IFMT == kind && kind != unix.S_IFLNK {
		return err
	}
	if err := os.RemoveAll(fmt.Sprintf("/proc/self/fd/%d/%s", dir, name)); err != nil {
		return err
	}
	return create(dir, name)
}

// ScratchPath returns the path by which init reaches name in Scratch.
func (t *Table) ScratchPath(name string) string {
	return fmt.Sprintf("/proc/self/fd/%d/%s", t.Scratch, name)
}
