//go:build !linux

package undo

import (
	"errors"

	"github.com/remit/remit/internal/sandbox/journal"
)

var errNeedsLinux = errors.New("undo needs Linux")

type folders struct{}

func openFolders(string, []journal.Delta) (*folders, error) { return nil, errNeedsLinux }
func (*folders) state(string) (journal.State, error)        { return journal.State{}, errNeedsLinux }
func (*folders) close() error                               { return nil }
func (*plan) apply(*folders, bool) error                    { return errNeedsLinux }
