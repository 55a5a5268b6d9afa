package journal

import (
	"errors"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// The watcher does not hear a close. So it asks the kernel, before the
// command's next change and on a timer, whether a file still has a writer.
// Once it has none, any further change to it is somebody else's.

const (
	checkInterval = 10 * time.Millisecond
	// checksAtOnce is how many files are checked in an interval while the command waits.
	checksAtOnce = 32
	// maxHashedEarly leaves larger files to the end of the run.
	maxHashedEarly = 1 << 20
)

// openFiles are those that the command may have open for writing.
type openFiles struct {
	open     []*file
	checking bool
	// checked counts the checks that the command has waited for.
	checked int
}

func (r *Recorder) markWriting(f *file) {
	if !f.writing {
		r.open = append(r.open, f)
	}
	f.writing, f.opened = true, true
	f.opens++
	if !r.checking {
		r.checking = true
		go r.checkAll()
	}
}

// Check notices which of the last files to be opened have been closed.
func (r *Recorder) Check() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.checkNewest()
}

func (r *Recorder) checkNewest() {
	const newest = 4
	var present Examiner
	defer present.Close()
	for _, f := range r.open[max(0, len(r.open)-newest):] {
		if f.writing && len(f.names) > 0 && r.checked < checksAtOnce {
			r.checked++
			if s, closed := present.ifClosed(f.names[len(f.names)-1], f.first.Inode); closed {
				f.left, f.writing = s, false
			}
		}
	}
}

func (r *Recorder) checkAll() {
	type check struct {
		*file
		path   string
		opens  int
		state  State
		closed bool
	}
	var stillOpen int
	for {
		time.Sleep(checkInterval + time.Duration(stillOpen)*checkInterval/100)
		r.mu.Lock()
		var checks []check
		r.open = slices.DeleteFunc(r.open, func(f *file) bool { return !f.writing || len(f.names) == 0 })
		for _, f := range r.open {
			checks = append(checks, check{file: f, path: f.names[len(f.names)-1], opens: f.opens})
		}
		if len(checks) < checksAtOnce/2 {
			r.checked = 0 // In a burst of new files, the command is spared the wait.
		}
		r.checking = len(checks) > 0
		r.mu.Unlock()
		if len(checks) == 0 {
			return
		}

		var present Examiner
		for i, c := range checks {
			checks[i].state, checks[i].closed = present.ifClosed(c.path, c.first.Inode)
		}
		present.Close()
		r.mu.Lock()
		stillOpen = 0
		for _, c := range checks {
			if !c.closed {
				stillOpen++
			} else if c.writing && c.opens == c.file.opens {
				c.left, c.writing = c.state, false
			}
		}
		r.mu.Unlock()
	}
}

// ifClosed returns the state of the file at path, if it is known to have no writer.
func (e *Examiner) ifClosed(path string, inode uint64) (State, bool) {
	name, err := e.enter(path)
	if err != nil {
		return State{}, false
	}
	fd, err := openToRead(e.fd, name)
	if err != nil {
		return State{}, false
	}
	defer unix.Close(fd)
	if lease(fd) != nil {
		return State{}, false
	}
	s, err := StateAt(fd, "")
	if err != nil || s.Inode != inode {
		return State{}, false
	}
	_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_UNLCK) // A writer is not to wait for the sum.
	if s.Size <= maxHashedEarly {
		s.Sum = SumOf(descriptor(fd), s.Size)
	}
	return s, true
}

// hasWriter reports whether some process is known to have t open for writing.
func hasWriter(t Target) bool {
	fd, _, err := openRegular(unix.AT_FDCWD, t.Path, t.Inode)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	return errors.Is(lease(fd), unix.EAGAIN)
}

// MayHaveWriter reports whether a file of remit's own is not known to be closed by all its writers.
func MayHaveWriter(path string) bool {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return true
	}
	defer unix.Close(fd)
	return lease(fd) != nil
}

// MayWrite reports whether the command may have the file at path open for writing.
func (r *Recorder) MayWrite(path string) bool {
	var present Examiner
	defer present.Close()
	s, err := present.State(path)
	r.mu.Lock()
	defer r.mu.Unlock()
	if f := r.files[s.FileID]; f == nil || !f.writing {
		return err != nil
	}
	_, closed := present.ifClosed(path, s.Inode)
	return !closed
}

// lease fails with EAGAIN while a descriptor or a mapping can write to the file. It lasts until fd is closed.
func lease(fd int) error {
	_, err := unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_RDLCK)
	return err
}
