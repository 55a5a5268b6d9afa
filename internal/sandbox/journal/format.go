// Package journal notes each path just before a command first changes it, and
// each access that the sandbox stops. From those notes it gives a run's net
// changes without walking the workspace, even after remit was killed.
//
// Call [Begin] on a new log, then [NewWriter] in each process that writes.
// Once the command's processes are dead, call [Read].
//
// The log is text: a version line, then one line for each entry, with strings
// quoted as in Go. Every entry starts with a newline and ends with a semicolon,
// so a torn one spoils no other. The pack is the earlier contents of files, end
// to end; only the log gives it meaning, and the log's version covers both.
package journal

import (
	"fmt"
	"io/fs"
	"os"
	"strconv"
)

const version = 1

const (
	headerFormat  = "remit journal %d;"
	absentPrefix  = "absent "
	presentFormat = "present %q %o %d %d %d %d %q %d;"
	blockFormat   = "block %q %q %q %q %d;"
	retractFormat = "retract %q %q;"
	omittedFormat = "omitted %d;"
	suspectFormat = "suspect %q;" // paths joined by NUL
)

// NotSaved is the offset of contents that are not in the pack.
const NotSaved = -1

// A State is what a path holds at one moment. Its zero value is absence.
type State struct {
	Exists bool
	Mode   fs.FileMode
	Size   int64
	Mtime  int64 // in Unix nanoseconds, like Ctime
	Ctime  int64
	Inode  uint64
	Link   string
	Offset int64 // of a regular file's contents in the pack, or NotSaved
}

// Begin writes the version header, unless log has contents. Call it before
// another process gets the log.
func Begin(log *os.File) error {
	info, err := log.Stat()
	if err == nil && info.Size() == 0 {
		_, err = fmt.Fprintf(log, headerFormat, version)
	}
	if err != nil {
		return fmt.Errorf("cannot begin the journal: %w", err)
	}
	return nil
}

// appendPath appends the entry that notes the earlier state of path.
func appendPath(b []byte, path string, s State) []byte {
	if !s.Exists {
		return append(strconv.AppendQuote(append(b, "\n"+absentPrefix...), path), ';')
	}
	return fmt.Appendf(b, "\n"+presentFormat, path, uint32(s.Mode), s.Size, s.Mtime, s.Ctime, s.Inode, s.Link, s.Offset)
}

// scan reports whether line is a whole entry of the given format.
func scan(line, format string, fields ...any) bool {
	_, err := fmt.Sscanf(line, format, fields...)
	return err == nil
}
