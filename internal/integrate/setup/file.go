package setup

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// maxSize bounds a settings file. Claude Code keeps history in one of them.
const maxSize = 16 << 20

// readFile returns nil for a file that does not exist.
func readFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		if target, err := os.Readlink(path); err == nil {
			return nil, fmt.Errorf("it is a link to %s, which does not exist", target)
		}
		return nil, nil
	} else if err != nil {
		return nil, cause(err)
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, cause(err)
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxSize+1))
	if len(data) > maxSize {
		return nil, fmt.Errorf("it is larger than %d MiB", maxSize>>20)
	}
	return data, cause(err)
}

// cause strips a file's name, which the caller gives.
func cause(err error) error {
	inner := errors.Unwrap(err)
	if inner != nil {
		return inner
	}
	return err
}

// missingFolders lists those above path.
func missingFolders(path string) (missing []string) {
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		missing = append(missing, dir)
	}
	return missing
}

func (c Change) write() error {
	// A running agent writes its own settings.
	if now, err := readFile(c.Path); err != nil || !same(now, c.Before) {
		return fmt.Errorf("%s changed while remit was editing it: close the agent, and try again", c.Path)
	}
	// A rename would get past the file's own mode and owner.
	if isReadOnly(c.Path) {
		return fmt.Errorf("%s is read-only: make it writable, or make the change by hand", c.Path)
	}
	var err error
	if c.After == nil {
		err = os.Remove(c.Path)
	} else {
		err = replace(c.Path, c.After)
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w: make its folder writable, or make the change by hand", c.Path, cause(err))
	}
	return nil
}

// isReadOnly also goes by the mode, which does not stop root.
func isReadOnly(path string) bool {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS)
	}
	defer f.Close()
	info, err := f.Stat()
	return err == nil && info.Mode()&0o222 == 0
}

// replace puts data in the file that path leads to, all at once and with the same mode.
func replace(path string, data []byte) error {
	mode := fs.FileMode(0o600)
	info, err := os.Stat(path)
	if err == nil {
		mode = info.Mode().Perm()
		path, err = filepath.EvalSymlinks(path)
	} else {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(path), ".remit-*.tmp")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(data)
	if err := errors.Join(err, keepOwner(temp, info), temp.Chmod(mode), temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), path)
}
