package agent

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/fspath"
)

// CopyOutputs copies the regular files of $REMIT_OUTPUT_DIR into dir, which was free of
// links before the run. It returns the names that it left out: links, and hidden files that were not asked for.
func (r *Report) CopyOutputs(dir string) (leftOut []string, err error) {
	err = fs.WalkDir(os.DirFS(r.OutputDir()), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		from := filepath.Join(r.OutputDir(), name)
		if !entry.Type().IsRegular() || strings.Contains("/"+name, "/.") && !slices.Contains(r.Outputs, from) {
			leftOut = append(leftOut, name)
			return nil
		}
		return copyOutput(from, filepath.Join(dir, name))
	})
	if err != nil {
		err = fmt.Errorf("cannot copy the outputs: %w: they are in %s", err, r.OutputDir())
	}
	return leftOut, err
}

// copyOutput follows no link, as the agent may have put one where the copy goes.
func copyOutput(from, to string) error {
	dir := filepath.Dir(to)
	if resolved, err := fspath.Resolve(dir); err != nil || resolved != dir {
		return fmt.Errorf("%s leads through a link", dir)
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	_ = os.Remove(to) // If it stays, creating it fails.
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
