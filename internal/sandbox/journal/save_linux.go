package journal

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// maxCopiedAtOnce is the most that is copied while other calls wait.
const maxCopiedAtOnce = 256 << 10

// saving says what a file's slot holds.
type saving int

const (
	unsaved saving = iota
	// linked is the file itself, whose last name is gone.
	linked
	copied
	// lost is a file that was changed although it could not be copied.
	lost
)

// slotsPerFolder keeps folders small, as some file systems read all of one for each new name.
const slotsPerFolder = 256

func slotName(number int) string {
	if number < slotsPerFolder {
		return strconv.Itoa(number)
	}
	return "slots" + strconv.Itoa(number/slotsPerFolder) + "/" + strconv.Itoa(number)
}

// makeSlot calls create, and again if the slot's folder had to be made.
func (r *Recorder) makeSlot(slot string, create func() error) error {
	err := create()
	if folder, _, ok := strings.Cut(slot, "/"); ok && errors.Is(err, unix.ENOENT) {
		_ = unix.Mkdirat(r.folder, folder, 0o700)     // Another call may have been first.
		_ = unix.Fchmodat(r.folder, folder, 0o700, 0) // The umask is the command's.
		return create()
	}
	return err
}

// Busy is the error of a call that must be made again once the channel is closed.
type Busy <-chan struct{}

func (Busy) Error() string { return "a file is being saved" }

// discard calls do, which takes a name from t, once its contents are safe.
func (r *Recorder) discard(t Target, do func() error) error {
	f := r.fileOf(t)
	if f == nil {
		return do()
	}
	if f.copying != nil {
		return Busy(f.copying)
	}
	fresh := !f.made && f.saved == unsaved
	if fresh && !r.saveLink(f, t) {
		if err := r.saveCopy(f, t, true); err != nil {
			return err
		}
	}
	err := do()
	switch {
	case err != nil && fresh && f.saved == linked:
		_ = unix.Unlinkat(r.folder, f.slot, 0) // The slot is empty for all that the run knows.
		f.saved = unsaved
	case err != nil && fresh && f.saved == lost:
		f.saved = unsaved
	case err == nil && t.Names == 1:
		f.names, f.writing = nil, false
		if f.saved != linked {
			delete(r.files, t.FileID) // Its number is free for another.
		}
	}
	return err
}

// saveLink makes the slot of f another name of it. That costs nothing at any
// size, but saves nothing of a file that can still change, which is better copied.
func (r *Recorder) saveLink(f *file, t Target) bool {
	canCopy := min(t.Size, t.Used) <= r.room
	link := func() error { return unix.Linkat(r.tree.HostRoot, t.Path[1:], r.folder, f.slot, 0) }
	if canCopy && t.Names > 1 || r.makeSlot(f.slot, link) != nil {
		return false
	}
	// The host's path may have led elsewhere.
	fd, s, err := openRegular(r.folder, f.slot, t.Inode)
	var changing bool
	if err == nil {
		changing = errors.Is(lease(fd), unix.EAGAIN)
		unix.Close(fd)
	} else {
		s, _ = StateAt(r.folder, f.slot) // The copy then fails, and says so.
	}
	if s.FileID != t.FileID || changing && canCopy {
		_ = unix.Unlinkat(r.folder, f.slot, 0) // Or else the copy fails.
		return false
	}
	f.saved = linked
	return true
}

// saveCopy fills the slot of f, which is at t, as far as the limits allow.
// doomed is set if the contents are sure to be destroyed.
func (r *Recorder) saveCopy(f *file, t Target, doomed bool) error {
	if f.copying != nil {
		return Busy(f.copying)
	}
	if f.made || f.saved == copied || f.saved == lost {
		return nil
	}
	size := min(t.Size, t.Used)
	fits := size <= r.room && (doomed || size <= MaxCopiedFile)
	if fits {
		r.room -= size
	}
	save := func() saving {
		if AsInit(func() error { return r.copyIn(t, f.slot, fits) }) != nil {
			return lost
		}
		return copied
	}
	if !fits || size <= maxCopiedAtOnce {
		f.saved = save()
		return nil
	}
	f.copying = make(chan struct{})
	go func() {
		saved := save()
		r.mu.Lock()
		defer r.mu.Unlock()
		close(f.copying)
		f.saved, f.copying = saved, nil
	}()
	return Busy(f.copying)
}

// copyIn copies t to slot. Unless it fits, only a file system that shares blocks between files can do so.
func (r *Recorder) copyIn(t Target, slot string, fits bool) error {
	source, err := OpenRegular(t.Path, t.Inode)
	if err != nil {
		return err
	}
	defer source.Close()
	return r.fill(slot, source, fits)
}

func (r *Recorder) fill(slot string, source *os.File, fits bool) error {
	var fd int
	err := r.makeSlot(slot, func() (err error) {
		fd, err = unix.Openat(r.folder, slot, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
		return err
	})
	if err != nil {
		return err
	}
	copied := os.NewFile(uintptr(fd), slot)
	if fits {
		err = Copy(copied, source)
	} else {
		err = unix.IoctlFileClone(fd, int(source.Fd()))
	}
	// The umask is the command's.
	if err = errors.Join(err, copied.Chmod(0o600), copied.Close()); err != nil {
		_ = unix.Unlinkat(r.folder, slot, 0) // It only takes space.
	}
	return err
}

// Copy gives the empty file to the contents of from, and keeps its holes.
func Copy(to, from *os.File) error {
	info, err := from.Stat()
	if err != nil {
		return err
	}
	for start, end := int64(0), int64(0); end < info.Size(); {
		start, err = from.Seek(end, unix.SEEK_DATA)
		if errors.Is(err, unix.ENXIO) {
			break // The rest is a hole.
		} else if err != nil {
			return err
		}
		if end, err = from.Seek(start, unix.SEEK_HOLE); err != nil {
			return err
		}
		for _, f := range []*os.File{from, to} {
			if _, err := f.Seek(start, io.SeekStart); err != nil {
				return err
			}
		}
		// Between two files this is copy_file_range, which shares blocks where it can.
		if _, err := io.CopyN(to, from, end-start); err != nil {
			return err
		}
	}
	return to.Truncate(info.Size())
}

// Release lets go of a file that the run has removed and that the command is
// about to change through a descriptor. Its slot gets a copy in its place.
func (r *Recorder) Release(id FileID) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	f := r.files[id]
	if f == nil || f.saved != linked || f.names != nil {
		return nil
	}
	fd, err := r.openSlot(f)
	if err != nil {
		return err
	}
	source := os.NewFile(uintptr(fd), f.slot)
	defer source.Close()
	if err := r.fill(f.slot+".new", source, true); err != nil {
		return err
	}
	if err := unix.Renameat(r.folder, f.slot+".new", r.folder, f.slot); err != nil {
		return err
	}
	f.saved = copied
	delete(r.files, id)
	return nil
}

func (r *Recorder) openSlot(f *file) (descriptor, error) {
	fd, err := unix.Openat(r.folder, f.slot, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	return descriptor(fd), err
}

// savedSum returns the sum of the contents that f first had, or "".
func (r *Recorder) savedSum(f *file) string {
	if f.first.Sum != "" {
		return f.first.Sum
	}
	if saved, err := r.openSlot(f); err == nil {
		defer saved.Close()
		f.first.Sum = SumOf(saved, f.first.Size)
	}
	return f.first.Sum
}

// AsInit calls f, and if permissions stop it, calls it again on another thread.
// The watcher's has given up init's right to read any of the user's files.
func AsInit(f func() error) error {
	if err := f(); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	done := make(chan error)
	go func() { done <- f() }()
	return <-done
}
