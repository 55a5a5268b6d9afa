package cli

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/safefile"
)

// An output is a file that remit writes after a command has run. Its folder is
// opened beforehand and the file is replaced, never opened, so that the command
// cannot steer the write with a link.
type output struct {
	path string
	dir  *os.Root
	// stream is set instead of dir for the likes of /dev/stderr.
	stream *os.File
}

// prepareOutput returns nil for an empty path.
func prepareOutput(path, workspace string) (*output, error) {
	if path == "" {
		return nil, nil
	}
	o := &output{path: path}
	if err := o.open(workspace); err != nil {
		o.close()
		return nil, o.explain(err)
	}
	return o, nil
}

func (o *output) open(workspace string) error {
	path, err := filepath.Abs(o.path)
	if err != nil {
		return err
	}
	if fspath.Within(path, "/proc") || fspath.Within(path, "/dev") && !fspath.Within(path, "/dev/shm") {
		o.stream, err = os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
		return err
	}
	o.dir, err = openFolder(filepath.Dir(path), workspace)
	if err != nil {
		return err
	}
	if info, err := o.dir.Lstat(filepath.Base(path)); err == nil && info.IsDir() {
		return syscall.EISDIR
	}
	// Better to refuse now than after the command has run.
	probe := ".remit-" + rand.Text()
	if err := o.dir.WriteFile(probe, nil, 0o600); err != nil {
		return err
	}
	return o.dir.Remove(probe)
}

// openFolder lets no link lead out of the workspace, once the path has entered it.
func openFolder(dir, workspace string) (*os.Root, error) {
	rest, ok := cutWorkspace(dir, workspace)
	if !ok {
		return os.OpenRoot(dir)
	}
	root, err := os.OpenRoot(workspace)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return root.OpenRoot(rest)
}

// cutWorkspace returns the part of an absolute path after the workspace, however that is spelt.
func cutWorkspace(path, workspace string) (rest string, ok bool) {
	for outer := path; outer != filepath.Dir(outer); outer = filepath.Dir(outer) {
		// The outermost counts, as a command can make a link to the workspace inside it.
		if resolved, _ := filepath.EvalSymlinks(outer); resolved == workspace {
			rest, ok = "."+path[len(outer):], true
		}
	}
	return rest, ok
}

// prepareOutputs makes the folder of --outputs before money is spent, and returns its real path.
func prepareOutputs(dir, workspace string) (string, error) {
	if dir == "" {
		return "", nil
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	resolved, err := fspath.Resolve(dir)
	if err != nil {
		return "", fmt.Errorf("--outputs: %w: name a folder that you can write", err)
	}
	if rest, ok := cutWorkspace(dir, workspace); ok && resolved != filepath.Join(workspace, rest) {
		return "", fmt.Errorf("--outputs: %s leads to %s through a link in the workspace, which an agent may have made: name the folder itself", dir, resolved)
	}
	if fspath.Within(workspace, resolved) {
		return "", fmt.Errorf("--outputs: %s holds the workspace, whose files the copies could replace: name a folder of their own", resolved)
	}
	if err := os.MkdirAll(resolved, 0o777); err != nil {
		return "", fmt.Errorf("--outputs: %w: name a folder that you can write", err)
	}
	return resolved, nil
}

func (o *output) write(data []byte) error {
	if o.stream != nil {
		_, err := o.stream.Write(data)
		return o.explain(err)
	}
	return o.explain(safefile.Replace(o.dir, filepath.Base(o.path), data, safefile.Options{Mode: 0o666}))
}

func (o *output) explain(err error) error {
	if err == nil {
		return nil
	}
	if inner := errors.Unwrap(err); inner != nil {
		err = inner
	}
	return fmt.Errorf("cannot write %s: %w: name a file in a writable folder", o.path, err)
}

func (o *output) close() {
	switch {
	case o == nil:
	case o.stream != nil:
		o.stream.Close()
	case o.dir != nil:
		o.dir.Close()
	}
}
