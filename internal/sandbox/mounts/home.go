//go:build linux

package mounts

import (
	"errors"
	"fmt"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/sandbox/home"
)

// A cache is a home.Cache, or a home.Mount, with its folders open.
type cache struct {
	home.Cache
	own, host int
	// tree is a writable copy of own, for a cache with nothing beneath it.
	tree int
}

func openCaches(plan Plan) ([]cache, error) {
	var caches []cache
	for _, spec := range plan.Home.Caches {
		c := cache{Cache: spec}
		var err error
		c.own, err = openPath(unix.AT_FDCWD, filepath.Join(plan.CacheDir, c.Name))
		if err == nil && c.Host == "" {
			c.tree, err = cloneTree(c.own, "", writable)
		} else if err == nil {
			c.host, err = openPath(unix.AT_FDCWD, c.Host)
		}
		if err != nil {
			return nil, fmt.Errorf("open the cache %s: %w", c.Path, err)
		}
		caches = append(caches, c)
	}
	for _, mount := range plan.Home.Mounts {
		c, attr := cache{Cache: home.Cache{Path: mount.Path}}, writable
		if mount.ReadOnly {
			attr = readOnly
		}
		source, err := openPath(unix.AT_FDCWD, mount.Host)
		if err == nil {
			c.tree, err = cloneTree(source, "", attr)
		}
		if err != nil {
			return nil, fmt.Errorf("open %s: %w", mount.Host, err)
		}
		caches = append(caches, c)
	}
	return caches, nil
}

func (t *Table) fillHome(plan home.Plan, caches []cache) error {
	for _, file := range plan.Files {
		if err := t.place(file); err != nil {
			return fmt.Errorf("%s: %w", file.Path, err)
		}
	}
	for _, link := range plan.Links {
		if err := t.symlink(link.Target, filepath.Join(home.Dir, link.Path)); err != nil {
			return fmt.Errorf("%s: %w", link.Path, err)
		}
	}
	for _, c := range caches {
		path := filepath.Join(home.Dir, c.Path)
		if c.Host == "" {
			if err := t.attach(c.tree, path); err != nil {
				return fmt.Errorf("%s: %w", c.Path, err)
			}
		} else if err := t.overlay(c, path); err != nil {
			t.Notes = append(t.Notes, fmt.Sprintf("the cache %s is not available inside (overlayfs: %v)", c.Host, err))
		}
	}
	return nil
}

func (t *Table) place(file home.File) error {
	path := file.Path
	if !filepath.IsAbs(path) {
		path = filepath.Join(home.Dir, path)
	}
	name, err := t.scratchName(path)
	if err == nil && name == "" {
		err = errors.New("the place shows the host's files")
	}
	if err == nil {
		err = writeFile(t.Scratch, name, file.Data)
	}
	if err == nil && file.Executable {
		err = unix.Fchmodat(t.Scratch, name, 0o755, 0)
	}
	return err
}

// UpperDir is the folder in Scratch that takes what a command adds to a cache.
func UpperDir(cache string) string { return "upper-" + cache }

// overlay shows the workspace's cache over the host's, and keeps both
// unchanged. An upper layer on disk would cost ten times as much to mount, and
// could not be shared by runs that overlap; the host saves this one afterwards.
func (t *Table) overlay(c cache, path string) error {
	upper, work := UpperDir(c.Name), "work-"+c.Name
	err := errors.Join(t.create(path, true), unix.Mkdirat(t.Scratch, upper, 0o755), unix.Mkdirat(t.Scratch, work, 0o700))
	if err != nil {
		return err
	}
	const fd = "/proc/self/fd/"
	return unix.Mount("remit", path, "overlay", unix.MS_NOSUID|unix.MS_NODEV,
		fmt.Sprintf("lowerdir=%[1]s%[2]d:%[1]s%[3]d,upperdir=%[1]s%[4]d/%[5]s,workdir=%[1]s%[4]d/%[6]s,userxattr", fd, c.own, c.host, t.Scratch, upper, work))
}
