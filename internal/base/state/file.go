package state

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/remit/remit/internal/base/safefile"
)

// WriteFile replaces path with a file of mode 0600, so that a reader sees the
// old contents or the new. It survives a kill, but does not sync to disk.
func WriteFile(path string, data []byte) error {
	if err := safefile.WriteFile(path, data, safefile.Options{}); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

// Due reports whether a daily task is to be done now, and notes in the file
// marker that it is. Two processes may both find it due.
func Due(marker string) bool {
	if info, err := os.Lstat(marker); err == nil && time.Since(info.ModTime()).Abs() < 24*time.Hour {
		return false
	}
	return WriteFile(marker, nil) == nil
}

func openCreating(path string) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if !errors.Is(err, fs.ErrNotExist) {
		return f, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
}
