//go:build linux

package mounts

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/sandbox/home"
	"github.com/remit/remit/internal/sandbox/layout"
)

// openShared returns a detached copy of each of the folders that a session shares with its commands.
func openShared(list []home.Mount) ([]int, error) {
	var trees []int
	for _, mount := range list {
		attr := writable
		if mount.ReadOnly {
			attr = readOnly
		}
		tree, err := clonePath(mount.Host, attr)
		if err != nil {
			return nil, fmt.Errorf("open %s: %w", mount.Host, err)
		}
		trees = append(trees, tree)
	}
	return trees, nil
}

func (t *Table) fillHome(plan home.Plan, shared []int) error {
	for _, file := range plan.Files {
		if err := t.place(plan.Locate(file), file); err != nil {
			return fmt.Errorf("%s: %w", file.Path, err)
		}
	}
	for i, mount := range plan.Mounts {
		if err := t.attach(shared[i], t.layout.Inside(mount.Place())); err != nil {
			return fmt.Errorf("%s: %w", mount.Path, err)
		}
	}
	return nil
}

func (t *Table) place(path string, file home.File) error {
	path = t.layout.Inside(path)
	zone := t.layout.At(path)
	if file.Copy && (zone.ShowsHost() || zone.Access == layout.Hidden) {
		return nil
	}
	if zone.ShowsHost() {
		return errors.New("the place shows the host's files: choose another")
	}
	if zone.Path == path && t.layout.Parent(path).ShowsHost() {
		return t.replaceFiles(map[string]string{path: string(file.Data)})
	}
	dir, name, err := t.parentOf(path)
	if err != nil || dir < 0 {
		return err
	}
	// In a session's /tmp a file is placed once, and is then the commands' own.
	once := t.sharedTmp && zone.Path == "/tmp"
	if !once {
		_ = unix.Unlinkat(dir, name, 0) // It may have a placeholder, or a cache may have kept it.
	}
	err = writeFile(dir, name, file.Data)
	if once && errors.Is(err, unix.EEXIST) {
		return nil
	}
	if err != nil || !file.Executable {
		return err
	}
	return unix.Fchmodat(dir, name, 0o755, 0)
}

func (t *Table) openCaches(plan Plan, trees map[string]int) (err error) {
	for _, zone := range t.zones {
		if zone.Cache == "" {
			continue
		}
		if trees[zone.Path], err = t.openCache(zone, plan); err != nil {
			return fmt.Errorf("open the cache %s: %w", zone.Path, err)
		}
	}
	return nil
}

// openCache returns the detached mount of a cache.
func (t *Table) openCache(zone layout.Zone, plan Plan) (int, error) {
	layers := []string{filepath.Join(plan.CacheDir, zone.Cache)}
	if !t.layout.Layered(zone) {
		return clonePath(layers[0], writable)
	}
	if zone.Beneath != "" {
		layers = append(layers, zone.Beneath)
	}
	var tree int
	disk, err := openPath(unix.AT_FDCWD, plan.LayerDir)
	if err == nil {
		defer unix.Close(disk)
		tree, err = overlay(zone.Cache, disk, layers)
	}
	if err != nil {
		// Some file systems, such as NFS and overlayfs itself, cannot hold an upper layer.
		tree, err = overlay(zone.Cache, t.Scratch, layers)
	}
	if err == nil {
		return tree, nil
	}
	t.Notes = append(t.Notes, fmt.Sprintf("the cache %s starts empty and is not kept (overlayfs: %v)", zone.Path, err))
	return t.newFolder("cache-"+zone.Cache, 0o755, writable)
}

// overlay shows the layers, the first on top, and keeps them unchanged. The upper layer goes in dir.
func overlay(name string, dir int, layers []string) (int, error) {
	upper, work := layout.UpperLayer(name), layout.WorkLayer(name)
	if err := errors.Join(unix.Mkdirat(dir, upper, 0o755), unix.Mkdirat(dir, work, 0o700)); err != nil {
		return -1, err
	}
	// Descriptors spare the paths any escaping, and the options their limit of 256 bytes.
	var opened []string
	for _, path := range append([]string{upper, work}, layers...) {
		fd, err := openPath(dir, path)
		if err != nil {
			return -1, err
		}
		defer unix.Close(fd)
		opened = append(opened, fmt.Sprint("/proc/self/fd/", fd))
	}
	// Without volatile, unmounting would wait for the whole disk to be written.
	return newMount("overlay", writable, "upperdir="+opened[0], "workdir="+opened[1], "lowerdir="+strings.Join(opened[2:], ":"), "userxattr", "volatile")
}
