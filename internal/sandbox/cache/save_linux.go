package cache

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/state"
	"github.com/remit/remit/internal/sandbox/layout"
)

// overlayfs marks a deleted name with a character device, and a folder that hides those beneath it with this attribute.
const opaqueAttribute = "user.overlay.opaque"

// changedLayer returns the upper layer of a cache, on disk, or "" if it is empty or cannot be saved.
func (r *Run) changedLayer(zone layout.Zone, scratch *os.File) string {
	if r.Layers == "" {
		return ""
	}
	upper := filepath.Join(r.Layers, layout.UpperLayer(zone.Cache))
	if scratch != nil {
		inMemory := fmt.Sprintf("/proc/self/fd/%d/%s", scratch.Fd(), layout.UpperLayer(zone.Cache))
		if fspath.Exists(inMemory) {
			if upper += "-copy"; copyTree(inMemory, upper) != nil {
				return ""
			}
		}
	}
	if entries, _ := os.ReadDir(upper); len(entries) == 0 {
		return ""
	}
	return upper
}

func (r *Run) save(zone layout.Zone, upper string) error {
	root, err := os.OpenRoot(r.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	lock, err := root.Open(zone.Cache)
	if err != nil {
		return err
	}
	defer lock.Close()
	if !state.LockWithin(lock, 10*time.Second) {
		return errors.New("another run is saving to the cache")
	}
	m := merger{root: root, marker: zone.Cache + deletionsEnding}
	return m.merge(filepath.Join(filepath.Base(r.Layers), filepath.Base(upper)), zone.Cache, zone.Beneath)
}

// A merger moves an upper layer into the workspace's own cache, which another command may be changing.
type merger struct {
	root   *os.Root
	marker string
}

// merge puts each new file or folder in place whole, since a tool takes an
// unpacked folder that exists to be complete. host is the user's folder, or "".
func (m merger) merge(upper, own, host string) error {
	// Go's module cache is read-only.
	err := errors.Join(m.root.Chmod(upper, 0o755), m.root.Chmod(own, 0o755))
	entries, readErr := fs.ReadDir(m.root.FS(), upper)
	for _, entry := range entries {
		from, to := filepath.Join(upper, entry.Name()), filepath.Join(own, entry.Name())
		beneath := filepath.Join(host, entry.Name())
		if host == "" || !fspath.Exists(beneath) {
			beneath = ""
		}
		err = errors.Join(err, m.mergeEntry(entry, from, to, beneath))
	}
	return errors.Join(err, readErr)
}

func (m merger) mergeEntry(entry fs.DirEntry, from, to, beneath string) error {
	old, err := m.root.Lstat(to)
	exists, deleted := err == nil, entry.Type()&fs.ModeCharDevice != 0
	absolute := filepath.Join(m.root.Name(), from)
	if entry.IsDir() && beneath != "" && !exists {
		// It may hold deletions, which have to be noticed.
		exists = !isOpaque(absolute) && m.root.Mkdir(to, 0o755) == nil
		old, _ = m.root.Lstat(to)
	}
	switch {
	case entry.IsDir() && exists && old.IsDir() && !isOpaque(absolute):
		return m.merge(from, to, beneath)
	case entry.IsDir():
		err = m.root.Chmod(from, 0o755)
		if exists && beneath != "" {
			_ = unix.Lsetxattr(absolute, opaqueAttribute, []byte("y"), 0) // What it replaces hid the user's.
		}
	case deleted && beneath != "":
		err = m.root.WriteFile(m.marker, nil, 0o600)
	default:
		err = nil
	}
	if exists && (deleted || entry.IsDir() || old.IsDir()) {
		// It goes with the run's layers.
		if old.IsDir() {
			err = errors.Join(err, m.root.Chmod(to, 0o755))
		}
		err = errors.Join(err, m.root.Rename(to, from+".replaced"))
	}
	if err != nil || deleted && beneath == "" {
		return err
	}
	return m.root.Rename(from, to)
}

func isOpaque(dir string) bool {
	var value [1]byte
	n, _ := unix.Lgetxattr(dir, opaqueAttribute, value[:])
	return n == 1 && value[0] == 'y'
}

// copyTree copies a layer that no process can change any more.
func copyTree(from, to string) error {
	return filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		dest := to + path[len(from):]
		switch entry.Type() {
		case fs.ModeDir:
			err = os.Mkdir(dest, 0o755)
			if isOpaque(path) {
				_ = unix.Lsetxattr(dest, opaqueAttribute, []byte("y"), 0) // Not every file system keeps deletions.
			}
		case fs.ModeDevice | fs.ModeCharDevice:
			_ = unix.Mknod(dest, unix.S_IFCHR, 0) // Likewise.
		case fs.ModeSymlink:
			var target string
			if target, err = os.Readlink(path); err == nil {
				err = os.Symlink(target, dest)
			}
		case 0:
			err = copyFile(path, dest)
		}
		return err
	})
}

func copyFile(from, to string) error {
	src, err := os.Open(from)
	if err != nil {
		return err
	}
	defer src.Close()
	info, err := src.Stat()
	if err != nil {
		return err
	}
	dst, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(dst, src)
	// Build tools compare times.
	return errors.Join(err, dst.Close(), os.Chtimes(to, info.ModTime(), info.ModTime()))
}
