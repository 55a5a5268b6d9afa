//go:build !linux

package journal

import (
	"errors"
	"os"
)

var errNeedsLinux = errors.New("the journal needs Linux")

// An Examiner needs Linux.
type Examiner struct{}

// State refuses.
func (*Examiner) State(string) (State, error) { return State{}, errNeedsLinux }

// Close does nothing.
func (*Examiner) Close() {}

func lstat(string) (State, error)         { return State{}, errNeedsLinux }
func isGone(error) bool                   { return false }
func openFolder(string) (*os.File, error) { return nil, errNeedsLinux }

// OpenRegular refuses.
func OpenRegular(string, uint64) (*os.File, error) { return nil, errNeedsLinux }
