package undo

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/sandbox/journal"
)

const modeFormat = "%q %d %o\n"

// folders gives an undo the use of folders that shut out their own owner. It
// writes down each one's mode first, so that the next undo can put it back after a kill.
type folders struct {
	notes *os.File
	// modes holds the folders that are opened up, with the mode that each is to get.
	modes map[string]folderMode
	// changed holds the folders whose entries have changed.
	changed map[string]bool
	present journal.Examiner
}

type folderMode struct {
	inode uint64
	mode  fs.FileMode
}

// openFolders opens up those folders of deltas that cannot be looked into.
func openFolders(notes string, deltas []journal.Delta) (*folders, error) {
	file, err := os.OpenFile(notes, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	f := &folders{notes: file, modes: map[string]folderMode{}, changed: map[string]bool{}}
	for {
		var path string
		var m folderMode
		if _, err := fmt.Fscanf(file, modeFormat, &path, &m.inode, &m.mode); err != nil {
			break
		}
		f.modes[path] = m
	}
	for _, d := range deltas {
		for _, s := range []journal.State{d.Before, d.After} {
			if !s.Mode.IsDir() || s.Mode&0o500 == 0o500 {
				continue
			}
			if fd, err := f.open(d.Path); err == nil { // The plan tells what became of another.
				unix.Close(fd)
			}
		}
	}
	return f, nil
}

// state returns the state of path, with the mode that it has when it is not opened up.
func (f *folders) state(path string) (journal.State, error) {
	defer f.present.Close()
	s, err := f.present.Whole(path)
	if m, ok := f.modes[path]; ok && s.Inode == m.inode && s.Mode == m.mode|0o700 {
		s.Mode = m.mode
	}
	return s, err
}

// open returns a descriptor of a folder in which the owner may do anything.
func (f *folders) open(path string) (int, error) {
	fd, s, err := openPath(path)
	if err != nil {
		return -1, err
	}
	if !s.Mode.IsDir() {
		err = unix.ENOTDIR
	} else if s.Mode&0o700 != 0o700 {
		// Another's folder keeps its mode, and may be writable all the same.
		if err = f.setMode(path, fd, s.Inode, s.Mode); errors.Is(err, fs.ErrPermission) {
			delete(f.modes, path)
			err = nil
		}
	}
	if err != nil {
		unix.Close(fd)
		return -1, err
	}
	return fd, nil
}

// setMode gives the folder that is to be at path its mode, in the end.
func (f *folders) setMode(path string, fd int, inode uint64, mode fs.FileMode) error {
	if _, opened := f.modes[path]; opened || mode&0o700 != 0o700 {
		if _, err := fmt.Fprintf(f.notes, modeFormat, path, inode, uint32(mode)); err != nil {
			return err
		}
		f.modes[path] = folderMode{inode, mode}
	}
	return os.Chmod(self(fd), mode|0o700)
}

// sync returns once the changes to the folders are on disk.
func (f *folders) sync() error {
	var errs []error
	for path := range f.changed {
		errs = append(errs, syncPath(path))
	}
	clear(f.changed)
	return errors.Join(errs...)
}

func syncPath(path string) error {
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_CLOEXEC | unix.O_DIRECTORY})
	if err != nil {
		return nil // It is gone with its changes, or is another's.
	}
	defer unix.Close(fd)
	if err := unix.Fsync(fd); !errors.Is(err, unix.EINVAL) {
		return os.NewSyscallError("fsync", err)
	}
	return nil
}

// close gives each folder its mode, the deepest first.
func (f *folders) close() error {
	defer f.notes.Close()
	for _, path := range slices.Backward(slices.Sorted(maps.Keys(f.modes))) {
		fd, s, err := openPath(path)
		if err != nil {
			continue
		}
		if m := f.modes[path]; s.Inode == m.inode && s.Mode == m.mode|0o700 {
			err = os.Chmod(self(fd), m.mode)
		}
		unix.Close(fd)
		if err != nil {
			return fmt.Errorf("cannot give %s its mode again: %w", path, errors.Unwrap(err))
		}
	}
	return f.notes.Truncate(0)
}

// openPath follows no link.
func openPath(path string) (int, journal.State, error) {
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return -1, journal.State{}, fmt.Errorf("cannot open %s: %w", path, err)
	}
	s, err := journal.StateAt(fd, "")
	if err != nil {
		unix.Close(fd)
		return -1, s, err
	}
	return fd, s, nil
}

// self is the path of a descriptor, for the calls that take none which is only a path.
func self(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }
