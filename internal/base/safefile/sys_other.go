//go:build !linux

package safefile

import (
	"errors"
	"io/fs"
	"os"
)

func openNoLinks(string, int, fs.FileMode) (*os.File, error) {
	return nil, errors.New("opening a file without following links needs Linux")
}

func createUnnamed(*os.File, string, []byte, Options) bool { return false }

func copyOwner(*os.File, fs.FileInfo) error { return errors.New("keeping a file's owner needs Linux") }
