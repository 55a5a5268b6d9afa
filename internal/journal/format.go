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

// notSaved is the offset of contents that are not in the pack.
const notSaved = -1

// A pathState is what a path holds at one moment. Its zero value is absence.
type pathState struct {
	exists bool
	mode   fs.FileMode
	size   int64
	mtime  int64 // in Unix nanoseconds, like ctime
	ctime  int64
	inode  uint64
	link   string
	offset int64 // of a regular file's contents in the pack, or notSaved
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
func appendPath(b []byte, path string, s pathState) []byte {
	if !s.exists {
		return append(strconv.AppendQuote(append(b, "\n"+absentPrefix...), path), ';')
	}
	return fmt.Appendf(b, "\n"+presentFormat, path, uint32(s.mode), s.size, s.mtime, s.ctime, s.inode, s.link, s.offset)
}

// scan reports whether line is a whole entry of the given format.
func scan(line, format string, fields ...any) bool {
	_, err := fmt.Sscanf(line, format, fields...)
	return err == nil
}
