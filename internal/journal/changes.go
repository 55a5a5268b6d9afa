package journal

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/record"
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
	var (
		deltas   []Delta
		firstErr error
		present  Examiner
		compare  comparer
	)
	defer present.Close()
	for _, path := range slices.Sorted(maps.Keys(j.before)) {
		before := j.before[path]
		now, err := present.State(path)
		if err != nil {
			now = State{Exists: true, Mode: before.Mode}
			if firstErr == nil && !errors.Is(err, errNoAccess) {
				firstErr = fmt.Errorf("cannot tell whether %q changed: %w", path, err)
			}
		}
		if err != nil || before.Exists != now.Exists || now.Exists && !j.unchanged(&compare, path, before, now) {
			deltas = append(deltas, Delta{Path: path, Before: before, After: now, Unknown: err != nil})
		}
	}
	return deltas, firstErr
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
		relative, err := filepath.Rel(workspace, d.Path)
		if err != nil {
			return nil, fmt.Errorf("cannot list the changes: %w", err)
		}
		changes = append(changes, record.Change{Path: relative, Change: d.Kind()})
	}
	slices.SortFunc(changes, func(a, b record.Change) int { return strings.Compare(a.Path, b.Path) })
	return changes, nil
}

func (j *Journal) unchanged(c *comparer, path string, before, now State) bool {
	if before.Mode != now.Mode || before.Link != now.Link {
		return false
	}
	if !now.Mode.IsRegular() {
		return true
	}
	if before.Size != now.Size {
		return false
	}
	if same, err := j.sameContents(c, path, before, now); err == nil {
		return same
	}
	return before.Mtime == now.Mtime && before.Inode == now.Inode
}

func (j *Journal) sameContents(c *comparer, path string, before, now State) (bool, error) {
	if now.Size == 0 {
		return true, nil
	}
	if j.pack == nil || before.Offset == NotSaved {
		return false, errors.New("the contents were not saved")
	}
	f, err := OpenRegular(path, now.Inode)
	if err != nil {
		return false, err
	}
	defer f.Close()
	return c.equal(io.NewSectionReader(j.pack, before.Offset, before.Size), f, before.Size)
}

// A comparer holds the buffers that all comparisons of one run share.
type comparer struct{ a, b []byte }

// equal compares the next size bytes of a and b.
func (c *comparer) equal(a, b io.Reader, size int64) (bool, error) {
	const chunk = 64 << 10
	if c.a == nil {
		c.a, c.b = make([]byte, chunk), make([]byte, chunk)
	}
	for ; size > 0; size -= chunk {
		n := min(size, chunk)
		if _, err := io.ReadFull(a, c.a[:n]); err != nil {
			return false, err
		}
		if _, err := io.ReadFull(b, c.b[:n]); err != nil {
			return false, err
		}
		if !bytes.Equal(c.a[:n], c.b[:n]) {
			return false, nil
		}
	}
	return true, nil
}
