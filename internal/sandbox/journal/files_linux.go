package journal

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// State returns what the absolute path holds. Beneath a link or a file, that is nothing.
func (e *Examiner) State(path string) (State, error) {
	name, err := e.enter(path)
	if err != nil {
		return State{}, lookupError(err)
	}
	return stateAt(e.fd, name)
}

// enter opens the parent of path, and returns the name in it.
func (e *Examiner) enter(path string) (string, error) {
	dir, name := filepath.Split(path)
	if dir != e.dir {
		e.Close()
		fd, err := openNoLinks(unix.AT_FDCWD, dir, unix.O_PATH|unix.O_DIRECTORY)
		if err != nil {
			return "", err
		}
		e.dir, e.fd = dir, fd
	}
	return cmp.Or(name, "."), nil
}

func (e *Examiner) open(path string, inode uint64) (io.ReadCloser, error) {
	name, err := e.enter(path)
	if err != nil {
		return nil, err
	}
	fd, err := openRegular(e.fd, name, inode)
	return descriptor(fd), err
}

// A descriptor costs fewer system calls than an [os.File], which counts with many small files.
type descriptor int

func (d descriptor) Read(p []byte) (n int, err error) {
	err = retry(func() error {
		n, err = unix.Read(int(d), p)
		return err
	})
	if n <= 0 {
		return 0, cmp.Or(err, io.EOF)
	}
	return n, nil
}

func (d descriptor) Close() error { return unix.Close(int(d)) }

// Close forgets the last parent. The examiner can be used again.
func (e *Examiner) Close() {
	if e.dir != "" {
		_ = unix.Close(e.fd) // Nothing was written.
		e.dir = ""
	}
}

func lstat(path string) (State, error) { return stateAt(unix.AT_FDCWD, path) }

func stateAt(dir int, name string) (State, error) {
	var st unix.Stat_t
	if err := retry(func() error { return unix.Fstatat(dir, name, &st, unix.AT_SYMLINK_NOFOLLOW) }); err != nil {
		return State{}, lookupError(err)
	}
	s := State{Exists: true, Mode: fileMode(st.Mode), Size: st.Size, Mtime: st.Mtim.Nano(), Ctime: st.Ctim.Nano(), Inode: st.Ino}
	if s.Mode&fs.ModeSymlink != 0 {
		buf := make([]byte, unix.PathMax)
		n, err := unix.Readlinkat(dir, name, buf)
		if err != nil {
			return State{}, lookupError(err)
		}
		s.Link = string(buf[:n])
	}
	return s, nil
}

// lookupError returns nil for an error that only means absence.
func lookupError(err error) error {
	switch {
	case isGone(err):
		return nil
	case errors.Is(err, unix.EACCES):
		return fmt.Errorf("%w: %w", errNoAccess, err)
	}
	return err
}

// isGone reports whether err says that a path is absent, or that a file or a
// link stands where a folder above it would be.
func isGone(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP)
}

func fileMode(raw uint32) fs.FileMode {
	mode := fs.FileMode(raw).Perm()
	switch raw & unix.S_IFMT {
	case unix.S_IFDIR:
		mode |= fs.ModeDir
	case unix.S_IFLNK:
		mode |= fs.ModeSymlink
	case unix.S_IFIFO:
		mode |= fs.ModeNamedPipe
	case unix.S_IFSOCK:
		mode |= fs.ModeSocket
	case unix.S_IFBLK:
		mode |= fs.ModeDevice
	case unix.S_IFCHR:
		mode |= fs.ModeDevice | fs.ModeCharDevice
	}
	if raw&unix.S_ISUID != 0 {
		mode |= fs.ModeSetuid
	}
	if raw&unix.S_ISGID != 0 {
		mode |= fs.ModeSetgid
	}
	if raw&unix.S_ISVTX != 0 {
		mode |= fs.ModeSticky
	}
	return mode
}

func openFolder(path string) (*os.File, error) {
	fd, err := openNoLinks(unix.AT_FDCWD, path, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), path), nil
}

// OpenRegular opens the regular file that was just seen at path.
func OpenRegular(path string, inode uint64) (*os.File, error) {
	fd, err := openRegular(unix.AT_FDCWD, path, inode)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), path), nil
}

func openRegular(dir int, path string, inode uint64) (int, error) {
	// The flags keep a FIFO or terminal that took the file's place from having any effect.
	fd, err := openNoLinks(dir, path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY)
	if err != nil {
		return -1, err
	}
	var st unix.Stat_t
	if err := unix.Fstat(fd, &st); err != nil || st.Ino != inode || st.Mode&unix.S_IFMT != unix.S_IFREG {
		return -1, errors.Join(errors.New("the file was replaced"), err, unix.Close(fd))
	}
	return fd, nil
}

func openNoLinks(dir int, path string, flags uint64) (fd int, err error) {
	how := unix.OpenHow{Flags: flags | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	err = retry(func() error {
		fd, err = unix.Openat2(dir, path, &how)
		return err
	})
	return fd, err
}

// retry repeats an interrupted call, which network and FUSE file systems allow.
func retry(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
