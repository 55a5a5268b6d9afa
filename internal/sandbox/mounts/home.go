//go:build linux

package mounts

import (
	"errors"
	"fmt"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/base/fspath"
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

func (t *Table) openCaches(cacheDir string, trees map[string]int) (err error) {
	for _, zone := range t.zones {
		if zone.Cache == "" {
			continue
		}
		if trees[zone.Path], err = t.openCache(zone, cacheDir); err != nil {
			return fmt.Errorf("open the cache %s: %w", zone.Path, err)
		}
	}
	return nil
}

// openCache returns the detached mount of a cache.
func (t *Table) openCache(zone layout.Zone, cacheDir string) (int, error) {
	own := filepath.Join(cacheDir, zone.Cache)
	// Another run could move a mount point in the folder that they share.
	holdsHost := false
	for _, other := range t.zones {
		holdsHost = holdsHost || other.Cache == "" && other.ShowsHost() && fspath.Within(other.Path, zone.Path)
	}
	if zone.Beneath == "" && !holdsHost {
		return clonePath(own, writable)
	}
	layers := []string{own}
	if zone.Beneath != "" {
		layers = append(layers, zone.Beneath)
	}
	tree, err := t.overlay(zone.Cache, layers)
	if err == nil {
		return tree, nil
	}
	t.Notes = append(t.Notes, fmt.Sprintf("the cache %s starts empty and is not kept (overlayfs: %v)", zone.Path, err))
	return t.newFolder("cache-"+zone.Cache, 0o755, writable)
}

// UpperDir is the folder in Scratch that takes what a command adds to a cache.
func UpperDir(cache string) string { return "upper-" + cache }

// overlay shows the layers, the first on top, and keeps them unchanged. An
// upper layer on disk would cost ten times as much to mount, and could not be
// shared by runs that overlap; the host saves this one afterwards.
func (t *Table) overlay(name string, layers []string) (int, error) {
	upper, work := UpperDir(name), "work-"+name
	if err := errors.Join(unix.Mkdirat(t.Scratch, upper, 0o755), unix.Mkdirat(t.Scratch, work, 0o700)); err != nil {
		return -1, err
	}
	var lower string
	for _, path := range layers {
		fd, err := openPath(unix.AT_FDCWD, path)
		if err != nil {
			return -1, err
		}
		defer unix.Close(fd)
		lower += fmt.Sprintf(":/proc/self/fd/%d", fd)
	}
	return newMount("overlay", writable, "lowerdir="+lower[1:], "upperdir="+t.ScratchPath(upper), "workdir="+t.ScratchPath(work), "userxattr")
}
