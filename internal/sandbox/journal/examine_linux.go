package journal

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// State returns what the absolute path holds, less its attributes. Beneath a link or a file, that is nothing.
func (e *Examiner) State(path string) (State, error) {
	name, err := e.enter(path)
	if isGone(err) {
		return State{}, nil
	} else if err != nil {
		return State{}, err
	}
	return StateAt(e.fd, name)
}

// Whole is [Examiner.State] with the attributes.
func (e *Examiner) Whole(path string) (State, error) {
	s, err := e.State(path)
	s.Attrs = ReadAttrs(path, s)
	return s, err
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

// Open opens the regular file that was just seen as s.
func (e *Examiner) Open(path string, s State) (io.ReadCloser, error) {
	name, err := e.enter(path)
	if err != nil {
		return nil, err
	}
	fd, _, err := openRegular(e.fd, name, s.Inode)
	return descriptor(fd), err
}

// Holds reports whether the regular file that was just seen as s has the contents of the open file other.
func (e *Examiner) Holds(path string, s State, other interface{ Fd() uintptr }) (bool, error) {
	f, err := e.Open(path, s)
	if err != nil {
		return false, err
	}
	defer f.Close()
	buf := buffers.Get().(*[64 << 10]byte)
	defer buffers.Put(buf)
	fds, half := [2]int{int(f.(descriptor)), int(other.Fd())}, int64(len(buf)/2)
	for offset := int64(0); offset < s.Size; offset += half {
		if s.Used < s.Size {
			offset = min(nextData(fds[0], offset, s.Size), nextData(fds[1], offset, s.Size))
		}
		size := min(s.Size-offset, half)
		parts := [2][]byte{buf[:size], buf[half:][:size]}
		for i, fd := range fds {
			if n, err := unix.Pread(fd, parts[i], offset); err != nil || n < len(parts[i]) {
				return false, err
			}
		}
		if !bytes.Equal(parts[0], parts[1]) {
			return false, nil
		}
	}
	return true, nil
}

// nextData skips the hole at offset, if there is one.
func nextData(fd int, offset, size int64) int64 {
	next, err := unix.Seek(fd, offset, unix.SEEK_DATA)
	if errors.Is(err, unix.ENXIO) {
		return size
	}
	return min(max(next, offset), size)
}

// Close forgets the last parent. The examiner can be used again.
func (e *Examiner) Close() {
	if e.dir != "" {
		unix.Close(e.fd)
		e.dir = ""
	}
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

func (d descriptor) Fd() uintptr { return uintptr(d) }

func (d descriptor) Close() error { return unix.Close(int(d)) }

// StateAt returns the state of name in the folder dir, or without a name that of dir itself.
func StateAt(dir int, name string) (State, error) {
	var st unix.Statx_t
	err := retry(func() error {
		return unix.Statx(dir, name, unix.AT_SYMLINK_NOFOLLOW|unix.AT_EMPTY_PATH, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &st)
	})
	if isGone(err) {
		return State{}, nil
	} else if err != nil {
		return State{}, err
	}
	nanoseconds := func(t unix.StatxTimestamp) int64 { return t.Sec*1e9 + int64(t.Nsec) }
	s := State{
		Exists: true, Mode: FileMode(uint32(st.Mode)), Size: int64(st.Size), Used: int64(st.Blocks) * 512, Names: st.Nlink,
		FileID: FileID{unix.Mkdev(st.Dev_major, st.Dev_minor), st.Ino, nanoseconds(st.Btime)},
		Mtime:  nanoseconds(st.Mtime), Ctime: nanoseconds(st.Ctime),
	}
	if s.IsLink() {
		buf := make([]byte, unix.PathMax)
		n, err := unix.Readlinkat(dir, name, buf)
		if err != nil {
			return State{}, err
		}
		s.Link = string(buf[:n])
	}
	return s, nil
}

// Lstat returns the state of a path that no command can have shaped.
func Lstat(path string) (State, error) { return StateAt(unix.AT_FDCWD, path) }

// ReadAttrs returns those attributes of path, which was just seen as s, that can be read.
func ReadAttrs(path string, s State) Attrs {
	if !s.Exists || s.IsLink() {
		return ""
	}
	return readAttrs(path, unix.Llistxattr, unix.Lgetxattr)
}

// AttrsOf is [ReadAttrs] for a descriptor, which may be only a path.
func AttrsOf(fd int) Attrs {
	return readAttrs(self(fd), unix.Listxattr, unix.Getxattr)
}

func self(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

func readAttrs(path string, list func(string, []byte) (int, error), get func(string, string, []byte) (int, error)) Attrs {
	if n, err := list(path, nil); err != nil || n == 0 {
		return ""
	}
	buf := buffers.Get().(*[64 << 10]byte)
	defer buffers.Put(buf)
	n, _ := list(path, buf[:])
	values := map[string]string{}
	for name := range strings.SplitSeq(string(buf[:max(n, 0)]), "\x00") {
		if !isRecorded(name) {
			continue
		}
		_ = AsInit(func() error { // What cannot be read is left out.
			n, err := get(path, name, buf[:])
			if err == nil {
				values[name] = string(buf[:n])
			}
			return err
		})
	}
	return attrsOf(values)
}

// isGone reports whether err says that a path is absent, or that a file or a
// link stands where a folder above it would be.
func isGone(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP)
}

// modeBits pairs the kernel's bits of a mode with Go's.
var modeBits = []struct {
	mask, raw uint32
	mode      fs.FileMode
}{
	{unix.S_IFMT, unix.S_IFDIR, fs.ModeDir},
	{unix.S_IFMT, unix.S_IFLNK, fs.ModeSymlink},
	{unix.S_IFMT, unix.S_IFIFO, fs.ModeNamedPipe},
	{unix.S_IFMT, unix.S_IFSOCK, fs.ModeSocket},
	{unix.S_IFMT, unix.S_IFBLK, fs.ModeDevice},
	{unix.S_IFMT, unix.S_IFCHR, fs.ModeDevice | fs.ModeCharDevice},
	{unix.S_ISUID, unix.S_ISUID, fs.ModeSetuid},
	{unix.S_ISGID, unix.S_ISGID, fs.ModeSetgid},
	{unix.S_ISVTX, unix.S_ISVTX, fs.ModeSticky},
}

// FileMode converts the kernel's form of a mode.
func FileMode(raw uint32) fs.FileMode {
	mode := fs.FileMode(raw).Perm()
	for _, bits := range modeBits {
		if raw&bits.mask == bits.raw {
			mode |= bits.mode
		}
	}
	return mode
}

// Names lists a folder without following a link in any element of its path.
func Names(folder string) ([]fs.DirEntry, error) {
	fd, err := openNoLinks(unix.AT_FDCWD, folder, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	f := os.NewFile(uintptr(fd), folder)
	defer f.Close()
	return f.ReadDir(0)
}

// OpenRegular opens the regular file that was just seen at path.
func OpenRegular(path string, inode uint64) (*os.File, error) {
	fd, _, err := openRegular(unix.AT_FDCWD, path, inode)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), path), nil
}

var errReplaced = errors.New("the file was replaced")

func openToRead(dir int, path string) (int, error) {
	// The flags keep a FIFO or terminal that took the file's place from having any effect.
	const flags = unix.O_RDONLY | unix.O_NONBLOCK | unix.O_NOCTTY
	fd, err := openNoLinks(dir, path, flags|unix.O_NOATIME)
	if errors.Is(err, unix.EPERM) { // Only its owner may spare the time of access.
		return openNoLinks(dir, path, flags)
	}
	return fd, err
}

func openRegular(dir int, path string, inode uint64) (int, State, error) {
	fd, err := openToRead(dir, path)
	if err != nil {
		return -1, State{}, err
	}
	s, err := StateAt(fd, "")
	if err != nil || s.Inode != inode || !s.IsFile() {
		unix.Close(fd)
		return -1, State{}, cmp.Or(err, errReplaced)
	}
	return fd, s, nil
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
