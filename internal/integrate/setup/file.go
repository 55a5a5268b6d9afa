package setup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/remit/remit/internal/base/safefile"
)

// maxSize bounds a settings file. Claude Code keeps history in one of them.
const maxSize = 16 << 20

// readFile returns nil for a file that does not exist.
func readFile(path string) ([]byte, error) {
	data, err := safefile.ReadFile(path, maxSize)
	if !errors.Is(err, fs.ErrNotExist) {
		return data, err
	}
	if target, err := os.Readlink(path); err == nil {
		return nil, fmt.Errorf("it is a link to %s, which does not exist", target)
	}
	return nil, nil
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

// replace puts data in the file that path leads to, all at once and with the same mode and owner.
func replace(path string, data []byte) error {
	if runtime.GOOS != "linux" {
		// The agent would lose its shell to a remit that cannot run.
		return errors.New("remit runs commands only on Linux")
	}
	info, err := os.Stat(path)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	} else {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err != nil {
		return err
	}
	return safefile.WriteFile(path, data, safefile.Options{Like: info, Sync: true})
}
