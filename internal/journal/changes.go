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

// Changes compares each noted path with its present state, and returns the net
// changes, sorted and relative to workspace. A folder is listed only if nothing
// beneath it is, unless its type changed.
//
// A noted path that cannot be examined is listed as created or modified. If
// the reason is other than permissions, an error comes with the full list.
func (j *Journal) Changes(workspace string) ([]record.Change, error) {
	var (
		changes  []record.Change
		firstErr error
		present  examiner
		compare  comparer
	)
	defer present.close()
	holdsChange := map[string]bool{}
	// In reverse order, what is beneath a folder comes before it.
	for _, path := range slices.Backward(slices.Sorted(maps.Keys(j.before))) {
		before := j.before[path]
		now, err := present.state(path)
		if err != nil {
			now = pathState{exists: true, mode: before.mode}
			if firstErr == nil && !errors.Is(err, errNoAccess) {
				firstErr = fmt.Errorf("cannot tell whether %q changed: %w", path, err)
			}
		}
		kind, folder := record.Modified, before.mode.IsDir() && now.mode.IsDir()
		switch {
		case !before.exists && !now.exists:
			continue
		case !before.exists:
			kind, folder = record.Created, now.mode.IsDir()
		case !now.exists:
			kind, folder = record.Deleted, before.mode.IsDir()
		case err == nil && j.unchanged(&compare, path, before, now):
			continue
		}
		if folder && holdsChange[path] {
			continue
		}
		for dir := filepath.Dir(path); !holdsChange[dir]; dir = filepath.Dir(dir) {
			holdsChange[dir] = true
		}
		relative, err := filepath.Rel(workspace, path)
		if err != nil {
			return nil, fmt.Errorf("cannot list the changes: %w", err)
		}
		changes = append(changes, record.Change{Path: relative, Change: kind})
	}
	slices.SortFunc(changes, func(a, b record.Change) int { return strings.Compare(a.Path, b.Path) })
	return changes, firstErr
}

func (j *Journal) unchanged(c *comparer, path string, before, now pathState) bool {
	if before.mode != now.mode || before.link != now.link {
		return false
	}
	if !now.mode.IsRegular() {
		return true
	}
	if before.size != now.size {
		return false
	}
	if same, err := j.sameContents(c, path, before, now); err == nil {
		return same
	}
	return before.mtime == now.mtime && before.inode == now.inode
}

func (j *Journal) sameContents(c *comparer, path string, before, now pathState) (bool, error) {
	if now.size == 0 {
		return true, nil
	}
	if j.pack == nil || before.offset == notSaved {
		return false, errors.New("the contents were not saved")
	}
	f, err := openRegular(path, now.inode)
	if err != nil {
		return false, err
	}
	defer f.Close()
	return c.equal(io.NewSectionReader(j.pack, before.offset, before.size), f, before.size)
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
