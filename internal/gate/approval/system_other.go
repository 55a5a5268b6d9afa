//go:build !linux

package approval

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// Nothing runs on other systems, so nothing is asked there.

func ownedBy(fs.FileInfo, int) bool    { return false }
func openTerminal() *os.File           { return nil }
func readsLines(*os.File) bool         { return false }
func ownSession() *syscall.SysProcAttr { return nil }
func killSession(int) error            { return errors.ErrUnsupported }
func ownerOf(fs.FileInfo) int          { return -1 }
