package journal

import (
	"fmt"
	"io/fs"
	"os"
	"sync"
	"time"
)

// A Recorder notes each change that is made through it. Its methods take a
// function that makes the change, and call it once what it destroys is saved.
// They are safe for concurrent use.
//
// It remembers how the run left each path. So a call that changed nothing
// claims nothing, and a later change by somebody else is known as theirs.
type Recorder struct {
	notes *os.File
	tree  Tree
	// folder is the run's, on the host's own mount.
	folder int

	mu    sync.Mutex
	paths map[string]*entry
	files map[FileID]*file
	slots int
	// room is how much more may be copied.
	room int64
	buf  []byte
	openFiles
	linkIndex
}

// A Tree is the part of the file system that a run may change.
type Tree struct {
	// Roots are its tops, and Writable says whether a path beneath one belongs to it.
	Roots    []string
	Writable func(path string) bool
	// HostRoot is a descriptor of the host's root. Only from there can a file be linked into the run's folder.
	HostRoot int
}

// A Target is a path as it was just seen. The path is absolute and clean, with no link before its last element.
type Target struct {
	Path string
	State
}

// An entry is a path that the run has tried to change.
type entry struct {
	// before is the state at the first try, and left the state after the last.
	before, left State
	// was and is are the regular files of those states.
	was, is *file
	at      int64
	// newAttrs is set if the run left other attributes on the same file.
	newAttrs bool
	shared   bool
}

// A file is a regular file, whatever its names.
type file struct {
	slot string
	// first is its state when it was first seen, and left the state in which the run last closed it.
	first, left State
	// names holds paths that it has had during the run.
	names []string
	// made is set if the run created it, and opened if the run may have written to it.
	made, opened bool
	// writing is set while the command may have it open for writing. opens counts those times.
	writing bool
	opens   int
	saved   saving
	// copying is closed when the copy that is under way has ended.
	copying chan struct{}
	shared  bool
}

// NewRecorder returns a recorder that writes to notes and to the folder with that descriptor.
func NewRecorder(notes *os.File, folder int, tree Tree) *Recorder {
	return &Recorder{notes: notes, folder: folder, tree: tree, paths: map[string]*entry{}, files: map[FileID]*file{}, room: MaxCopiedRun}
}

// change notes the targets and calls do, which returns the state of each after the change.
func (r *Recorder) change(targets []Target, do func() ([]State, error)) error {
	var fresh []string
	r.buf = r.buf[:0]
	for _, t := range targets {
		if r.note(t) {
			fresh = append(fresh, t.Path)
		}
	}
	var after []State
	err := r.flushNotes()
	if err == nil {
		after, err = do()
	}
	if err == nil {
		for i, t := range targets {
			r.leave(t.Path, after[i])
		}
	}
	r.buf = r.buf[:0]
	for _, path := range fresh {
		if err != nil || r.unchanged(r.paths[path]) {
			r.drop(path)
		}
	}
	_ = r.flushNotes() // Only after a kill would such a path be compared.
	return err
}

// A NoteError means that a change was not made because it could not be noted.
type NoteError struct{ Err error }

func (e NoteError) Error() string { return "remit could not note the change: " + e.Err.Error() }
func (e NoteError) Unwrap() error { return e.Err }

func (r *Recorder) flushNotes() error {
	if len(r.buf) == 0 {
		return nil
	}
	if _, err := r.notes.Write(r.buf); err != nil {
		return NoteError{err}
	}
	return nil
}

// note gives t an entry, and reports whether that is a new one.
func (r *Recorder) note(t Target) (fresh bool) {
	f, e := r.fileOf(t), r.paths[t.Path]
	if e != nil && e.diverged(t.State, f) {
		if e.shared = true; r.unchanged(e) {
			r.drop(t.Path)
			e = nil
		}
	}
	if e != nil {
		return false
	}
	e = &entry{before: t.State, was: f, is: f, at: time.Now().UnixNano()}
	e.before.Attrs = ReadAttrs(t.Path, t.State)
	e.left = e.before
	if f != nil && r.written(f) {
		// Somebody else has brought here a file that the run wrote to.
		e.was, e.shared = nil, true
	} else if f != nil {
		e.before.Slot = f.slot
	}
	r.paths[t.Path] = e
	r.buf = appendEntry(r.buf, t.Path, e.at, e.before)
	return true
}

func (r *Recorder) drop(path string) {
	delete(r.paths, path)
	r.buf = fmt.Appendf(r.buf, "\n"+dropFormat, path)
}

// leave remembers the state in which the run has left a noted path.
func (r *Recorder) leave(path string, s State) {
	e := r.paths[path]
	e.left, e.is = s, nil
	if s.IsFile() {
		e.is = r.files[s.FileID]
		e.is.addName(path)
	}
}

// diverged reports whether the path, which now holds f in that state, is not as the run left it.
func (e *entry) diverged(now State, f *file) bool {
	const setID = fs.ModeSetuid | fs.ModeSetgid // A write clears them.
	return now.Exists != e.left.Exists || now.Mode&^setID != e.left.Mode&^setID || now.Link != e.left.Link || f != e.is
}

// unchanged reports whether the run has left the path as it found it.
func (r *Recorder) unchanged(e *entry) bool {
	b, l := e.before, e.left
	return b.Exists == l.Exists && b.Mode == l.Mode && b.Link == l.Link && b.FileID == l.FileID &&
		e.was == e.is && !e.newAttrs && (e.is == nil || !r.written(e.is))
}

// fileOf returns the regular file at t, or nil. It notices if somebody else has written to it.
func (r *Recorder) fileOf(t Target) *file {
	if !t.IsFile() {
		return nil
	}
	f := r.files[t.FileID]
	if f != nil && !f.writing && (t.Size != f.left.Size || t.Mtime != f.left.Mtime) {
		sum := f.left.Sum
		switch {
		case sum != "" && t.Size == f.left.Size && sumAt(t) == sum: // Only its time was set.
			f.left.Mtime = t.Mtime
		case r.written(f):
			f.left, f.shared = t.State, true
		default:
			f = nil
		}
	}
	if f == nil {
		f = r.newFile(t.State)
	}
	f.addName(t.Path)
	return f
}

func sumAt(t Target) string {
	var e Examiner
	defer e.Close()
	return e.Sum(t.Path, t.State)
}

func (r *Recorder) newFile(s State) *file {
	r.slots++
	f := &file{slot: slotName(r.slots), first: s, left: s}
	r.files[s.FileID] = f
	return f
}

// written reports whether the run may have changed the contents of f.
func (r *Recorder) written(f *file) bool {
	switch {
	case f.made || f.writing:
		return true
	case !f.opened:
		return false
	case f.left.Size != f.first.Size:
		return true
	case f.left.Sum != "" && f.saved == copied:
		return f.left.Sum != r.savedSum(f)
	}
	return f.left.Mtime != f.first.Mtime || f.left.Ctime != f.first.Ctime
}

// addName puts path last among the names, where the search for the file begins.
func (f *file) addName(path string) {
	for i, name := range f.names {
		if name == path {
			f.names = append(f.names[:i], f.names[i+1:]...)
			break
		}
	}
	f.names = append(f.names, path)
}
