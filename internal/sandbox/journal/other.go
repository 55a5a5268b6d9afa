//go:build !linux

package journal

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"time"
)

var errNeedsLinux = errors.New("the journal needs Linux")

// State refuses.
func (*Examiner) State(string) (State, error) { return State{}, errNeedsLinux }

// Whole refuses.
func (*Examiner) Whole(string) (State, error) { return State{}, errNeedsLinux }

// Open refuses.
func (*Examiner) Open(string, State) (io.ReadCloser, error) { return nil, errNeedsLinux }

// Holds refuses.
func (*Examiner) Holds(string, State, interface{ Fd() uintptr }) (bool, error) {
	return false, errNeedsLinux
}

// Close does nothing.
func (*Examiner) Close() {}

// Lstat refuses.
func Lstat(string) (State, error) { return State{}, errNeedsLinux }

// Names refuses.
func Names(string) ([]fs.DirEntry, error) { return nil, errNeedsLinux }

// OpenRegular refuses.
func OpenRegular(string, uint64) (*os.File, error) { return nil, errNeedsLinux }

// Recover refuses.
func Recover(string, *os.File, time.Time) ([]Delta, error) { return nil, errNeedsLinux }
