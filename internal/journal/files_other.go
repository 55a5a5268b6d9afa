//go:build !linux

package journal

import (
	"errors"
	"os"
)

var errNeedsLinux = errors.New("the journal needs Linux")

type examiner struct{}

func (*examiner) state(string) (pathState, error) { return pathState{}, errNeedsLinux }
func (*examiner) close()                          {}

func lstat(string) (pathState, error)              { return pathState{}, errNeedsLinux }
func isGone(error) bool                            { return false }
func openFolder(string) (*os.File, error)          { return nil, errNeedsLinux }
func openRegular(string, uint64) (*os.File, error) { return nil, errNeedsLinux }
