package state

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// WriteFile replaces path with a file of mode 0600, so that a reader sees the
// old contents or the new. It survives a kill, but does not sync to disk.
func WriteFile(path string, data []byte) error {
	// A kill can leave a temporary file behind, so a new file does without one.
	if _, err := os.Lstat(path); err != nil && createWhole(path, data) {
		return nil
	}
	if err := replace(path, data); err != nil {
		// The temporary file's name means nothing to the user.
		return fmt.Errorf("cannot write %s: %w", path, cmp.Or(errors.Unwrap(err), err))
	}
	return nil
}

func replace(path string, data []byte) error {
	f, err := os.CreateTemp(filepath.Dir(path), ".remit-*.tmp")
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = cmp.Or(err, f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		_ = os.Remove(f.Name()) // The first error is the one to report.
	}
	return err
}

// Due reports whether a daily chore is to be done now, and notes in the file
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
