//go:build !linux

package setup

import (
	"errors"
	"io/fs"
	"os"
)

// keepOwner refuses, since an agent would lose its shell to a remit that cannot run.
func keepOwner(*os.File, fs.FileInfo) error { return errors.New("remit runs commands only on Linux") }
