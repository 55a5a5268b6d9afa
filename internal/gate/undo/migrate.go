package undo

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/remit/remit/internal/base/state"
	"github.com/remit/remit/internal/sandbox/journal"
)

// In version 1 a run was two files: a list, and a pack with all earlier contents end to end.
const (
	listSuffix = ".list"
	packSuffix = ".pack"

	headerV1 = "remit undo 1\n"
	stateV1  = "%t %o %d %d %d %d %q %d"
	entryV1  = "%q %t %q " + stateV1 + " " + stateV1 + "\n"
)

// migrate turns what version 1 kept of a run, if anything, into its folder.
func migrate(folder string) error {
	info, err := os.Stat(folder + listSuffix)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	list, err := os.ReadFile(folder + listSuffix)
	if err != nil {
		return err
	}
	lines, ok := strings.CutPrefix(string(list), headerV1)
	if !ok {
		return fmt.Errorf("%s has no version line", folder+listSuffix)
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	deltas, err := convert(folder, lines, info.ModTime().UnixNano())
	if err != nil {
		return err
	}
	changes, err := journal.EncodeChanges(deltas)
	if err != nil {
		return err
	}
	if err := errors.Join(state.WriteFile(filepath.Join(folder, journal.ChangesFile), changes), writeSize(folder, storedSize(deltas, false))); err != nil {
		return err
	}
	for _, name := range []string{journal.ChangesFile, sizeFile} {
		_ = os.Chtimes(filepath.Join(folder, name), info.ModTime(), info.ModTime()) // Otherwise it is kept longer.
	}
	return errors.Join(os.RemoveAll(folder+listSuffix), os.RemoveAll(folder+packSuffix), os.RemoveAll(folder+".note"))
}

func convert(folder, lines string, at int64) ([]journal.Delta, error) {
	var deltas []journal.Delta
	// A file that was only moved, or given another mode, has one slot at both ends.
	type stamp struct {
		inode       uint64
		size, mtime int64
	}
	notSaved := map[stamp]string{}
	for line := range strings.Lines(lines) {
		d, number := journal.Delta{At: at}, strconv.Itoa(len(deltas))
		b, a := &d.Before, &d.After
		var offset int64
		_, err := fmt.Sscanf(line, entryV1, &d.Path, &d.Unknown, &a.Sum,
			&b.Exists, &b.Mode, &b.Size, &b.Mtime, &b.Ctime, &b.Inode, &b.Link, &offset,
			&a.Exists, &a.Mode, &a.Size, &a.Mtime, &a.Ctime, &a.Inode, &a.Link, new(int64))
		if err != nil {
			return nil, fmt.Errorf("line %d of %s is damaged", len(deltas)+2, folder+listSuffix)
		}
		b.Attrs, a.Attrs, b.Used, a.Used = journal.UnknownAttrs, journal.UnknownAttrs, b.Size, a.Size
		if a.IsFile() {
			a.Slot = number + "w"
		}
		if b.IsFile() {
			b.Slot = number
			if offset < 0 {
				notSaved[stamp{b.Inode, b.Size, b.Mtime}] = number
			} else if err := journal.Unpack(folder+packSuffix, offset, b.Size, filepath.Join(folder, number)); err != nil {
				return nil, err
			}
		}
		deltas = append(deltas, d)
	}
	for i := range deltas {
		a := &deltas[i].After
		if slot := notSaved[stamp{a.Inode, a.Size, a.Mtime}]; slot != "" && a.IsFile() {
			a.Slot = slot
		}
	}
	return deltas, nil
}
