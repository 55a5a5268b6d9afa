package journal

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
)

// The most earlier contents that the pack takes.
const (
	MaxSavedFile = 64 << 20
	MaxSavedRun  = 256 << 20
)

// A Writer adds to a journal. It is safe for concurrent use.
type Writer struct {
	log, pack *os.File
	blocks    tallies

	// mu is held until a path is noted, so that no caller gets to change a
	// file that another is still copying.
	mu   sync.Mutex
	seen map[string]struct{}
	buf  []byte
	room int64 // left in the pack
}

// NewWriter returns a writer to log, which must be open with O_APPEND. Only one
// writer may have the pack, which is faster without O_APPEND. With a nil pack,
// no contents are saved.
func NewWriter(log, pack *os.File) *Writer {
	return &Writer{log: log, pack: pack, seen: map[string]struct{}{}, room: MaxSavedRun}
}

// Touch notes the state of path, unless it is noted already. The path is
// absolute and clean, with no symbolic link before its last element. Touch
// saves a regular file's contents if it can read them, up to 64 MiB a file and
// 256 MiB a run. After an error the change must not go ahead.
func (w *Writer) Touch(path string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if _, seen := w.seen[path]; seen {
		return nil
	}
	s, err := lstat(path)
	if err != nil {
		return fmt.Errorf("cannot note %q in the journal: %w", path, err)
	}
	return w.note(path, s)
}

// TouchAbsent is [Writer.Touch] for a path that the caller knows to be absent.
func (w *Writer) TouchAbsent(path string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.note(path, State{})
}

// Move notes all that a rename or an exchange changes: both paths, and every
// path beneath either with its counterpart beneath the other. It passes over
// the inside of a folder that it has no permission to look into.
func (w *Writer) Move(from, to string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.notePair([2]string{from, to}, [2]bool{true, true}); err != nil {
		return fmt.Errorf("cannot note the move of %q in the journal: %w", from, err)
	}
	return nil
}

// notePair notes two counterparts. One whose parent is no folder is absent, and
// looking it up could follow a link.
func (w *Writer) notePair(paths [2]string, inFolder [2]bool) error {
	var isFolder [2]bool
	names := map[string]struct{}{}
	for i, path := range paths {
		var s State
		if inFolder[i] {
			var err error
			if s, err = lstat(path); err != nil {
				return err
			}
		}
		if err := w.note(path, s); err != nil {
			return err
		}
		if isFolder[i] = s.Mode.IsDir(); isFolder[i] {
			list, err := Names(path)
			if err != nil {
				return err
			}
			for _, name := range list {
				names[name] = struct{}{}
			}
		}
	}
	for name := range names {
		err := w.notePair([2]string{filepath.Join(paths[0], name), filepath.Join(paths[1], name)}, isFolder)
		if err != nil && !errors.Is(err, errNoAccess) {
			return err
		}
	}
	return nil
}

// Names lists a folder without following a link in any element of its path.
// One that is gone or closed to this user has none.
func Names(folder string) ([]string, error) {
	f, err := openFolder(folder)
	if errors.Is(err, fs.ErrPermission) || isGone(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.Readdirnames(0)
}

func (w *Writer) note(path string, s State) error {
	if _, seen := w.seen[path]; seen {
		return nil
	}
	if !filepath.IsAbs(path) {
		return fmt.Errorf("cannot note %q in the journal: the path is not absolute", path)
	}
	s.Offset = NotSaved
	if s.Exists && s.Mode.IsRegular() {
		s.Offset = w.save(path, s)
	}
	w.buf = appendPath(w.buf[:0], path, s)
	if _, err := w.log.Write(w.buf); err != nil {
		return fmt.Errorf("cannot write the journal: %w", err)
	}
	w.seen[path] = struct{}{}
	return nil
}

// save copies a file to the pack, and returns its offset there or NotSaved.
func (w *Writer) save(path string, s State) int64 {
	if w.pack == nil || s.Size > min(MaxSavedFile, w.room) {
		return NotSaved
	}
	f, err := OpenRegular(path, s.Inode)
	if err != nil {
		return NotSaved
	}
	defer f.Close()
	offset, err := w.pack.Seek(0, io.SeekEnd)
	if err != nil {
		return NotSaved
	}
	// Between two files, CopyN uses copy_file_range where the kernel allows.
	n, err := io.CopyN(w.pack, f, s.Size)
	w.room -= n
	if err != nil {
		return NotSaved
	}
	return offset
}
