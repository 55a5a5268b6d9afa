package sandbox

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/remit/remit/internal/base/state"
	"github.com/remit/remit/internal/sandbox/mounts"
)

// saving is where in a cache a copy lies until it is whole. It is for whoever holds the cache's lock.
const saving = ".remit-saving"

// saveCaches adds what the command put into its overlaid caches to the
// workspace's own. A failure only makes the next run slower.
func saveCaches(scratch *os.File, spec Spec) {
	for _, cache := range spec.Home.Caches {
		_ = saveCache(fmt.Sprintf("/proc/self/fd/%d/%s", scratch.Fd(), mounts.UpperDir(cache.Name)), filepath.Join(spec.CacheDir, cache.Name))
	}
}

func saveCache(upperDir, ownDir string) error {
	upper, err := os.OpenRoot(upperDir)
	if err != nil {
		return err
	}
	defer upper.Close()
	// A run that adds nothing only clears what a killed remit left, and waits for nobody.
	timeout := 10 * time.Second
	if added, _ := fs.ReadDir(upper.FS(), "."); len(added) == 0 {
		if _, err := os.Lstat(filepath.Join(ownDir, saving)); err != nil {
			return nil
		}
		timeout = 0
	}
	own, err := os.OpenRoot(ownDir)
	if err != nil {
		return err
	}
	defer own.Close()
	lock, err := own.Open(".")
	if err != nil {
		return err
	}
	defer lock.Close()
	if !state.LockWithin(lock, timeout) {
		return errors.New("another run is saving to the cache")
	}
	return errors.Join(own.RemoveAll(saving), merge(upper, own, "."))
}

// merge puts each new file or folder in place whole, since a tool takes an
// unpacked folder that exists to be complete.
func merge(upper, own *os.Root, dir string) error {
	entries, err := fs.ReadDir(upper.FS(), dir)
	for _, entry := range entries {
		name := filepath.Join(dir, entry.Name())
		old, statErr := own.Lstat(name)
		switch {
		case entry.Type()&fs.ModeCharDevice != 0: // How overlayfs marks a deletion.
			err = errors.Join(err, own.RemoveAll(name))
		case entry.IsDir() && statErr == nil && old.IsDir():
			err = errors.Join(err, merge(upper, own, name))
		default:
			copyErr := copyTree(upper, own, name, saving)
			if copyErr == nil {
				copyErr = own.Rename(saving, name)
			}
			if copyErr != nil {
				err = errors.Join(err, copyErr, own.RemoveAll(saving))
			}
		}
	}
	return err
}

func copyTree(from, to *os.Root, name, dest string) error {
	info, err := from.Lstat(name)
	switch {
	case err != nil:
		return err
	case info.Mode().IsRegular():
		return copyFile(from, to, name, dest, info)
	case info.Mode().Type() == fs.ModeSymlink:
		target, err := from.Readlink(name)
		if err != nil {
			return err
		}
		return to.Symlink(target, dest)
	case !info.IsDir():
		return nil
	}
	entries, err := fs.ReadDir(from.FS(), name)
	if err == nil {
		err = to.Mkdir(dest, 0o755)
	}
	for i := 0; i < len(entries) && err == nil; i++ {
		err = copyTree(from, to, filepath.Join(name, entries[i].Name()), filepath.Join(dest, entries[i].Name()))
	}
	return err
}

func copyFile(from, to *os.Root, name, dest string, info fs.FileInfo) error {
	src, err := from.Open(name)
	if err != nil {
		return err
	}
	defer src.Close()
	dst, err := to.OpenFile(dest, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(dst, src)
	// Build tools compare times.
	return errors.Join(err, dst.Close(), to.Chtimes(dest, info.ModTime(), info.ModTime()))
}
