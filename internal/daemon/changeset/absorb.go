package changeset

import (
	"bytes"
	"crypto/sha256"
	"io"
	"path/filepath"
	"slices"
	"time"

	"github.com/remit/remit/internal/base/fspath"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/gate/undo"
	"github.com/remit/remit/internal/sandbox/journal"
)

// The most earlier text that a baseline keeps. Of other files it keeps a hash.
const (
	maxKeptFile = 1 << 20
	maxKeptText = 16 << 20
)

// Absorb keeps the earliest known state of each path in folder that recs changed.
// They may come in any order and repeat. A record whose workspace does not overlap
// folder is skipped. One whose earlier contents are gone still has its paths named.
func (b *Baseline) Absorb(stateDir, folder string, recs []*record.Record) error {
	recs = slices.DeleteFunc(slices.Clone(recs), func(r *record.Record) bool { return len(r.Changes) == 0 })
	if len(recs) == 0 {
		return nil
	}
	if err := checkFolder(folder); err != nil {
		return err
	}
	a := absorber{Baseline: b, folder: folder}
	for _, rec := range recs {
		if fspath.Within(rec.Workspace, folder) || fspath.Within(folder, rec.Workspace) {
			a.absorb(stateDir, rec)
		}
	}
	b.trim()
	return nil
}

// Recover absorbs the log's records that started at or after since. A run that
// is not in the log, or cannot be read there, is left for [Baseline.Sweep].
func (b *Baseline) Recover(stateDir, folder string, since time.Time) error {
	recs, _, err := record.OpenLog(stateDir).List(record.Filter{Since: since})
	if err != nil {
		return err
	}
	return b.Absorb(stateDir, folder, recs)
}

type absorber struct {
	*Baseline
	folder string
	// untrimmed counts the bytes of text taken since the last trim.
	untrimmed int
}

func (a *absorber) absorb(stateDir string, rec *record.Record) {
	run, err := undo.Open(stateDir, rec)
	if err != nil {
		for _, c := range rec.Changes {
			if o := a.claim(rec, filepath.Join(rec.Workspace, c.Path), journal.State{}); o != nil {
				o.Unknown = c.Change != record.Created
			}
		}
		return
	}
	defer run.Close()
	for _, d := range run.Deltas() {
		o := a.claim(rec, d.Path, d.Before)
		if o == nil || !d.Before.IsFile() || d.Before.Size > journal.MaxCopiedFile {
			continue
		}
		if contents, ok := run.Text(d.Path, d.Before); ok {
			o.read(bytes.NewReader(contents))
		}
		if a.untrimmed += len(o.Text); a.untrimmed > maxKeptText {
			a.trim()
			a.untrimmed = 0
		}
	}
}

// claim makes before the origin of the absolute path and returns it, unless an
// earlier one is known or the path does not count.
func (a *absorber) claim(rec *record.Record, absolute string, before journal.State) *origin {
	path, err := filepath.Rel(a.folder, absolute)
	if err != nil || !filepath.IsLocal(path) || isGitData(path) {
		return nil
	}
	o := &origin{
		Record: rec.ID,
		// Runs may overlap, and one that started first may find what another wrote.
		Seen:   max(rec.Started.UnixNano(), before.Ctime),
		Until:  rec.Started.Add(time.Duration(rec.Duration+1) * time.Millisecond).UnixNano(),
		Exists: before.Exists, Mode: before.Mode, Size: before.Size, Link: []byte(before.Link),
	}
	if known := a.paths[path]; known != nil {
		o.Until = max(o.Until, known.Until)
		if known.Record == o.Record || known.Seen < o.Seen || known.Seen == o.Seen && known.Record < o.Record {
			known.Until = o.Until
			return nil
		}
	}
	a.set(path, o)
	return o
}

// read leaves o without a sum if the contents are cut short.
func (o *origin) read(contents io.Reader) {
	if o.Size > maxKeptFile {
		if sum := journal.SumOf(contents, o.Size); sum != "" {
			o.Sum = []byte(sum)
		}
		return
	}
	data := make([]byte, o.Size)
	if _, err := io.ReadFull(contents, data); err != nil {
		return
	}
	digest := sha256.Sum256(data)
	if o.Sum, o.Binary = digest[:], undo.IsBinary(data); !o.Binary {
		o.Text = data
	}
}

// trim drops the text that is past [maxKeptText].
func (b *Baseline) trim() {
	room := maxKeptText
	for _, path := range b.bySourceFirst() {
		o := b.paths[path]
		if len(o.Text) > room {
			o.Text = nil
		}
		room -= len(o.Text)
	}
}
