//go:build linux

package watch

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/sandbox/journal"
)

const (
	writeFlags = unix.O_WRONLY | unix.O_RDWR | unix.O_CREAT | unix.O_TRUNC
	exclusive  = unix.O_CREAT | unix.O_EXCL
	// open ignores other flags, and openat2 refuses them.
	knownFlags = 0o37777703
)

func open(o operand) handler {
	return func(w *Watcher, c *call) answer { return w.open(c, o, int(int32(o.after(c, 1))), o.after(c, 2)) }
}

func followsLink(flags int) bool { return flags&unix.O_NOFOLLOW == 0 && flags&exclusive != exclusive }

func (w *Watcher) open(c *call, o operand, flags int, mode uint64) answer {
	switch o.follow = followsLink(flags); {
	case flags&unix.O_PATH != 0:
		return w.takeHandle(c, o)
	case flags&unix.O_CREAT != 0:
		return w.openOrCreate(c, o, flags, uint32(mode))
	case flags&writeFlags != 0:
		return w.openToChange(c, w.fileAt(c, o), flags, uint32(mode))
	case w.Unmounted != nil:
		return w.readUnmounted(c, o, flags)
	}
	return w.read(c, o)
}

// openOrCreate does not look for a path that the recorder knows to be free, as
// most are when unpacking. The open shows whether it is, and leads through no link.
func (w *Watcher) openOrCreate(c *call, o operand, flags int, mode uint32) answer {
	dir, name, follows, err := w.spelling(c, o)
	var base string
	if err == nil {
		base, err = w.baseOf(c, dir, name)
	}
	if err != nil {
		return w.openToChange(c, unreached(err), flags, mode)
	}
	if path := base + "/" + strings.TrimPrefix(strings.TrimPrefix(name, "./"), "/"); w.Held.Empty() && w.Changes.IsFree(path) {
		t := &target{Target: journal.Target{Path: path}, dir: unix.AT_FDCWD, name: path, plain: true}
		if a := w.openToChange(c, t, flags, mode); t.err == nil {
			return a
		}
	}
	how := noFollow
	if follows {
		how = follow
	}
	return w.openToChange(c, w.findFrom(c, base, name, how), flags, mode)
}

func (w *Watcher) openat2(c *call) answer {
	raw := make([]byte, unix.SizeofOpenHow)
	var how unix.OpenHow
	if c.args[3] < unix.SizeofOpenHow || c.read(c.args[2], raw) != nil {
		return proceed // It fails.
	}
	_, _ = binary.Decode(raw, binary.NativeEndian, &how) // The size is right.
	flags := int(how.Flags)
	if flags&unix.O_PATH != 0 || flags&writeFlags == 0 {
		return w.open(c, at(0, 1), flags, 0)
	}
	// An empty path fails after the kernel has checked the rest.
	if _, err := unix.Openat2(unix.AT_FDCWD, "", &how); !errors.Is(err, unix.ENOENT) {
		return result(err)
	}
	if how.Resolve == 0 {
		return w.open(c, at(0, 1), flags, how.Mode)
	}
	return w.openToChange(c, w.findRestricted(c, how), flags, uint32(how.Mode))
}

// findRestricted has the kernel follow a path under the restrictions of openat2, and finds the file by the path that results.
func (w *Watcher) findRestricted(c *call, how unix.OpenHow) *target {
	dir, name, _, err := w.spelling(c, at(0, 1))
	var base string
	if err == nil && (!filepath.IsAbs(name) || how.Resolve&unix.RESOLVE_IN_ROOT != 0) {
		base, err = w.baseOf(c, dir, ".")
	}
	if err == nil {
		dir, err = w.own(openNoLinks(unix.AT_FDCWD, base+"/"))
	}
	if err != nil {
		return unreached(err)
	}
	probe := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: how.Resolve | unix.RESOLVE_NO_MAGICLINKS}
	if !followsLink(int(how.Flags)) {
		probe.Flags |= unix.O_NOFOLLOW
	}
	var last string
	fd, err := w.own(unix.Openat2(dir, name, &probe))
	if errors.Is(err, unix.ENOENT) {
		name, last = filepath.Split(name)
		fd, err = w.own(unix.Openat2(dir, name+".", &probe))
	}
	var path string
	if err == nil {
		path, err = os.Readlink(self(fd))
	}
	if err != nil {
		return unreached(err)
	}
	return w.find(c, unix.AT_FDCWD, filepath.Join(path, last), entry)
}

func effectOf(flags int) effect {
	switch {
	case flags&exclusive == exclusive:
		return create
	case flags&writeFlags == unix.O_CREAT:
		return ensure
	case flags&unix.O_CREAT != 0:
		return write
	}
	return modify
}

func canWrite(flags int) bool {
	return flags&unix.O_ACCMODE == unix.O_WRONLY || flags&unix.O_ACCMODE == unix.O_RDWR
}

func (w *Watcher) openToChange(c *call, t *target, flags int, mode uint32) answer {
	if flags&unix.O_TMPFILE == unix.O_TMPFILE {
		return w.openUnnamed(c, t, flags, mode)
	}
	if flags&unix.O_CREAT != 0 && t.slash {
		return answer{errno: unix.EISDIR}
	}
	e := effectOf(flags)
	if e == ensure && t.Exists {
		if a := w.readPlace(place{path: t.Path, exists: true}); !a.proceed {
			return a
		}
	}
	a, ours := w.judge(e, t)
	switch {
	case a.proceed && flags&unix.O_TRUNC != 0 && !canWrite(flags) && w.Filter.Truncation:
		return answer{errno: unix.EACCES}
	case !ours:
		return a
	case !t.Exists:
		return w.openNew(c, t, flags, mode)
	case e == create:
		return answer{errno: unix.EEXIST}
	case t.IsLink() && flags&unix.O_DIRECTORY != 0:
		return answer{errno: unix.ENOTDIR}
	case t.IsLink():
		return answer{errno: unix.ELOOP}
	case t.Mode&fs.ModeNamedPipe != 0:
		return w.openPipe(c, t, flags)
	case t.IsFile() && e != ensure:
		return w.openFileToWrite(c, t, flags)
	}
	fd, err := reopen(t, flags)
	if err != nil {
		return result(err)
	}
	return w.inject(c, fd, flags&unix.O_CLOEXEC != 0)
}

func reopen(t *target, flags int) (int, error) {
	return unix.Open(self(t.file), flags&^unix.O_NOFOLLOW|unix.O_CLOEXEC|unix.O_NOCTTY, 0)
}

func (w *Watcher) openNew(c *call, t *target, flags int, mode uint32) answer {
	if err := w.takeUmask(c); err != nil {
		return result(err)
	}
	var number int
	open := func() (journal.State, error) {
		how := unix.OpenHow{Flags: uint64(flags&knownFlags | exclusive | unix.O_CLOEXEC), Mode: uint64(mode & 0o7777), Resolve: unix.RESOLVE_NO_SYMLINKS}
		fd, err := w.own(unix.Openat2(t.dir, t.name, &how))
		if err != nil {
			return journal.State{}, err
		}
		s, err := journal.StateAt(fd, "")
		if err == nil {
			number, err = w.addDescriptor(c, fd, -1, flags&unix.O_CLOEXEC != 0)
		}
		if err != nil {
			// With a full table of descriptors, the kernel would have made no file.
			return s, errors.Join(err, unix.Unlinkat(t.dir, t.name, 0))
		}
		return s, nil
	}
	var err error
	if t.recorded {
		err = w.Changes.Create(t.Path, open)
	} else {
		_, err = open()
	}
	if t.dir == unix.AT_FDCWD && err != nil {
		t.err = err // The caller now looks for the path.
		return answer{}
	}
	if errors.Is(err, unix.EEXIST) && flags&unix.O_EXCL == 0 {
		err = journal.ErrReplaced // Another process was first.
	}
	if err != nil {
		return w.outcome(t, err)
	}
	return answer{value: int64(number)}
}

func (w *Watcher) openFileToWrite(c *call, t *target, flags int) answer {
	// Nothing is saved for a call that cannot succeed.
	if err := unix.Access(self(t.file), unix.W_OK); err != nil && flags&unix.O_DIRECTORY == 0 {
		return result(err)
	}
	kind := journal.Write
	if flags&unix.O_TRUNC != 0 {
		kind = journal.Truncate
	}
	var number int
	a := w.edit(t, kind, func() error {
		// Without O_NONBLOCK the call waits for a lease, such as the recorder's, and does not fail.
		fd, err := w.own(reopen(t, flags&^(unix.O_TRUNC|unix.O_NONBLOCK)))
		if err == nil && flags&unix.O_NONBLOCK != 0 {
			_, err = unix.FcntlInt(uintptr(fd), unix.F_SETFL, flags)
		}
		if err == nil {
			number, err = w.addDescriptor(c, fd, -1, flags&unix.O_CLOEXEC != 0)
		}
		switch {
		case err != nil || kind != journal.Truncate:
			return err
		case canWrite(flags):
			return unix.Ftruncate(fd, 0)
		}
		return unix.Truncate(self(fd), 0)
	})
	a.value = int64(number)
	return a
}

// openUnnamed makes a file without a name in the folder t. It is no change until it is linked.
func (w *Watcher) openUnnamed(c *call, t *target, flags int, mode uint32) answer {
	if t.err != nil || !t.Exists || t.nameless || !w.makesChangesIn(t.Path) {
		return proceed // Callers fall back.
	}
	if err := w.takeUmask(c); err != nil {
		return result(err)
	}
	fd, err := unix.Openat(t.file, ".", flags|unix.O_CLOEXEC, mode)
	if err != nil {
		return result(err)
	}
	return w.inject(c, fd, flags&unix.O_CLOEXEC != 0)
}

// openPipe opens a named pipe. The wait for a reader holds up no other call, and a signal ends it.
func (w *Watcher) openPipe(c *call, t *target, flags int) answer {
	if flags&unix.O_ACCMODE == unix.O_RDONLY {
		return proceed
	}
	fd, err := reopen(t, flags|unix.O_NONBLOCK)
	if errors.Is(err, unix.ENXIO) && flags&unix.O_NONBLOCK == 0 {
		if errno := interruption(int(c.tid)); errno != 0 {
			return answer{errno: errno}
		}
		soon := make(chan struct{})
		time.AfterFunc(2*time.Millisecond, func() { close(soon) })
		return answer{again: soon}
	}
	if err != nil {
		return result(err)
	}
	_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, flags) // The open has taken these flags.
	return w.inject(c, fd, flags&unix.O_CLOEXEC != 0)
}

// interruption returns the error with which a waiting call gives way to a signal, or 0 if none is pending.
func interruption(tid int) unix.Errno {
	// The kernel turns this into EINTR or a restart, but only for a thread that takes a signal.
	const restart = unix.Errno(512)
	s := statusOf(tid)
	blocked, _ := s.number("SigBlk", 16)
	own, _ := s.number("SigPnd", 16)
	shared, _ := s.number("ShdPnd", 16)
	switch threads, _ := s.number("Threads", 10); {
	case own&^blocked != 0, shared&^blocked != 0 && threads == 1:
		return restart
	case shared&^blocked != 0:
		return unix.EINTR
	}
	return 0
}

func (w *Watcher) truncate(c *call) answer {
	length := int64(c.args[1])
	if length < 0 {
		return answer{errno: unix.EINVAL}
	}
	t := w.fileAt(c, cwd(0).followed())
	if a, ours := w.judge(edit, t); !ours {
		return a
	}
	truncate := func() error { return unix.Truncate(self(t.file), length) }
	if !t.IsFile() || length == t.Size && t.Names == 1 {
		return w.touch(t, truncate)
	}
	if err := unix.Access(self(t.file), unix.W_OK); err != nil {
		return result(err)
	}
	return w.edit(t, journal.Truncate, truncate)
}
