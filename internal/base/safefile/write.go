package safefile

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"time"
)

// Options says what kind of file is written. The zero value gives one that only
// its owner can read, and that survives a kill but not a power cut.
type Options struct {
	// Mode replaces 0600. The umask applies to it, unless IgnoreUmask.
	Mode        fs.FileMode
	IgnoreUmask bool
	// Like, if set, is the file whose mode the new one takes, and as far as allowed its owner and group.
	Like fs.FileInfo
	// Sync returns only once the file and its name are on disk.
	Sync bool
}

// WriteFile puts a file with data at path, in one step. A link there is replaced, not followed.
func WriteFile(path string, data []byte, opts Options) error {
	dir, name := filepath.Split(path)
	root, err := os.OpenRoot(cmp.Or(dir, "."))
	if err != nil {
		return cause(err)
	}
	defer root.Close()
	return Replace(root, name, data, opts)
}

// Replace is [WriteFile] for a name in root, out of which no link may lead.
func Replace(root *os.Root, name string, data []byte, opts Options) error {
	opts.Mode = cmp.Or(opts.Mode, 0o600)
	if opts.Like != nil {
		opts.Mode, opts.IgnoreUmask = opts.Like.Mode().Perm(), true
	}
	dir, err := root.Open(filepath.Dir(name) + "/.") // Only a folder opens, and never a FIFO.
	if err != nil {
		return cause(err)
	}
	defer dir.Close()
	// A kill can leave a temporary file behind, so a new file does without one.
	_, err = root.Lstat(name)
	if err == nil || !createUnnamed(dir, filepath.Base(name), data, opts) {
		if err := renameOver(root, name, data, opts); err != nil {
			return cause(err)
		}
	}
	if opts.Sync {
		return cause(dir.Sync())
	}
	return nil
}

func renameOver(root *os.Root, name string, data []byte, opts Options) error {
	temp := filepath.Join(filepath.Dir(name), fmt.Sprintf(".remit-%016x.tmp", rand.Uint64()))
	f, err := root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, opts.Mode)
	if err != nil {
		return err
	}
	err = fill(f, data, opts)
	closeErr := f.Close()
	err = cmp.Or(err, closeErr)
	if err == nil {
		err = root.Rename(temp, name)
	}
	if err != nil {
		_ = root.Remove(temp) // The first error is the one to report.
	}
	return err
}

// RemoveLeftovers removes the temporary files that kills left before a time, in the folders that match a pattern.
func RemoveLeftovers(root *os.Root, folders string, before time.Time) {
	names, _ := fs.Glob(root.FS(), path.Join(folders, ".remit-*.tmp")) // The pattern is well formed.
	for _, name := range names {
		if info, err := root.Lstat(name); err == nil && info.ModTime().Before(before) {
			_ = root.Remove(name) // It only takes space.
		}
	}
}

func fill(f *os.File, data []byte, opts Options) error {
	_, err := f.Write(data)
	if err == nil && opts.Like != nil {
		err = copyOwner(f, opts.Like)
	}
	if err == nil && opts.IgnoreUmask {
		err = f.Chmod(opts.Mode)
	}
	if err == nil && opts.Sync {
		err = f.Sync()
	}
	return err
}

// RemoveAll is [os.RemoveAll] that also removes read-only trees, such as Go's module cache.
func RemoveAll(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	parent, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer parent.Close()
	modeErr := makeWritable(parent, filepath.Base(path))
	if err := os.RemoveAll(path); err != nil {
		return errors.Join(modeErr, err)
	}
	return nil
}

// makeWritable opens a folder, and those beneath it, to their owner.
func makeWritable(parent *os.Root, name string) error {
	if info, err := parent.Lstat(name); err != nil || !info.IsDir() {
		return err
	}
	if err := parent.Chmod(name, 0o700); err != nil {
		return err
	}
	dir, err := parent.OpenRoot(name)
	if err != nil {
		return err
	}
	defer dir.Close()
	entries, err := fs.ReadDir(dir.FS(), ".")
	for _, entry := range entries {
		if entry.IsDir() {
			childErr := makeWritable(dir, entry.Name())
			err = cmp.Or(err, childErr)
		}
	}
	return err
}
