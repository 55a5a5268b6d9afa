package journal

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
)

// Create notes a new path. do makes it, and returns its state. If that is a
// regular file, it counts as open for writing.
func (r *Recorder) Create(path string, do func() (State, error)) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.checkNewest()
	return r.change([]Target{{Path: path}}, func() ([]State, error) {
		s, err := do()
		if err == nil && s.IsFile() {
			f := r.newFile(s)
			f.made = true
			r.markWriting(f)
		}
		return []State{s}, err
	})
}

// IsFree reports whether nothing is at path, as far as the run knows: it has made the folder, and put nothing there.
func (r *Recorder) IsFree(path string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	end := strings.LastIndexByte(path, '/')
	folder, name := r.paths[path[:end]], path[end+1:]
	return folder != nil && !folder.before.Exists && folder.left.Mode.IsDir() && name != "" && name != "." && name != ".." && r.paths[path] == nil
}

// Link notes a new name for source, which has no path if it was made without a name.
func (r *Recorder) Link(source Target, path string, do func() error) error {
	if source.Path == "" {
		return r.Create(path, func() (State, error) { return source.State, do() })
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.checkNewest()
	r.fileOf(source)
	return r.change([]Target{{Path: path}}, func() ([]State, error) { return []State{source.State}, do() })
}

// Remove notes that t is removed.
func (r *Recorder) Remove(t Target, do func() error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.checkNewest()
	return r.discard(t, func() error {
		return r.change([]Target{t}, func() ([]State, error) { return []State{{}}, do() })
	})
}

// Rename notes that from takes the place of to, or that the two trade places.
func (r *Recorder) Rename(from, to Target, exchange bool, do func() error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.checkNewest()
	if from.FileID == to.FileID {
		return do() // Both names stay.
	}
	var m move
	if err := AsInit(func() error { m = move{exchange: exchange}; return m.add(from, to) }); err != nil {
		return NoteError{err}
	}
	rename := func() error {
		return r.change(m.targets, func() ([]State, error) { return m.after, do() })
	}
	if exchange {
		return rename()
	}
	return r.discard(to, rename)
}

// A move is each path that a rename changes, with its state before and after.
type move struct {
	exchange bool
	targets  []Target
	after    []State
}

// add adds two counterparts and all beneath them.
func (m *move) add(from, to Target) error {
	var left State
	if m.exchange {
		left = to.State
	}
	m.targets, m.after = append(m.targets, from, to), append(m.after, left, from.State)
	var names []string
	for i, t := range []Target{from, to} {
		if !t.Mode.IsDir() || i > 0 && !m.exchange {
			continue
		}
		entries, err := Names(t.Path)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
	}
	slices.Sort(names)
	var present [2]Examiner
	defer present[0].Close()
	defer present[1].Close()
	for _, name := range slices.Compact(names) {
		var pair [2]Target
		for i, t := range []Target{from, to} {
			pair[i].Path = filepath.Join(t.Path, name)
			if !t.Mode.IsDir() {
				continue
			}
			var err error
			if pair[i].State, err = present[i].State(pair[i].Path); err != nil {
				return err
			}
		}
		if err := m.add(pair[0], pair[1]); err != nil {
			return err
		}
	}
	return nil
}

// An Edit is a kind of change to a file that keeps its names.
type Edit int

// The edits.
const (
	// Write opens a file for writing, and Truncate destroys contents too.
	Write Edit = iota
	Truncate
	// SetMode changes the mode or the owner, and SetAttrs an extended attribute.
	SetMode
	SetAttrs
)

// Modify notes an edit of t, under each of its names. do returns the state after it.
// The error is [ErrReplaced] if the call must begin again.
func (r *Recorder) Modify(t Target, edit Edit, do func() (State, error)) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.checkNewest()
	f, names := r.fileOf(t), []Target{t}
	if t.Names > 1 && !t.Mode.IsDir() {
		var err error
		if names, err = r.namesOf(f, t); err != nil {
			return err
		}
	}
	if f != nil && len(names) < int(t.Names) {
		return cmp.Or(r.discard(t, func() error { return r.unlink(names) }), ErrReplaced)
	}
	if f != nil && edit <= Truncate {
		if err := r.saveCopy(f, t, edit == Truncate); err != nil {
			return err
		}
	}
	return r.change(names, func() ([]State, error) {
		elsewhere := edit <= Truncate && f != nil && !f.writing && hasWriter(t)
		s, err := do()
		if err != nil {
			return nil, err
		}
		if edit <= Truncate && f != nil {
			f.shared = f.shared || elsewhere
			r.markWriting(f)
		}
		if edit == SetAttrs {
			attrs := ReadAttrs(t.Path, s)
			for _, name := range names {
				e := r.paths[name.Path]
				e.newAttrs = attrs != e.before.Attrs
			}
		}
		return slices.Repeat([]State{s}, len(names)), nil
	})
}

// SetTimes calls do, which sets the times of t and returns its state. That is no change.
func (r *Recorder) SetTimes(t Target, do func() (State, error)) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	var f *file
	if r.files[t.FileID] != nil {
		f = r.fileOf(t)
	}
	s, err := do()
	if err == nil && f != nil {
		f.left.Mtime = s.Mtime
	}
	return err
}

// Named returns a present name of a file that the command holds by a name that is gone.
func (r *Recorder) Named(id FileID) (string, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if f := r.files[id]; f != nil {
		if names := presentNames(f.names, id); len(names) > 0 {
			return names[0].Path, true
		}
	}
	return "", false
}
