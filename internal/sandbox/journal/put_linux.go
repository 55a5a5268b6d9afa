package journal

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// These are for the changes that remit makes of its own accord.

// Duplicate makes name in dir a copy of source, which is no folder, with its mode and time.
func Duplicate(source Target, dir int, name string) error {
	if source.IsLink() {
		return unix.Symlinkat(source.Link, dir, name)
	}
	if !source.IsFile() {
		return errors.New("it is a pipe, socket or device")
	}
	from, err := openSource(source)
	if err != nil {
		return err
	}
	defer from.Close()
	fd, err := unix.Openat(dir, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	to := os.NewFile(uintptr(fd), name)
	for name, value := range AttrsOf(int(from.Fd())).Values() {
		_ = unix.Fsetxattr(fd, name, []byte(value), 0) // The record shows one that is lost.
	}
	err = errors.Join(Copy(to, from), to.Chmod(source.Mode), os.Chtimes(self(fd), time.Time{}, time.Unix(0, source.Mtime)), to.Close())
	if err != nil {
		_ = unix.Unlinkat(dir, name, 0) // The first error is the one to tell.
	}
	return err
}

// openSource follows links only in the paths by which remit reaches its own descriptors.
func openSource(source Target) (*os.File, error) {
	if strings.HasPrefix(source.Path, "/proc/self/fd/") {
		return os.Open(source.Path)
	}
	return OpenRegular(source.Path, source.Inode)
}

// inFolder calls do with the folder of path, reached through no link, and the name in it.
func inFolder(path string, do func(dir int, name string) error) error {
	dir, err := openNoLinks(unix.AT_FDCWD, filepath.Dir(path), unix.O_PATH|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer unix.Close(dir)
	return do(dir, filepath.Base(path))
}

// replaceWith has build make a file beside path, renames it into place, and returns its state.
func replaceWith(path string, build func(dir int, temp string) error) (s State, err error) {
	err = inFolder(path, func(dir int, name string) error {
		temp := ".remit-" + rand.Text()
		if err := build(dir, temp); err != nil {
			return err
		}
		if s, err = StateAt(dir, temp); err == nil {
			err = unix.Renameat(dir, temp, dir, name)
		}
		if err != nil {
			return errors.Join(err, unix.Unlinkat(dir, temp, 0))
		}
		return nil
	})
	return s, err
}

// CreateEmpty makes a file or a folder, and returns its state.
func CreateEmpty(path string, isFolder bool, mode fs.FileMode) (s State, err error) {
	err = inFolder(path, func(dir int, name string) error {
		defer unix.Umask(unix.Umask(0))
		if isFolder {
			err = unix.Mkdirat(dir, name, uint32(mode.Perm())|0o700)
		} else {
			err = unix.Mknodat(dir, name, unix.S_IFREG|uint32(mode.Perm()), 0)
		}
		if err == nil {
			s, err = StateAt(dir, name)
		}
		return err
	})
	return s, err
}

// Put gives t a copy of source, to which no command has a descriptor.
func (r *Recorder) Put(t, source Target) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.discard(t, func() error { return r.put(t, source) })
}

func (r *Recorder) put(t, source Target) error {
	return r.change([]Target{t}, func() ([]State, error) {
		s, err := replaceWith(t.Path, func(dir int, temp string) error { return Duplicate(source, dir, temp) })
		if s.Sum = source.Sum; err == nil && s.IsFile() {
			r.newFile(s).made = true
		}
		return []State{s}, err
	})
}

// Disown forgets that the run has made path.
func (r *Recorder) Disown(path string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.buf = r.buf[:0]
	r.drop(path)
	_ = r.flushNotes() // Only after a kill would the path be compared.
}

// Delete removes the file or empty folder t.
func (r *Recorder) Delete(t Target) error {
	var flags int
	if t.Mode.IsDir() {
		flags = unix.AT_REMOVEDIR
	}
	return r.Remove(t, func() error {
		return inFolder(t.Path, func(dir int, name string) error { return unix.Unlinkat(dir, name, flags) })
	})
}
