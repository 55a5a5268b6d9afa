//go:build linux

package watch

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// An operand says which arguments of a call name a file.
type operand struct {
	dir, path, flags int // argument numbers, or none
	follow           bool
}

const (
	none     = -1
	maxLinks = 40
)

func at(dir, path int) operand { return operand{dir: dir, path: path, flags: none} }
func cwd(path int) operand     { return at(none, path) }
func descriptor() operand      { return at(0, none) }

func (o operand) followed() operand { o.follow = true; return o }

// flagsIn follows a final link unless that argument has AT_SYMLINK_NOFOLLOW.
func (o operand) flagsIn(arg int) operand { o.flags = arg; return o }

// after returns the argument that lies n places behind the operand.
func (o operand) after(c *call, n int) uint64 { return c.args[max(o.dir, o.path)+n] }

// A place is where the operand of a read leads.
type place struct {
	path   string
	exists bool
	// open marks a file that the caller has open already, perhaps one from the host.
	open bool
}

func (w *Watcher) locate(c *call, o operand) (place, error) {
	dir, name, follow, err := w.spelling(c, o)
	if err != nil {
		return place{}, err
	}
	return w.resolve(c, dir, name, follow)
}

// spelling returns an operand as the caller gave it.
func (w *Watcher) spelling(c *call, o operand) (dir int, name string, follow bool, err error) {
	if dir = unix.AT_FDCWD; o.dir != none {
		dir = int(int32(c.args[o.dir]))
	}
	if o.path != none {
		name, err = c.readString(c.args[o.path], c.buf[:])
	}
	return dir, name, o.follow || o.flags != none && c.args[o.flags]&unix.AT_SYMLINK_NOFOLLOW == 0, err
}

// resolve finds name as the kernel would for the caller.
func (w *Watcher) resolve(c *call, dir int, name string, follow bool) (place, error) {
	full := name
	if !strings.HasPrefix(name, "/") {
		base, err := w.pathOf(c, dir)
		if err != nil {
			return place{}, err
		}
		if name == "" || !strings.HasPrefix(base, "/") {
			return place{path: base, exists: true, open: true}, nil
		}
		full = base + "/" + name
	}
	follow = follow || strings.HasSuffix(name, "/") || strings.HasSuffix(name, "/.")
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	if !follow {
		how.Flags |= unix.O_NOFOLLOW
	}
	// Most paths hold no link, and one call shows it.
	fd, err := unix.Openat2(unix.AT_FDCWD, full, &how)
	switch {
	case err == nil:
		unix.Close(fd)
		return place{path: filepath.Clean(full), exists: true}, nil
	case errors.Is(err, unix.ELOOP):
		p, err := walk(int(c.tid), full, follow)
		if unreachable(err) {
			err = nil
		}
		return p, err
	case unreachable(err):
		return place{path: filepath.Clean(full)}, nil
	}
	return place{}, err
}

func unreachable(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.EACCES)
}

// walk follows links one by one, since /proc/self must mean the caller.
// Where the way is cut off, the error comes with the place that was meant.
func walk(tid int, rest string, follow bool) (place, error) {
	p := place{path: "/", exists: true}
	for links := 0; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		next := filepath.Join(p.path, name)
		if next == "/proc/self" || next == "/proc/thread-self" {
			next = "/proc/" + strconv.Itoa(tid)
		}
		target, err := os.Readlink(next)
		if name == "." || name == ".." {
			target, err = os.Readlink(p.path + "/" + name) // They need a folder that can be searched.
		}
		switch {
		case errors.Is(err, unix.EINVAL), err == nil && rest == "" && !follow:
			p.path = next
			continue
		case unreachable(err):
			return place{path: filepath.Join(next, rest), open: p.open}, err
		case err != nil:
			return place{}, err
		}
		if links++; links > maxLinks {
			return place{}, unix.ELOOP
		}
		p.open = p.open || rest == "" && strings.HasPrefix(next, "/proc/")
		if strings.HasPrefix(target, "/") {
			p.path = "/"
		}
		rest = strings.TrimSuffix(target+"/"+rest, "/")
	}
	return p, nil
}

// onHost returns the type of the host's file at path, or 0 where it has none.
func (w *Watcher) onHost(path string) uint32 {
	fd, err := unix.Openat2(w.HostRoot, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT})
	if err != nil {
		return 0
	}
	defer unix.Close(fd)
	var st unix.Stat_t
	if unix.Fstat(fd, &st) != nil {
		return 0
	}
	return st.Mode & unix.S_IFMT
}
