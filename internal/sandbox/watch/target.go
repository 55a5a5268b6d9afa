//go:build linux

package watch

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/sandbox/journal"
)

// A target is what a change is made to. The watcher holds it open, having
// reached it by its path alone, in the sandbox's view and through no link.
// So a judgement of the path is one of the file.
type target struct {
	journal.Target
	// dir is its folder, and name its last element as spelled. file is the target itself, if it exists.
	dir, file int
	name      string
	// err says why it cannot be reached. Path is then what the caller meant, if that is known.
	err error
	// plain is set if the way to it led through no link.
	plain bool
	// slash is set if the name ended in a slash, in a folder that exists.
	slash bool
	// open marks a file that a process has open already, and nameless one of those that has no path in the sandbox.
	open, nameless bool
	// held is set where dir and file are the copy that stands for a protected path.
	held bool
	// harmless is set for a change that may be made even to a protected path.
	harmless bool
	// becomesLink is set where the call puts a symbolic link there.
	becomesLink bool
	// recorded is set once it is known to be the host's.
	recorded bool
}

// A lookup says what becomes of a link at the end of a path.
type lookup int

const (
	entry    lookup = iota // it is never followed
	noFollow               // it is followed only before a final slash
	follow
)

func unreached(err error) *target { return &target{err: err} }

// entryAt returns the target of a call that makes, moves or removes a name.
func (w *Watcher) entryAt(c *call, o operand) *target {
	dir, name, _, err := w.spelling(c, o)
	if err != nil {
		return unreached(err)
	}
	return w.find(c, dir, name, entry)
}

// fileAt returns the target of a call that acts on a file.
func (w *Watcher) fileAt(c *call, o operand) *target {
	var flags uint32
	if o.flags != none {
		flags = uint32(c.args[o.flags])
	}
	if flags&^(unix.AT_SYMLINK_NOFOLLOW|unix.AT_EMPTY_PATH) != 0 {
		return unreached(unix.EINVAL)
	}
	return w.fileWith(c, o, flags&unix.AT_EMPTY_PATH != 0)
}

func (w *Watcher) fileWith(c *call, o operand, mayBeEmpty bool) *target {
	dir, name, follows, err := w.spelling(c, o)
	switch {
	case err != nil:
		return unreached(err)
	case name == "" && mayBeEmpty && dir == unix.AT_FDCWD:
		return w.find(c, dir, ".", follow)
	case name == "" && mayBeEmpty, o.path == none:
		return w.findDescriptor(c, dir, mayBeEmpty)
	case follows:
		return w.find(c, dir, name, follow)
	}
	return w.find(c, dir, name, noFollow)
}

// find looks for name as the kernel would for the caller.
func (w *Watcher) find(c *call, dir int, name string, how lookup) *target {
	base, err := w.baseOf(c, dir, name)
	if err != nil {
		return unreached(err)
	}
	return w.findFrom(c, base, name, how)
}

func (w *Watcher) findFrom(c *call, base, name string, how lookup) *target {
	var slashed bool
	for links := range maxLinks + 1 {
		trimmed := strings.TrimRight(name, "/")
		folder, last := filepath.Split(trimmed)
		if trimmed == "" {
			folder, last = "/", "."
		}
		slash := name[len(trimmed):]
		t := &target{name: last + slash}
		folder = w.openFolder(c, t, base, folder)
		if folder == "" {
			return t
		}
		t.Path, t.plain = filepath.Join(folder, last), t.plain && links == 0
		follows := how == follow || how == noFollow && slash != ""
		if fd, own := ownDescriptor(c, folder, last); own && follows {
			return w.findDescriptor(c, fd, true).orAbsent()
		}
		if dir, stored, ok := w.Held.Locate(t.Path); ok && (how != entry || !t.isDots()) {
			last, t.held = filepath.Base(stored), true
			t.name = last + slash
			t.dir, t.err = w.own(openNoLinks(dir, filepath.Dir(stored)))
		}
		if t.err == nil {
			w.openFile(t, last)
		}
		slashed = slashed || slash != "" && t.err == nil
		t.slash = slashed
		if !t.IsLink() || !follows {
			if how != entry && slash != "" && t.Exists && !t.Mode.IsDir() {
				t.err = unix.ENOTDIR
			}
			return t
		}
		if fspath.Within(folder, "/proc") {
			// The watcher may see further into other processes than the caller, and so goes by the text.
			return w.findByText(c, t.Link, nil)
		}
		if base, name = folder, t.Link+slash; filepath.IsAbs(name) {
			base = ""
		}
	}
	return &target{err: unix.ELOOP, slash: slashed}
}

func (t *target) orAbsent() *target {
	if errors.Is(t.err, unix.EBADF) {
		t.err = unix.ENOENT
	}
	return t
}

// baseOf returns the folder in which a relative name starts.
func (w *Watcher) baseOf(c *call, dir int, name string) (string, error) {
	if name == "" {
		return "", unix.ENOENT
	} else if filepath.IsAbs(name) {
		return "", nil
	}
	base, err := w.pathOf(c, dir)
	switch {
	case errors.Is(err, unix.ENOENT):
		return "", unix.EBADF
	case err == nil && !filepath.IsAbs(base):
		return "", unix.ENOTDIR
	}
	return base, err
}

// openFolder sets t.dir to the folder that path, from base, leads to, and returns its own path.
func (w *Watcher) openFolder(c *call, t *target, base, path string) string {
	full := base + "/" + path
	t.dir, t.err = w.own(openNoLinks(unix.AT_FDCWD, full))
	if errors.Is(t.err, unix.EACCES) && base != "" {
		// A caller that is in a folder needs no right to those above it.
		if t.err = journal.AsInit(func() (err error) { t.dir, err = w.own(openNoLinks(unix.AT_FDCWD, base)); return err }); t.err == nil {
			t.dir, t.err = w.own(openNoLinks(t.dir, "./"+path))
		}
	}
	if t.plain = !errors.Is(t.err, unix.ELOOP); t.plain {
		return filepath.Clean(full)
	}
	p, err := walk(int(c.tid), full, true)
	if t.err = err; err == nil {
		t.dir, t.err = w.own(openNoLinks(unix.AT_FDCWD, p.path))
	}
	return p.path
}

func openNoLinks(dir int, folder string) (int, error) {
	return unix.Openat2(dir, folder, &unix.OpenHow{Flags: unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
}

func (w *Watcher) openFile(t *target, name string) {
	t.file, t.err = w.own(unix.Openat(t.dir, name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0))
	if t.err == nil {
		t.State, t.err = journal.StateAt(t.file, "")
	} else if errors.Is(t.err, unix.ENOENT) {
		t.err = nil
	}
}

// ownDescriptor returns the caller's descriptor that name in folder stands for.
func ownDescriptor(c *call, folder, name string) (int, bool) {
	process, ok := strings.CutPrefix(folder, "/proc/")
	if !ok {
		return 0, false
	}
	fd, err := strconv.Atoi(name)
	return fd, err == nil && (process == strconv.Itoa(int(c.tid))+"/fd" || process == strconv.Itoa(processOf(int(c.tid)))+"/fd")
}

// findDescriptor returns the file that the caller has open as fd. Some calls take one that is only a path.
func (w *Watcher) findDescriptor(c *call, fd int, mayBePath bool) *target {
	file, err := w.own(w.borrow(c, fd))
	if err == nil && !mayBePath {
		if flags, _ := unix.FcntlInt(uintptr(file), unix.F_GETFL, 0); flags&unix.O_PATH != 0 {
			err = unix.EBADF
		}
	} else if errors.Is(err, unix.EPERM) || errors.Is(err, unix.ENOSYS) { // A container's profile may forbid borrowing.
		if file, err = w.own(unix.Openat(w.proc, strconv.Itoa(int(c.tid))+"/fd/"+strconv.Itoa(fd), unix.O_PATH|unix.O_CLOEXEC, 0)); err != nil {
			err = unix.EBADF
		}
	}
	if err != nil {
		return unreached(err)
	}
	t := &target{file: file, nameless: true}
	if t.State, t.err = journal.StateAt(file, ""); t.err != nil {
		return t
	}
	t.Path, _ = os.Readlink(self(file)) // Without one it is nameless.
	if path, ok := w.Held.PathOf(t.Path); ok {
		t.Path = path
	}
	named := w.findByText(c, t.Path, t)
	if path, known := w.Changes.Named(t.FileID); named.nameless && known {
		return w.findByText(c, path, t)
	}
	return named
}

// findByText returns the file at the path that /proc gives for it, if that is
// the file that is open, or if no open one is given.
func (w *Watcher) findByText(c *call, path string, open *target) *target {
	if filepath.IsAbs(path) {
		var t *target
		_ = journal.AsInit(func() error { t = w.find(c, unix.AT_FDCWD, path, entry); return t.err }) // It then does not exist.
		if t.Exists && (open == nil || t.FileID == open.FileID) {
			t.plain, t.open = false, true
			return t
		}
	}
	if open == nil {
		return &target{nameless: true, err: unix.EACCES}
	}
	return open
}

// state returns the present state of a target that exists.
func (t *target) state() (journal.State, error) { return journal.StateAt(t.file, "") }

// isDots reports whether the last element names no entry, so that the call is sure to fail.
func (t *target) isDots() bool {
	name := strings.TrimRight(t.name, "/")
	return name == "." || name == ".."
}

// byDescriptor returns t under a path that leads to no other file.
func (t *target) byDescriptor() journal.Target {
	return journal.Target{Path: self(t.file), State: t.State}
}
