// Package safefile reads, replaces and removes files in folders that others can
// change, and that a kill may leave at any moment.
//
// [ReadFile] and [Open] take only regular files, and never wait on a FIFO.
// [WriteFile] and [Replace] show a reader the old contents or the new.
// [RemoveAll] also removes read-only folders.
//
// Except from RemoveAll, an error names no path. The caller knows which name
// the user would recognise, and whether it must be quoted.
package safefile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// ErrNotRegular is the error for a folder, a device, a FIFO or a socket.
var ErrNotRegular = errors.New("it is not a regular file")

// A TooLargeError says that a file has more than Limit bytes.
type TooLargeError struct{ Limit int64 }

func (e *TooLargeError) Error() string {
	if e.Limit >= 1<<20 {
		return fmt.Sprintf("it is larger than %d MiB", e.Limit>>20)
	}
	return fmt.Sprintf("it is larger than %d KiB", e.Limit>>10)
}

// readFlags keep an open from waiting for a FIFO's writer, or taking a terminal.
const readFlags = os.O_RDONLY | syscall.O_NONBLOCK | syscall.O_NOCTTY

// Open opens the regular file at path for reading.
func Open(path string) (*os.File, error) { return open(os.Stat, os.OpenFile, path) }

// OpenIn is [Open] for a name in root, out of which no link may lead.
func OpenIn(root *os.Root, name string) (*os.File, error) {
	return open(root.Stat, root.OpenFile, name)
}

// OpenResolved is [Open] for a path without symbolic links. It fails if one has appeared in it.
func OpenResolved(path string) (*os.File, error) { return open(os.Lstat, openNoLinks, path) }

func open(stat func(string) (fs.FileInfo, error), openFile func(string, int, fs.FileMode) (*os.File, error), name string) (*os.File, error) {
	// Looking first spares devices from being opened.
	if err := regular(stat(name)); err != nil {
		return nil, err
	}
	f, err := openFile(name, readFlags, 0)
	if err != nil {
		return nil, cause(err)
	}
	if err := regular(f.Stat()); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func regular(info fs.FileInfo, err error) error {
	if err == nil && !info.Mode().IsRegular() {
		return ErrNotRegular
	}
	return cause(err)
}

// ReadFile returns the contents of the regular file at path, which may have up to limit bytes.
func ReadFile(path string, limit int64) ([]byte, error) {
	f, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return ReadAll(f, limit)
}

// ReadIn is [ReadFile] for a name in root, out of which no link may lead.
func ReadIn(root *os.Root, name string, limit int64) ([]byte, error) {
	f, err := OpenIn(root, name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return ReadAll(f, limit)
}

// ReadAll returns the contents of f, or a [TooLargeError]. An empty file gives an empty slice, not nil.
func ReadAll(f *os.File, limit int64) ([]byte, error) {
	info, err := f.Stat()
	if err != nil {
		return nil, cause(err)
	}
	if info.Size() > limit {
		return nil, &TooLargeError{limit}
	}
	data := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	// The file may be growing.
	if _, err := data.ReadFrom(io.LimitReader(f, limit+1)); err != nil {
		return nil, cause(err)
	}
	if int64(data.Len()) > limit {
		return nil, &TooLargeError{limit}
	}
	return data.Bytes(), nil
}

// cause strips the path from an error of package os.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		return linkErr.Err
	}
	return err
}
