package journal

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
)

// Migrate adds to the notes in folder those of a run that version 1 left
// unfinished. That kept all earlier contents end to end, in one file, the pack.
func Migrate(old *os.File, pack, folder string) error {
	const absentV1, presentV1 = "absent %q;", "present %q %o %d %d %d %d %q %d;"
	notes := fmt.Appendf(nil, headerFormat, version)
	var errs []error
	seen := map[string]bool{}
	err := eachEntry(old, func(line string) {
		var path string
		var offset int64
		s := State{Exists: true, Attrs: UnknownAttrs}
		switch {
		case scan(line, absentV1, &path):
			s = State{}
		case !scan(line, presentV1, &path, &s.Mode, &s.Size, &s.Mtime, &s.Ctime, &s.Inode, &s.Link, &offset):
			notes = append(notes, "\n"+line...)
			return
		}
		if seen[path] {
			return
		}
		if seen[path] = true; s.IsFile() {
			s.Slot = strconv.Itoa(len(seen))
		}
		if s.IsFile() && offset >= 0 {
			errs = append(errs, Unpack(pack, offset, s.Size, filepath.Join(folder, s.Slot)))
		}
		notes = appendEntry(notes, path, 0, s)
	})
	if err := errors.Join(append(errs, err)...); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, NotesFile), notes, 0o600)
}

// Unpack copies a part of a pack to the file slot.
func Unpack(pack string, offset, size int64, slot string) error {
	var contents []byte
	if size > 0 {
		f, err := os.Open(pack)
		if err != nil {
			return err
		}
		defer f.Close()
		if contents, err = io.ReadAll(io.NewSectionReader(f, offset, size)); err != nil {
			return err
		}
	}
	if int64(len(contents)) != size {
		return fmt.Errorf("%s is cut short", pack)
	}
	return os.WriteFile(slot, contents, 0o600)
}
