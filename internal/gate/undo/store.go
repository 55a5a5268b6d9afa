package undo

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/sandbox/journal"
)

// A kept run is up to three files, named by its ID. The list's version covers all.
const (
	listSuffix = ".list"
	packSuffix = ".pack"
	noteSuffix = ".note"

	version      = 1
	headerFormat = "remit undo %d\n"
	stateFormat  = "%t %o %d %d %d %d %q %d"
	entryFormat  = "%q %t %q " + stateFormat + " " + stateFormat + "\n"
)

const (
	keptDays = 7
	maxAge   = keptDays * 24 * time.Hour
	maxKept  = 2 << 30
	// A run that keeps less than this leaves the sweep to the daily one.
	sweepAfterBytes = 1 << 20
)

// encode writes entryFormat without fmt, which would take a tenth as long as unpacking the files did.
func encode(entries []entry) []byte {
	const usual = 256
	list := fmt.Appendf(make([]byte, 0, usual*(len(entries)+1)), headerFormat, version)
	for _, e := range entries {
		list = strconv.AppendQuote(list, e.Path)
		list = strconv.AppendBool(append(list, ' '), e.Unknown)
		list = strconv.AppendQuote(append(list, ' '), e.Sum)
		list = append(appendState(appendState(list, e.Before), e.After), '\n')
	}
	return list
}

func appendState(list []byte, s journal.State) []byte {
	list = strconv.AppendBool(append(list, ' '), s.Exists)
	list = strconv.AppendUint(append(list, ' '), uint64(s.Mode), 8)
	for _, n := range []int64{s.Size, s.Mtime, s.Ctime} {
		list = strconv.AppendInt(append(list, ' '), n, 10)
	}
	list = strconv.AppendUint(append(list, ' '), s.Inode, 10)
	list = strconv.AppendQuote(append(list, ' '), s.Link)
	return strconv.AppendInt(append(list, ' '), s.Offset, 10)
}

func decode(list string) ([]entry, error) {
	var found int
	if _, err := fmt.Sscanf(list, headerFormat, &found); err != nil {
		return nil, errors.New("it has no version line")
	}
	if found != version {
		return nil, fmt.Errorf("it has version %d, and this remit reads %d", found, version)
	}
	_, list, _ = strings.Cut(list, "\n")
	var entries []entry
	for line := range strings.Lines(list) {
		var e entry
		b, a := &e.Before, &e.After
		_, err := fmt.Sscanf(line, entryFormat, &e.Path, &e.Unknown, &e.Sum,
			&b.Exists, &b.Mode, &b.Size, &b.Mtime, &b.Ctime, &b.Inode, &b.Link, &b.Offset,
			&a.Exists, &a.Mode, &a.Size, &a.Mtime, &a.Ctime, &a.Inode, &a.Link, &a.Offset)
		if err != nil || !filepath.IsAbs(e.Path) || e.Path != filepath.Clean(e.Path) {
			return nil, fmt.Errorf("line %d is damaged", len(entries)+2)
		}
		entries = append(entries, e)
	}
	return entries, nil
}

// A Run is what was kept of one run.
type Run struct {
	workspace string
	// base is the path of its files, less their suffix.
	base string
	// entries are sorted by path, so a folder comes before what it holds.
	entries []entry
	pack    *os.File // nil if no contents were saved
	present journal.Examiner
}

// Open returns what was kept of rec's run, which is empty if it changed nothing.
func Open(stateDir string, rec *record.Record) (*Run, error) {
	r := &Run{workspace: rec.Workspace, base: filepath.Join(folder(stateDir), rec.ID)}
	switch {
	case len(rec.Changes) == 0:
		return r, nil
	case rec.Undo == nil:
		return nil, fmt.Errorf("nothing was kept of run %s: remit show %[1]s lists its changes", rec.ID)
	case rec.Undo.Status == "none":
		return nil, fmt.Errorf("nothing was kept of run %s (%s): remit show %[1]s lists its changes", rec.ID, rec.Undo.Reason)
	}
	err := r.load()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("run %s has expired, as earlier contents are kept for %d days and up to %d GiB in all: remit show %[1]s still lists its changes", rec.ID, keptDays, maxKept>>30)
	} else if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", r.base+listSuffix, err)
	}
	return r, nil
}

func (r *Run) load() error {
	if info, err := os.Stat(r.base + listSuffix); err == nil && time.Since(info.ModTime()) > maxAge {
		return fs.ErrNotExist
	}
	list, err := os.ReadFile(r.base + listSuffix)
	if err != nil {
		return err
	}
	if r.entries, err = decode(string(list)); err != nil {
		return err
	}
	if slices.ContainsFunc(r.entries, func(e entry) bool { return e.Before.Size > 0 && e.Before.Offset != journal.NotSaved }) {
		r.pack, err = os.Open(r.base + packSuffix)
	}
	return err
}

// Deltas yields each path that the run changed, with its earlier contents.
// Those are nil unless it was a regular file, and saved.
func (r *Run) Deltas() iter.Seq2[journal.Delta, io.Reader] {
	return func(yield func(journal.Delta, io.Reader) bool) {
		for _, e := range r.entries {
			var contents io.Reader
			if isFile(e.Before) && saved(e.Before) {
				contents = r.earlier(e.Before)
			}
			if !yield(e.Delta, contents) {
				return
			}
		}
	}
}

// Close releases the run's files.
func (r *Run) Close() {
	if r.pack != nil {
		r.pack.Close()
	}
}

// sweep removes the runs that are too old, and the oldest beyond room bytes.
// What it cannot remove is tried again by the next sweep.
func sweep(dir string, room int64) {
	files, _ := os.ReadDir(dir)
	// IDs sort by time, so this goes from the newest.
	for _, file := range slices.Backward(files) {
		info, err := file.Info()
		if err != nil {
			continue
		}
		expired := time.Since(info.ModTime()) > maxAge
		if !expired {
			room -= info.Size()
		}
		if expired || room < 0 {
			path := filepath.Join(dir, file.Name())
			base := strings.TrimSuffix(path, filepath.Ext(path))
			for _, name := range []string{base + listSuffix, base + packSuffix, base + noteSuffix, path} {
				os.Remove(name)
			}
		}
	}
}
