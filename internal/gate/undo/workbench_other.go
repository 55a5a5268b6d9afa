//go:build !linux

package undo

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/remit/remit/internal/sandbox/journal"
)

var errNeedsLinux = errors.New("undo needs Linux")

type workbench struct{}

func openWorkbench(*os.File) (*workbench, error) { return nil, errNeedsLinux }
func names(string) []string                      { return nil }

func (*workbench) leave() error                                     { return errNeedsLinux }
func (*workbench) remove(string, journal.State) error               { return errNeedsLinux }
func (*workbench) setMode(string, journal.State, fs.FileMode) error { return errNeedsLinux }
func (*workbench) replace(string, journal.State, journal.State, io.Reader) error {
	return errNeedsLinux
}
