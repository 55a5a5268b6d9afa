//go:build linux

package mounts

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/sandbox/layout"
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

// folderMode lets a masked folder be crossed but not listed, so that it never
// reads as empty. The workspace's parents can be listed, as bundlers expect.
func (t *Table) folderMode(path string) uint32 {
	if t.layout.At(path).Access == layout.Masked && !fspath.Within(t.layout.Workspace, path) {
		return 0o111
	}
	return 0o755
}

// scratchName returns the name in Scratch behind path, and creates its parents.
// The name is empty where path shows the host.
func (t *Table) scratchName(path string) (string, error) {
	zone := t.layout.Parent(path).Path
	backing, ok := t.backing[zone]
	if !ok {
		return "", nil
	}
	if dir := filepath.Dir(path); dir != zone {
		if err := t.create(dir, true); err != nil {
			return "", err
		}
	}
	return backing + strings.TrimPrefix(path, zone), nil
}

// create makes a folder or an unreadable file at path, if that is in a made-up zone.
func (t *Table) create(path string, isDir bool) error {
	if t.made[path] {
		return nil
	}
	name, err := t.scratchName(path)
	if name == "" {
		return err
	}
	t.made[path] = true
	if isDir {
		return unix.Mkdirat(t.Scratch, name, t.folderMode(path))
	}
	return unix.Mknodat(t.Scratch, name, unix.S_IFREG, 0)
}

func (t *Table) symlink(target, path string) error {
	name, err := t.scratchName(path)
	if name == "" || t.made[path] {
		return err
	}
	t.made[path] = true
	return unix.Symlinkat(target, t.Scratch, name)
}

// ScratchPath returns the path by which init reaches name in Scratch.
func (t *Table) ScratchPath(name string) string {
	return fmt.Sprintf("/proc/self/fd/%d/%s", t.Scratch, name)
}
