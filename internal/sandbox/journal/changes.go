package journal

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/record"
)

// errNoAccess marks a path whose state permissions keep from being known.
var errNoAccess = errors.New("a folder above it cannot be searched")

// A Delta is a path whose state a run changed.
type Delta struct {
	// Path is absolute.
	Path          string
	Before, After State
	// Unknown is set if After could not be examined, and is a guess.
	Unknown bool
	// Sum is the SHA-256 of a regular file after the run, or empty.
	Sum string
}

// Kind says what became of the path.
func (d Delta) Kind() record.ChangeKind {
	switch {
	case !d.Before.Exists:
		return record.Created
	case !d.After.Exists:
		return record.Deleted
	}
	return record.Modified
}

// OnlyFolder reports whether the path held nothing but a folder, before and after.
func (d Delta) OnlyFolder() bool {
	return (!d.Before.Exists || d.Before.Mode.IsDir()) && (!d.After.Exists || d.After.Mode.IsDir())
}

// Deltas compares each noted path with its present state, and returns those
// that differ, sorted by path.
//
// A noted path that cannot be examined is listed as created or modified. If
// the reason is other than permissions, an error comes with the full list.
func (j *Journal) Deltas() ([]Delta, error) {
	paths := slices.Sorted(maps.Keys(j.before))
	deltas, failures := make([]Delta, len(paths)), make([]error, len(paths))
	Examine(len(paths), func(present *Examiner, i int) {
		path, before := paths[i], j.before[paths[i]]
		now, err := present.State(path)
		if err != nil {
			now = State{Exists: true, Mode: before.Mode}
			if !errors.Is(err, errNoAccess) {
				failures[i] = fmt.Errorf("cannot tell whether %q changed: %w", path, err)
			}
		}
		if err != nil || before.Exists != now.Exists || now.Exists && !j.unchanged(present, path, before, now) {
			deltas[i] = Delta{Path: path, Before: before, After: now, Unknown: err != nil}
		}
	})
	return slices.DeleteFunc(deltas, func(d Delta) bool { return d.Path == "" }), cmp.Or(failures...)
}

// Changes tells sorted deltas as a record does, relative to workspace. A folder
// is listed only if nothing beneath it is, unless its type changed.
func Changes(deltas []Delta, workspace string) ([]record.Change, error) {
	var changes []record.Change
	holdsChange := map[string]bool{}
	// In reverse order, what is beneath a folder comes before it.
	for _, d := range slices.Backward(deltas) {
		if d.OnlyFolder() && holdsChange[d.Path] {
			continue
		}
		for dir := filepath.Dir(d.Path); !holdsChange[dir]; dir = filepath.Dir(dir) {
			holdsChange[dir] = true
		}
		relative, inside := strings.CutPrefix(d.Path, workspace+"/")
		if !inside {
			var err error
			if relative, err = filepath.Rel(workspace, d.Path); err != nil {
				return nil, fmt.Errorf("cannot list the changes: %w", err)
			}
		}
		changes = append(changes, record.Change{Path: relative, Change: d.Kind()})
	}
	slices.Reverse(changes)
	slices.SortFunc(changes, func(a, b record.Change) int { return strings.Compare(a.Path, b.Path) })
	return changes, nil
}

func (j *Journal) unchanged(present *Examiner, path string, before, now State) bool {
	if before.Mode != now.Mode || before.Link != now.Link {
		return false
	}
	if !now.Mode.IsRegular() {
		return true
	}
	if before.Size != now.Size {
		return false
	}
	if now.Size == 0 {
		return true
	}
	if j.pack != nil && before.Offset != NotSaved {
		if same, err := present.Holds(path, now, io.NewSectionReader(j.pack, before.Offset, before.Size)); err == nil {
			return same
		}
	}
	return before.Mtime == now.Mtime && before.Inode == now.Inode
}
