//go:build linux

// Package held keeps a command's changes to protected paths off the host.
//
// Before the first such change the watcher calls [Set.Take], which copies the
// file, and from then on it makes the changes in the copy. A mount shows the
// command the copy, or that it is gone. [Set.Sync] puts on the host what turns out to
// be harmless, and [Set.Finish] lists the rest, for a person to approve.
package held

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/gitrepo"
	"github.com/remit/remit/internal/base/safefile"
	"github.com/remit/remit/internal/sandbox/journal"
	"github.com/remit/remit/internal/sandbox/layout"
	"github.com/remit/remit/internal/sandbox/mounts"
)

// The most that one copy takes of the host's files.
const (
	maxBytes = 64 << 20
	maxFiles = 10000
)

var errTooLarge = fmt.Errorf("it is over %d MiB or %d files, and so too large to hold", maxBytes>>20, maxFiles)

// ErrNoMounts is why a change is refused where the command could not be shown it.
var ErrNoMounts = errors.New("at the reduced level a change to it cannot be held")

// A Set is the copies of one sandbox. Only one call at a time may use it.
type Set struct {
	Layout *layout.Layout
	// Changes notes what is installed. Run notes the placeholders, which may outlast a record of an agent's edits.
	Changes, Run *journal.Recorder
	// Table is nil at the reduced level. There only git's control files are copied, and the watcher opens them for the command.
	Table *mounts.Table
	// Dir is where the copies are kept. It is made when needed.
	Dir string
	// Eager mounts a copy at once, for a sandbox in which a read does not wait for [Set.Sync].
	Eager bool

	dir    *os.File
	copies []*copied
	count  int
	ended  bool
}

// A copied is a path of the host, with all beneath it, whose place a copy has taken.
type copied struct {
	path string
	// name is the copy's in Dir. Nothing is there if the command has removed it, or not yet made it.
	name string
	// before holds what the host had, by the rest of each path, and at is when.
	before map[string]journal.State
	at     int64
	// judged is set for a single file whose contents may prove harmless.
	judged bool
	// placeholder is the empty file or folder that was made on the host, to mount on.
	placeholder journal.FileID
	// mounted is set while a mount covers the path, and shown is the copy in it, unless there is none.
	mounted bool
	shown   journal.FileID
	dirty   bool
}

// Empty reports whether nothing is held.
func (s *Set) Empty() bool { return len(s.copies) == 0 }

func (s *Set) copyOf(path string) *copied {
	if i := slices.IndexFunc(s.copies, func(c *copied) bool { return fspath.Within(path, c.path) }); i >= 0 {
		return s.copies[i]
	}
	return nil
}

// Locate returns the name, in the folder dir, of the copy that stands for path.
func (s *Set) Locate(path string) (dir int, name string, ok bool) {
	c := s.copyOf(path)
	if c == nil {
		return -1, "", false
	}
	return int(s.dir.Fd()), c.name + path[len(c.path):], true
}

// PathOf is the reverse of [Set.Locate], for a path as /proc gives it.
func (s *Set) PathOf(stored string) (string, bool) {
	if s.Empty() {
		return "", false
	}
	dir, _ := os.Readlink(s.stored("")) // Without it nothing matches.
	for _, c := range s.copies {
		if top := dir + "/" + c.name; fspath.Within(stored, top) {
			return c.path + stored[len(top):], true
		}
	}
	return "", false
}

func (s *Set) stored(name string) string {
	return filepath.Join(fmt.Sprint("/proc/self/fd/", s.dir.Fd()), name)
}

// Touch notes that the copy that stands for path may be about to change.
func (s *Set) Touch(path string) { s.copyOf(path).dirty = true }

// Removed reports whether the command has removed path, which the host still has.
func (s *Set) Removed(path string) bool {
	c := s.copyOf(path)
	return c != nil && !fspath.Exists(s.stored(c.name))
}

// In reports whether a copy stands for an entry of folder.
func (s *Set) In(folder string) bool {
	return slices.ContainsFunc(s.copies, func(c *copied) bool { return filepath.Dir(c.path) == folder })
}

// Emptied reports whether the folder at path holds only what the command has removed.
func (s *Set) Emptied(path string) bool {
	entries, err := journal.Names(path)
	return err == nil && len(entries) > 0 && !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return !s.Removed(path + "/" + e.Name()) })
}

// Move follows the rename of a folder of the host.
func (s *Set) Move(from, to string) {
	for _, c := range s.copies {
		if fspath.Within(c.path, from) {
			c.path = to + c.path[len(from):]
		}
	}
}

// Beneath reports whether a copy stands for anything in the folder at path.
func (s *Set) Beneath(path string) bool {
	return slices.ContainsFunc(s.copies, func(c *copied) bool { return fspath.Within(c.path, path) })
}

// Take copies path. judged is for a file whose contents may prove harmless.
func (s *Set) Take(path string, judged bool) error {
	if len(s.copies) >= maxFiles {
		return errTooLarge
	}
	if !judged && s.Table == nil {
		return ErrNoMounts
	}
	if s.dir == nil {
		if err := os.Mkdir(s.Dir, 0o700); err != nil {
			return err
		}
		var err error
		if s.dir, err = os.Open(s.Dir); err != nil {
			return err
		}
	}
	s.count++
	c := &copied{path: path, name: strconv.Itoa(s.count), before: map[string]journal.State{}, at: time.Now().UnixNano(), judged: judged, dirty: true}
	var inner []*copied
	for _, other := range s.copies {
		if fspath.Within(other.path, path) {
			s.uncover(other)
			inner, other.dirty = append(inner, other), true
		}
	}
	room := budget{maxBytes, maxFiles}
	if err := s.copyTree(c, "", &room); err != nil {
		return errors.Join(err, safefile.RemoveAll(s.stored(c.name)))
	}
	// The copies beneath it become parts of this one. What the command has open stays the same file.
	for _, other := range inner {
		rest := other.path[len(path):]
		for name, state := range other.before {
			c.before[rest+name] = state
		}
		if err := os.Rename(s.stored(other.name), s.stored(c.name+rest)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	s.copies = append(slices.DeleteFunc(s.copies, func(other *copied) bool { return slices.Contains(inner, other) }), c)
	return nil
}

type budget struct{ bytes, files int64 }

func (s *Set) copyTree(c *copied, rest string, room *budget) error {
	var present journal.Examiner
	defer present.Close()
	path, stored := c.path+rest, s.stored(c.name+rest)
	state, err := present.State(path)
	if err != nil || !state.Exists || s.copyOf(path) != nil {
		return err
	}
	if s.Layout.At(path).Access == layout.Hidden {
		return unix.Mknod(stored, unix.S_IFREG, 0)
	}
	if room.bytes, room.files = room.bytes-state.Size, room.files-1; room.bytes < 0 || room.files < 0 {
		return errTooLarge
	}
	state.Sum = present.Sum(path, state)
	if c.before[rest] = state; !state.Mode.IsDir() {
		return journal.Duplicate(journal.Target{Path: path, State: state}, unix.AT_FDCWD, stored)
	}
	entries, err := journal.Names(path)
	if err := errors.Join(err, os.Mkdir(stored, 0o700), os.Chmod(stored, 0o700)); err != nil {
		return err
	}
	for _, entry := range entries {
		if err := s.copyTree(c, rest+"/"+entry.Name(), room); err != nil {
			return err
		}
	}
	return os.Chmod(stored, state.Mode)
}

// Sync brings the host and the command's view up to date with the copies.
// between is set between two calls, and not at the end of the one that made a change.
func (s *Set) Sync(between bool) {
	var retyped string
	s.copies = slices.DeleteFunc(s.copies, func(c *copied) bool {
		if !c.dirty {
			return false
		}
		state, _ := journal.Lstat(s.stored(c.name)) // What cannot be examined is not shown.
		// A file can be judged once nothing can write to it.
		open := c.judged && state.IsFile() && journal.MayHaveWriter(s.stored(c.name))
		if (c.judged || !state.Exists) && !open && s.install(c) {
			return true
		}
		if was := c.before[""]; was.Exists && state.Exists && was.Mode.IsDir() != state.Mode.IsDir() {
			retyped = c.path
		}
		c.dirty = open
		s.show(c, state, !open || between || s.Eager)
		return false
	})
	// No mount puts a folder over a file, or a file over a folder. A copy of their own folder can.
	if folder := filepath.Dir(retyped); retyped != "" && s.Layout.Known(folder, new(gitrepo.Judge)).Holds && s.Take(folder, false) == nil {
		s.Sync(between)
	}
}

// show puts the copy, which is in that state, in the command's view. A failure leaves it unseen, and still held.
func (s *Set) show(c *copied, state journal.State, mount bool) {
	if c.mounted && state.FileID == c.shown {
		return
	}
	s.unmount(c)
	if state.Exists && !fspath.Exists(c.path) {
		_ = s.Run.Create(c.path, func() (journal.State, error) {
			made, err := journal.CreateEmpty(c.path, state.Mode.IsDir(), state.Mode&0o644|0o600)
			c.placeholder = made.FileID
			return made, err
		})
	}
	switch c.shown = state.FileID; {
	case s.Table == nil || !mount:
	case state.Exists:
		c.mounted = s.Table.Show(int(s.dir.Fd()), c.name, c.path) == nil
	default:
		c.mounted = s.Table.ShowAbsent(c.path) == nil
	}
}

func (s *Set) unmount(c *copied) {
	if c.mounted {
		_ = unix.Unmount(c.path, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW) // A change on the host has removed it already.
		c.mounted = false
	}
}

// uncover leaves the host's own file in the command's view.
func (s *Set) uncover(c *copied) {
	s.unmount(c)
	if c.placeholder == (journal.FileID{}) {
		return
	}
	var present journal.Examiner
	defer present.Close()
	now, _ := present.State(c.path)
	if now.FileID != c.placeholder || now.Size > 0 && !now.Mode.IsDir() || s.Run.Delete(journal.Target{Path: c.path, State: now}) != nil {
		s.Run.Disown(c.path) // Somebody else has filled or replaced it.
	}
	c.placeholder = journal.FileID{}
}

// isHidden reports whether path is only there to fill the place of a hidden one.
func (s *Set) isHidden(path string) bool {
	return s.Layout.At(strings.TrimSuffix(path, "/")).Access == layout.Hidden
}
