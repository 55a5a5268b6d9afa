package yamlfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/remit/remit/internal/base/safefile"
)

// An Editable is a file that this process may replace or create.
type Editable struct {
	// Target is where the path leads.
	Target string
	// Info is nil if there is no file yet.
	Info fs.FileInfo
	Data []byte
}

// OpenEditable reads the file at path, if there is one. It refuses one that is
// read-only or another user's, or whose folder is.
func OpenEditable(path string) (Editable, error) {
	file := Editable{Target: path}
	_, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	} else if err == nil {
		err = file.read()
	}
	if err == nil {
		err = mayCreateIn(filepath.Dir(file.Target))
	}
	if err != nil {
		return Editable{}, fmt.Errorf("%s cannot be edited: %w; change it by hand", printable(path), err)
	}
	return file, nil
}

func (e *Editable) read() (err error) {
	e.Target, err = filepath.EvalSymlinks(e.Target)
	if err != nil {
		return err
	}
	e.Data, err = safefile.ReadFile(e.Target, MaxSize)
	if err != nil {
		return err
	}
	e.Info, err = os.Stat(e.Target)
	if err != nil {
		return err
	}
	if e.Info.Mode()&0o200 == 0 {
		return errors.New("it is read-only")
	}
	return mayWrite(e.Target)
}

// mayCreateIn asks about dir, or else the nearest folder above it that exists.
func mayCreateIn(dir string) error {
	err := mayWrite(dir)
	if errors.Is(err, fs.ErrNotExist) && dir != filepath.Dir(dir) {
		return mayCreateIn(filepath.Dir(dir))
	}
	return err
}
