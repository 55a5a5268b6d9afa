//go:build linux

// Package approved keeps the files that a grant is bound to as they were approved,
// whatever other commands do to them during the run.
//
// [Take] mounts a checked copy over each, so a write from elsewhere does not
// show. A rename from elsewhere detaches such a mount, so the watcher calls
// [Set.Check] before it lets any call through. The watcher can be relied on for
// this, as the danger is another command, not the one that it watches.
package approved

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/safefile"
	"github.com/remit/remit/internal/sandbox/mounts"
)

const (
	// Interval is how often [Set.Check] must run while the command makes no calls.
	Interval = 20 * time.Millisecond
	// settle is how long an open that was let through may take to find its file.
	settle = 100 * time.Millisecond
)

// A Set is the approved files of one sandbox. A nil one holds nothing.
type Set struct {
	table *mounts.Table

	mu    sync.Mutex
	files []*file
	// err stays once it is set.
	err error
}

type file struct {
	// spelled leads through links to path.
	spelled, path string
	links         []fspath.Link
	sum           string
	// copy is the name in the scratch folder, and copyInfo its identity. An absent file has neither.
	copy     string
	copyInfo fs.FileInfo
	// opened is when the command last opened it, until that has settled.
	opened time.Time
}

// Take holds each path of sums, and fails if one no longer has its sum.
// Without a table it makes no copies, and any change fails the check.
func Take(table *mounts.Table, sums map[string]string) (*Set, error) {
	if len(sums) == 0 {
		return nil, nil
	}
	s := &Set{table: table}
	for spelled, sum := range sums {
		f := &file{spelled: spelled, sum: sum}
		route, err := fspath.Follow(spelled)
		if f.path, f.links = route.Path, route.Links; err == nil && sum != action.Absent {
			err = s.cover(f)
		}
		if errors.Is(err, errChanged) || errors.Is(err, fs.ErrNotExist) {
			return nil, f.changed()
		} else if err != nil {
			return nil, fmt.Errorf("cannot hold %s as it was approved: %w", spelled, err)
		}
		s.files = append(s.files, f)
	}
	return s, s.Check()
}

var errChanged = errors.New("changed")

func (f *file) changed() error {
	return fmt.Errorf("%s was changed by something else after the approval, so the command was stopped: run it again to be asked anew", f.spelled)
}

func (s *Set) cover(f *file) (err error) {
	if i := slices.IndexFunc(s.files, func(other *file) bool { return other.path == f.path && other.sum == f.sum }); i >= 0 {
		f.copy, f.copyInfo = s.files[i].copy, s.files[i].copyInfo
		return nil
	}
	f.copy = fmt.Sprintf("approved-%d", len(s.files))
	if s.table == nil {
		f.copyInfo, err = f.verify(io.Discard)
		return err
	}
	copyPath := s.table.ScratchPath(f.copy)
	dst, err := os.Create(copyPath)
	if err != nil {
		return err
	}
	info, err := f.verify(dst)
	if err := errors.Join(err, dst.Close()); err != nil {
		return err
	}
	// Build tools compare times.
	if err := errors.Join(os.Chmod(copyPath, info.Mode().Perm()), os.Chtimes(copyPath, info.ModTime(), info.ModTime())); err != nil {
		return err
	}
	if f.copyInfo, err = os.Stat(copyPath); err != nil {
		return err
	}
	return s.table.Replace(f.copy, f.path)
}

// verify hashes the very bytes that it writes to w.
func (f *file) verify(w io.Writer) (fs.FileInfo, error) {
	src, err := safefile.OpenResolved(f.path)
	if errors.Is(err, safefile.ErrNotRegular) {
		return nil, errChanged
	} else if err != nil {
		return nil, err
	}
	defer src.Close()
	info, err := src.Stat()
	if err != nil {
		return nil, err
	}
	hash := sha256.New()
	if _, err := io.CopyN(io.MultiWriter(hash, w), src, info.Size()); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if fmt.Sprintf("sha256:%x", hash.Sum(nil)) != f.sum {
		return nil, errChanged
	}
	return info, nil
}

// Check covers again a file that was replaced. It fails if the command may have
// opened the replacement, and then the command must be stopped.
func (s *Set) Check() error {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range s.files {
		if s.err != nil {
			break
		}
		switch began := time.Now(); {
		case s.intact(f):
			if began.Sub(f.opened) > settle {
				f.opened = time.Time{}
			}
		case f.copy == "" || !f.opened.IsZero() || s.table == nil || s.table.Replace(f.copy, f.path) != nil || !s.intact(f):
			s.err = f.changed()
		}
	}
	return s.err
}

func (s *Set) intact(f *file) bool {
	info, err := os.Stat(f.spelled)
	if f.copy == "" {
		return err != nil
	}
	return err == nil && os.SameFile(info, f.copyInfo) && (s.table != nil || changeTime(info) == changeTime(f.copyInfo))
}

func changeTime(info fs.FileInfo) syscall.Timespec {
	return info.Sys().(*syscall.Stat_t).Ctim
}

// Open notes that the command is about to read path. It reports false for a
// path that is held absent, which the kernel must not be asked for.
func (s *Set) Open(path string) bool {
	if s == nil {
		return true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range s.files {
		if f.path == path {
			if f.opened = time.Now(); f.copy == "" {
				return false
			}
		}
	}
	return true
}

// Release lets go of what the command itself is about to change, as an
// installer does with its lockfile: path, and with tree all beneath it.
// It reports whether that uncovered a file.
func (s *Set) Release(path string, tree bool) (uncovered bool, err error) {
	if s == nil {
		return false, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	affected := func(name string) bool { return name == path || tree && fspath.Within(name, path) }
	s.files = slices.DeleteFunc(s.files, func(f *file) bool {
		if !affected(f.path) && !slices.ContainsFunc(f.links, func(l fspath.Link) bool { return affected(l.Path) }) {
			return false
		}
		if f.copy != "" && s.table != nil && s.intact(f) {
			uncovered = true
			err := unix.Unmount(f.path, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW)
			if _, changed := f.verify(io.Discard); err != nil || changed != nil {
				s.err = f.changed()
			}
		}
		return true
	})
	return uncovered, s.err
}
