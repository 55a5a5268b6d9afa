package journal

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// A linkIndex holds the files with several names. The tree is searched for them once, when one is first changed.
type linkIndex struct {
	searched chan struct{}
	links    map[FileID][]string
}

// ErrReplaced means that a file has made way for a copy, to which the change must go.
var ErrReplaced = errors.New("the file was replaced with a copy")

// FindFiles returns the paths of the wanted files, searching the roots and the wanted folders beneath them.
func FindFiles(roots []string, wanted func(path string, s State) bool) map[FileID][]string {
	found := map[FileID][]string{}
	var present Examiner
	defer present.Close()
	for queue := slices.Clone(roots); len(queue) > 0; queue = queue[1:] {
		entries, _ := Names(queue[0]) // A name that is missed counts as one elsewhere.
		for _, entry := range entries {
			path := filepath.Join(queue[0], entry.Name())
			if s, _ := present.State(path); s.Mode.IsDir() && wanted(path, s) {
				queue = append(queue, path)
			} else if s.Exists && !s.Mode.IsDir() && wanted(path, s) {
				found[s.FileID] = append(found[s.FileID], path)
			}
		}
	}
	return found
}

// namesOf returns the names that t has in the tree. f is its regular file, or nil.
func (r *Recorder) namesOf(f *file, t Target) ([]Target, error) {
	known := slices.Clone(r.links[t.FileID])
	if f != nil {
		known = append(known, f.names...)
	} else {
		known = slices.AppendSeq(known, maps.Keys(r.paths)) // Pipes and sockets seldom have a second name.
	}
	known = slices.DeleteFunc(known, func(path string) bool { return !r.tree.Writable(path) })
	names := presentNames(append(known, t.Path), t.FileID)
	if len(names) == 0 {
		names = []Target{t}
	}
	if len(names) >= int(t.Names) || r.links != nil {
		return names, nil
	}
	if r.searched == nil {
		r.searched = make(chan struct{})
		go func() {
			links := FindFiles(r.tree.Roots, func(path string, s State) bool { return (s.Mode.IsDir() || s.Names > 1) && r.tree.Writable(path) })
			r.mu.Lock()
			defer r.mu.Unlock()
			r.links = links
			close(r.searched)
		}()
	}
	return nil, Busy(r.searched)
}

// presentNames returns those of paths at which the file is now.
func presentNames(paths []string, id FileID) (names []Target) {
	paths = slices.Compact(slices.Sorted(slices.Values(paths)))
	_ = AsInit(func() (failure error) { // What cannot be examined is not known to be a name.
		var present Examiner
		defer present.Close()
		names = nil
		for _, path := range paths {
			s, err := present.State(path)
			if failure = errors.Join(failure, err); s.Exists && s.FileID == id {
				names = append(names, Target{path, s})
			}
		}
		return failure
	})
	return names
}

// An UnlinkError means that a change was not made because it would have reached beyond the tree.
type UnlinkError struct{ Err error }

func (e UnlinkError) Error() string {
	return fmt.Sprintf("it is a hard link to a file that may not be changed, and cannot be replaced with a copy (%v)", e.Err)
}

// unlink gives the names a copy of their file, so that its other names keep it as it is.
func (r *Recorder) unlink(names []Target) error {
	done := make(chan error)
	// Another thread may write in a folder that is read-only, as package stores make them.
	go func() { done <- r.replaceWithCopy(names) }()
	if err := <-done; err != nil {
		return UnlinkError{err}
	}
	return nil
}

func (r *Recorder) replaceWithCopy(names []Target) error {
	first := names[0]
	if err := r.put(first, first); err != nil {
		return err
	}
	for _, name := range names[1:] {
		err := r.change([]Target{name}, func() ([]State, error) {
			s, err := replaceWith(name.Path, func(dir int, temp string) error {
				return inFolder(first.Path, func(from int, name string) error { return unix.Linkat(from, name, dir, temp, 0) })
			})
			if err == nil && r.files[s.FileID] == nil {
				err = errReplaced
			}
			return []State{s}, err
		})
		if err != nil {
			return err
		}
	}
	for _, name := range names {
		fmt.Fprintf(r.notes, "\n"+unlinkedFormat, name.Path)
	}
	return nil
}
