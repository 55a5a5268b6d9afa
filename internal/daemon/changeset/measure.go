package changeset

import (
	"crypto/sha256"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/remit/remit/internal/base/dotenv"
	"github.com/remit/remit/internal/gate/undo"
	"github.com/remit/remit/internal/sandbox/journal"
)

// The most that a [Diff] shows.
const (
	MaxFiles   = 2000
	MaxPatches = 4 << 20
)

// maxHashed is the most that one measurement reads, as a sparse file can be of
// any size. Files past it are known by their size and times.
const maxHashed = 4 << 30

// A Diff is how a folder differs from its baseline.
type Diff struct {
	// Files is in order of path, with dependency and build folders last.
	Files []undo.FileDiff
	// Omitted counts the changed paths past [MaxFiles].
	Omitted int
	// Digest covers the name, kind, mode and contents of every changed path, shown or not.
	Digest string
}

// A change is a path that differs from its origin.
type change struct {
	// Delta.Unknown is set if the path cannot be examined.
	journal.Delta
	name   string // relative to the folder
	origin *origin
}

// Measure compares the baseline with the files as they are now. It shows no
// contents of a path for which hidden, which may be nil, reports true.
func (b *Baseline) Measure(folder string, hidden func(absPath string) bool) (Diff, error) {
	if len(b.paths) > 0 {
		if err := checkFolder(folder); err != nil {
			return Diff{}, err
		}
	}
	changes := withoutImpliedFolders(b.changes(folder))
	shown := changes[:min(len(changes), MaxFiles)]
	diff := Diff{Files: make([]undo.FileDiff, 0, len(shown)), Omitted: len(changes) - len(shown), Digest: digest(changes)}
	room := MaxPatches
	for _, c := range shown {
		d := c.describe(dotenv.Secret(c.Path, folder) || hidden != nil && hidden(c.Path), room)
		room -= len(d.Patch)
		diff.Files = append(diff.Files, d)
	}
	return diff, nil
}

func (b *Baseline) changes(folder string) []change {
	var present journal.Examiner
	defer present.Close()
	var changes []change
	room := int64(maxHashed)
	for _, name := range b.bySourceFirst() {
		c := change{name: name, origin: b.paths[name]}
		c.Path, c.Before = filepath.Join(folder, name), c.origin.state()
		var err error
		if c.After, err = present.State(c.Path); err != nil {
			c.After, c.Unknown = journal.State{Exists: true}, true
		} else if isFile(c.After) && c.After.Size <= room {
			c.After.Sum = present.Sum(c.Path, c.After)
			room -= c.After.Size
		}
		if !c.undone() {
			changes = append(changes, c)
		}
	}
	return changes
}

// undone reports whether the path is known to be in its earlier state.
func (c change) undone() bool {
	if c.Unknown || c.origin.Unknown || c.Before.Exists != c.After.Exists || c.Before.Mode != c.After.Mode {
		return false
	}
	if isFile(c.After) {
		return c.After.Sum != "" && c.After.Sum == string(c.origin.Sum)
	}
	return c.Before.Link == c.After.Link
}

// withoutImpliedFolders drops the folders that came or went with a changed path.
func withoutImpliedFolders(changes []change) []change {
	holdsChange := map[string]bool{}
	for _, c := range changes {
		holdsChange[filepath.Dir(c.name)] = true
	}
	return slices.DeleteFunc(changes, func(c change) bool {
		return holdsChange[c.name] && c.OnlyFolder() && c.Before.Exists != c.After.Exists && !c.origin.Unknown
	})
}

func digest(changes []change) string {
	h := sha256.New()
	for _, c := range changes {
		now := c.After
		fmt.Fprintf(h, "%q %t %t %o %q %x", c.name, c.Unknown, now.Exists, uint32(now.Mode), now.Link, c.After.Sum)
		if isFile(now) && c.After.Sum == "" {
			fmt.Fprintf(h, " %d %d %d", now.Size, now.Mtime, now.Ctime)
		}
		fmt.Fprintln(h)
	}
	return fmt.Sprintf("sha256:%x", h.Sum(nil))
}

func isFile(s journal.State) bool { return s.Exists && s.Mode.IsRegular() }

// contents returns the bytes that the digest covers, if the file still holds them.
func (c change) contents() (data []byte, ok bool) {
	f, err := journal.OpenRegular(c.Path, c.After.Inode)
	if err != nil {
		return nil, false
	}
	defer f.Close()
	data = make([]byte, c.After.Size)
	_, err = io.ReadFull(f, data)
	found := sha256.Sum256(data)
	return data, err == nil && string(found[:]) == c.After.Sum
}
