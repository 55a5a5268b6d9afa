package taskdiff

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/remit/remit/internal/base/dotenv"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/gate"
	"github.com/remit/remit/internal/gate/undo"
	"github.com/remit/remit/internal/sandbox/journal"
)

// The contents that are kept, in bytes: of one file, of one that git ignores, and of all that one call adds.
const (
	maxText        = 4 << 20
	maxIgnoredText = 16 << 10
	maxTexts       = 16 << 20
	// maxIgnoredTexts is part of maxTexts.
	maxIgnoredTexts = 256 << 10
)

// Add takes in what records changed in g's workspace, but for git's own data. It passes over a record
// that it has had before. isCheck tells the records of the setup and the verification from the agent's.
func (c *Changes) Add(ctx context.Context, g *gate.Gate, records []*record.Record, texts *Texts, isCheck func(*record.Record) bool) {
	var added []*edit
	gitDir := gitDirOf(g.Workspace)
	for _, rec := range records {
		if len(rec.Changes) == 0 || slices.Contains(c.Records, rec.ID) {
			continue
		}
		c.Records = append(c.Records, rec.ID)
		run, err := undo.Open(g.Dirs().State, rec)
		if err == nil {
			defer run.Close()
		}
		for path, e := range editsOf(rec, run, texts) {
			if e.After.Exists && stoppedSigns[filepath.Base(path)] != "" && filepath.Dir(path) == gitDir && !slices.Contains(c.Began, path) {
				c.Began = append(c.Began, path)
			}
			name, inside := strings.CutPrefix(path, g.Workspace+"/")
			if inside && !slices.Contains(strings.Split(name, "/"), ".git") {
				e.Path, e.Check = []byte(name), isCheck(rec)
				e.Start, e.End = rec.Started.UnixNano(), endOf(rec).UnixNano()
				added = append(added, e)
			}
		}
	}
	added = join(splitChecks(added))
	if len(added) == 0 {
		return
	}
	classify(ctx, g, added)
	readTexts(g, added)
	c.Edits = join(append(c.Edits, added...))
}

func endOf(rec *record.Record) time.Time {
	return rec.Started.Add(time.Duration(rec.Duration) * time.Millisecond)
}

// editsOf maps absolute paths to what a command did to them. Without its undo data, only the record tells.
func editsOf(rec *record.Record, run *undo.Run, texts *Texts) map[string]*edit {
	edits := map[string]*edit{}
	if run == nil {
		for _, change := range rec.Changes {
			before, after := version{Exists: change.Change != record.Created}, version{Exists: change.Change != record.Deleted}
			edits[filepath.Join(rec.Workspace, change.Path)] = &edit{Before: before, After: after, Unknown: true}
		}
		return edits
	}
	for _, d := range run.Deltas() {
		side := func(s journal.State) version {
			v := versionOf(s)
			v.read = func() ([]byte, bool) { return run.Text(d.Path, s) }
			return v
		}
		e := &edit{Before: side(d.Before), After: side(d.After), Shared: d.Shared, Unknown: d.Unknown}
		if text, ok := texts.find(rec, d.Path); ok {
			e.After.read = func() ([]byte, bool) { return text, true }
		}
		e.Attrs = d.Kind() == record.Modified && !d.Before.Attrs.Same(d.After.Attrs)
		if d.Before.Slot != "" && d.Before.Slot == d.After.Slot {
			e.After.Mtime = e.Before.Mtime // It was at most touched.
		}
		edits[d.Path] = e
	}
	return edits
}

// rank orders paths by how much a reviewer needs them.
func (e *edit) rank() int {
	switch {
	case e.IgnoredAs != "":
		return ignored
	case e.Tracked:
		return tracked
	case e.Before.Exists:
		return existing
	}
	return created
}

const (
	tracked = iota
	existing
	created
	ignored
)

// readTexts goes by rank and then by size, so that no bulk can push out a small change to a tracked file.
func readTexts(g *gate.Gate, edits []*edit) {
	edits = slices.SortedStableFunc(slices.Values(edits), func(a, b *edit) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.Before.Size+a.After.Size, b.Before.Size+b.After.Size))
	})
	hides, room := g.Hides(), int64(maxTexts)
	for _, e := range edits {
		path, largest, withheld := filepath.Join(g.Workspace, string(e.Path)), int64(maxText), ""
		if e.rank() == ignored {
			largest, room = maxIgnoredText, min(room, maxIgnoredTexts)
		}
		switch size := e.Before.Size + e.After.Size; {
		case e.Unknown || size == 0:
			continue
		case max(e.Before.Size, e.After.Size) > largest:
			withheld = fmt.Sprintf("over %d KiB", largest>>10)
		case size > room:
			withheld = "past the diff's size limit"
		case hides(path) || dotenv.Secret(path, g.Workspace):
			withheld = "its contents are hidden"
		}
		room -= e.Before.fill(withheld, "the earlier contents were not saved")
		room -= e.After.fill(withheld, "something else overwrote it before it was read")
	}
}

// fill reads a file's contents unless they are withheld, and returns how many bytes it keeps.
func (v *version) fill(withheld, ifLost string) (kept int64) {
	if !v.isFile() || v.Size == 0 {
		return 0
	}
	if withheld != "" {
		v.Withheld = withheld
		return 0
	}
	text, ok := v.read()
	if !ok {
		v.Withheld = ifLost
		return 0
	}
	sum := sha256.Sum256(text)
	v.Sum = sum[:]
	if undo.IsBinary(text) {
		v.Withheld = "binary"
		return 0
	}
	v.Text = text
	return v.Size
}
