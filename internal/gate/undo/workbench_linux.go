package undo

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/sandbox/journal"
)

const noteFormat = "%q %q %d %o\n"

// A workbench changes one folder at a time. Before it enters one, it notes what
// a later undo must tidy after a kill: the temporary name, and the folder's
// mode, which it widens while it works there.
type workbench struct {
	note *os.File
	temp string

	dir  string // empty outside a folder
	fd   int
	mode uint32
}

// openWorkbench first tidies up after an undo that was killed.
func openWorkbench(note *os.File) (*workbench, error) {
	w := &workbench{note: note}
	var (
		dir   string
		inode uint64
	)
	if _, err := fmt.Fscanf(bufio.NewReader(note), noteFormat, &dir, &w.temp, &inode, &w.mode); err == nil {
		if fd, st, err := openPath(dir, unix.O_DIRECTORY); err == nil {
			w.dir, w.fd = dir, fd
			if found := st.Mode & 0o7777; st.Ino != inode || found != w.mode|0o700 {
				w.mode = found
			}
			w.removeTemp()
		}
	}
	w.temp = ".remit-undo-" + rand.Text()
	return w, w.leave()
}

func (w *workbench) enter(dir string) error {
	if dir == w.dir {
		return nil
	}
	if err := w.leave(); err != nil {
		return err
	}
	fd, st, err := openPath(dir, unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	w.dir, w.fd, w.mode = dir, fd, st.Mode&0o7777
	if _, err := w.note.WriteAt(fmt.Appendf(nil, noteFormat, dir, w.temp, st.Ino, w.mode), 0); err != nil {
		return err
	}
	if w.mode&0o700 != 0o700 && chmod(fd, w.mode|0o700) != nil {
		w.mode |= 0o700 // It is another's folder, which may be writable all the same.
	}
	return nil
}

func (w *workbench) leave() error {
	if w.dir == "" {
		return nil
	}
	dir := w.dir
	w.dir = ""
	defer unix.Close(w.fd)
	if w.mode&0o700 != 0o700 {
		if err := chmod(w.fd, w.mode); err != nil {
			return fmt.Errorf("cannot give %s its mode %o again: %w", dir, w.mode, err)
		}
	}
	return w.note.Truncate(0)
}

func (w *workbench) removeTemp() {
	if errors.Is(unix.Unlinkat(w.fd, w.temp, 0), unix.EISDIR) {
		_ = unix.Unlinkat(w.fd, w.temp, unix.AT_REMOVEDIR) // The caller has a better error to tell.
	}
}

var errRaced = errors.New("it changed during the undo")

// confirm checks, at the last moment, that name is still what the plan saw.
// It leaves out ctime, which changes when another link to the file is removed.
func (w *workbench) confirm(name string, seen journal.State) error {
	var st unix.Stat_t
	switch err := unix.Fstatat(w.fd, name, &st, unix.AT_SYMLINK_NOFOLLOW); {
	case errors.Is(err, unix.ENOENT) && !seen.Exists:
		return nil
	case err != nil:
		return err
	case !seen.Exists || st.Ino != seen.Inode || isFile(seen) && (st.Size != seen.Size || st.Mtim.Nano() != seen.Mtime):
		return errRaced
	}
	return nil
}

func (w *workbench) remove(path string, seen journal.State) error {
	if err := w.enter(filepath.Dir(path)); err != nil {
		return err
	}
	if err := w.confirm(filepath.Base(path), seen); err != nil {
		return err
	}
	if seen.Mode.IsDir() {
		return unix.Unlinkat(w.fd, filepath.Base(path), unix.AT_REMOVEDIR)
	}
	return unix.Unlinkat(w.fd, filepath.Base(path), 0)
}

// replace builds want under the temporary name, and renames it into place.
func (w *workbench) replace(path string, seen, want journal.State, contents io.Reader) error {
	if err := w.enter(filepath.Dir(path)); err != nil {
		return err
	}
	err := w.build(want, contents)
	if err == nil {
		err = w.confirm(filepath.Base(path), seen)
	}
	if err == nil {
		err = unix.Renameat(w.fd, w.temp, w.fd, filepath.Base(path))
	}
	if err != nil {
		w.removeTemp()
	}
	return err
}

func (w *workbench) build(want journal.State, contents io.Reader) error {
	switch {
	case isLink(want):
		return unix.Symlinkat(want.Link, w.fd, w.temp)
	case want.Mode.IsDir():
		if err := unix.Mkdirat(w.fd, w.temp, 0o700); err != nil {
			return err
		}
		fd, err := unix.Openat(w.fd, w.temp, unix.O_PATH|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		return chmod(fd, rawMode(want.Mode))
	}
	fd, err := unix.Openat(w.fd, w.temp, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	f := os.NewFile(uintptr(fd), w.temp)
	if _, err = io.CopyN(f, contents, want.Size); errors.Is(err, io.EOF) {
		err = errors.New("its saved contents are cut short")
	}
	return errors.Join(err, f.Chmod(want.Mode&^setID), f.Close())
}

// setMode is for a folder, and for a file too large to be replaced.
func (w *workbench) setMode(path string, seen journal.State, mode fs.FileMode) error {
	if err := w.leave(); err != nil {
		return err
	}
	fd, st, err := openPath(path, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	switch {
	case st.Ino != seen.Inode:
		return errRaced
	case mode.IsDir():
		return chmod(fd, rawMode(mode))
	case st.Nlink > 1:
		return errors.New("it has another hard link, whose mode would change too")
	}
	return chmod(fd, rawMode(mode&^setID))
}

// names lists a folder as far as it can.
func names(dir string) []string {
	fd, err := unix.Openat2(unix.AT_FDCWD, dir, &unix.OpenHow{Flags: unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return nil
	}
	f := os.NewFile(uintptr(fd), dir)
	defer f.Close()
	list, _ := f.Readdirnames(0)
	return list
}

func openPath(path string, flags uint64) (fd int, st unix.Stat_t, err error) {
	fd, err = unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: flags | unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return -1, st, fmt.Errorf("cannot open %s: %w", path, err)
	}
	if err := unix.Fstat(fd, &st); err != nil {
		return -1, st, errors.Join(err, unix.Close(fd))
	}
	return fd, st, nil
}

// chmod goes through /proc, as fchmod takes no O_PATH descriptor.
func chmod(fd int, mode uint32) error { return unix.Chmod("/proc/self/fd/"+strconv.Itoa(fd), mode) }

func rawMode(mode fs.FileMode) uint32 {
	raw := uint32(mode.Perm())
	if mode&fs.ModeSetuid != 0 {
		raw |= unix.S_ISUID
	}
	if mode&fs.ModeSetgid != 0 {
		raw |= unix.S_ISGID
	}
	if mode&fs.ModeSticky != 0 {
		raw |= unix.S_ISVTX
	}
	return raw
}
