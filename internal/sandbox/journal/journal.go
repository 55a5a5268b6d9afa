// Package journal keeps what a run changed and what the sandbox blocked, in the run's folder.
//
// The watcher makes each change through a [Recorder], which notes the path and
// saves what would be lost, and at the end writes the list of changes that
// [ReadChanges] returns. If init was killed first, [Recover] makes that list
// from the notes. Blocks go through a [Writer], and [ReadBlocks] returns them.
//
// The folder holds the notes, the list, and one file, a slot, for each saved
// version of a file's contents. Many slots are spread over subfolders. The notes are text: a version line, then one
// line for each entry, with strings quoted as in Go. Every entry starts with a
// newline and ends with a semicolon, so a torn one spoils no other.
package journal

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// version is that of the notes and of the list. The notes of version 1 have the same blocks.
const version = 2

const (
	headerFormat   = "remit journal %d;"
	absentFormat   = "absent %q %d;"
	presentFormat  = "present %q %d %o %d %d %d %d %d %d %q %q %q;"
	dropFormat     = "drop %q;"
	unlinkedFormat = "unlinked %q;"
	blockFormat    = "block %q %q %q %q %d;"
	retractFormat  = "retract %q %q;"
	omittedFormat  = "omitted %d;"
)

// NotesFile is the name of the notes in a run's folder.
const NotesFile = "journal"

// Open opens the notes in a run's folder, and begins them if there are none.
func Open(folder string) (*os.File, error) {
	notes, err := os.OpenFile(filepath.Join(folder, NotesFile), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	info, err := notes.Stat()
	if err == nil && info.Size() == 0 {
		_, err = fmt.Fprintf(notes, headerFormat, version)
	}
	if err != nil {
		notes.Close()
		return nil, fmt.Errorf("cannot begin the journal: %w", err)
	}
	return notes, nil
}

// appendEntry appends the note of the state that path had until then.
func appendEntry(b []byte, path string, at int64, s State) []byte {
	if !s.Exists {
		return fmt.Appendf(b, "\n"+absentFormat, path, at)
	}
	return fmt.Appendf(b, "\n"+presentFormat, path, at, uint32(s.Mode), s.Size, s.Mtime, s.Ctime, s.Device, s.Inode, s.Born, s.Link, s.Attrs, s.Slot)
}

// readEntries returns the paths in notes, each with the state before its first change.
func readEntries(notes *os.File) (map[string]Delta, error) {
	noted := map[string]Delta{}
	return noted, eachEntry(notes, func(line string) {
		var d Delta
		switch s := &d.Before; {
		case scan(line, dropFormat, &d.Path):
			delete(noted, d.Path)
		case scan(line, absentFormat, &d.Path, &d.At):
			noted[d.Path] = d
		case scan(line, presentFormat, &d.Path, &d.At, &s.Mode, &s.Size, &s.Mtime, &s.Ctime, &s.Device, &s.Inode, &s.Born, &s.Link, &s.Attrs, &s.Slot):
			s.Exists = true
			noted[d.Path] = d
		}
	})
}

// Noted returns the paths that the run in folder, which has not ended, is known to have begun changing.
func Noted(folder string) []Delta {
	notes, err := os.Open(filepath.Join(folder, NotesFile))
	if err != nil {
		return nil
	}
	defer notes.Close()
	noted, _ := readEntries(notes)
	return slices.Collect(maps.Values(noted))
}

// eachEntry calls f with every whole entry of notes.
func eachEntry(notes *os.File, f func(line string)) error {
	lines := bufio.NewScanner(io.NewSectionReader(notes, 0, math.MaxInt64))
	lines.Buffer(nil, math.MaxInt)
	if lines.Scan() {
		var found int
		if !scan(lines.Text(), headerFormat, &found) {
			return fmt.Errorf("%s is not a journal: it has no version line", notes.Name())
		}
		if found > version {
			return newerError(notes.Name(), found)
		}
	}
	for lines.Scan() {
		if strings.HasSuffix(lines.Text(), ";") {
			f(lines.Text())
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("cannot read the journal: %w", err)
	}
	return nil
}

func newerError(name string, found int) error {
	return fmt.Errorf("%s has version %d, and this remit reads %d: use the remit that wrote it", name, found, version)
}

// scan reports whether line is a whole entry of the given format.
func scan(line, format string, fields ...any) bool {
	if kind, _, _ := strings.Cut(format, " "); !strings.HasPrefix(line, kind) {
		return false
	}
	_, err := fmt.Sscanf(line, format, fields...)
	return err == nil
}
