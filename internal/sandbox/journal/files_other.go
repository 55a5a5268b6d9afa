//go:build !linux

package journal

import (
	"errors"
	"io"
	"os"
)

var errNeedsLinux = errors.New("the journal needs Linux")

// State refuses.
func (*Examiner) State(string) (State, error) { return State{}, errNeedsLinux }

func (*Examiner) open(string, uint64) (io.ReadCloser, error) { return nil, errNeedsLinux }

// Close does nothing.
func (*Examiner) Close() {}

func lstat(string) (State, error)         { return State{}, errNeedsLinux }
func isGone(error) bool                   { return false }
func openFolder(string) (*os.File, error) { return nil, errNeedsLinux }

// OpenRegular refuses.
func OpenRegular(string, uint64) (*os.File, error) { return nil, errNeedsLinux }
