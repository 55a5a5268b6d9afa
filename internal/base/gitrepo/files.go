package gitrepo

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/remit/remit/internal/base/safefile"
)

const (
	maxPointerSize = 8 << 10
	maxFileSize    = 4 << 20
	maxDirEntries  = 10000
)

// ReadFile returns the contents of a settings file, or nil if it is absent or
// the null device. It refuses anything but a regular file of at most 4 MiB,
// and never waits on a FIFO.
func ReadFile(path string) ([]byte, error) { return readFile(path, maxFileSize) }

func readFile(path string, limit int64) ([]byte, error) {
	if path == os.DevNull {
		return nil, nil
	}
	data, err := safefile.ReadFile(path, limit)
	if err != nil {
		return nil, unlessAbsent(&fs.PathError{Op: "read", Path: path, Err: err})
	}
	return data, nil
}

// readPointer returns the path held by a .git, commondir or gitdir file.
func readPointer(path string) (string, error) {
	data, err := readFile(path, maxPointerSize)
	return pointerText(data), err
}

func pointerText(data []byte) string {
	text, _, _ := strings.Cut(string(data), "\x00") // git reads a C string
	return strings.TrimRight(text, "\r\n")
}

// readDir lists a folder, which may be absent.
func readDir(path string) ([]fs.DirEntry, error) {
	// With the final slash, the kernel opens nothing but a folder.
	f, err := os.Open(path + string(filepath.Separator))
	if err != nil {
		return nil, unlessAbsent(err)
	}
	defer f.Close()
	entries, err := f.ReadDir(maxDirEntries + 1)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, unlessAbsent(err) // It may have been removed since it was opened.
	}
	if len(entries) > maxDirEntries {
		return nil, fmt.Errorf("%q has more than %d entries; remove some", path, maxDirEntries)
	}
	return entries, nil
}

func unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		// The path may come from a hostile file, so it is quoted.
		return fmt.Errorf("cannot read %q: %w; repair or remove it", pathErr.Path, pathErr.Err)
	}
	return err
}

// join makes path absolute, starting at base. Links stay unresolved, except
// before a "..", where cleaning alone would name a different file than git opens.
func join(base, path string) string {
	if !filepath.IsAbs(path) {
		path = base + "/" + path
	}
	i := strings.LastIndex(path+"/", "/../")
	if i >= 0 {
		dir := resolve(path[:i+3])
		if dir != "" {
			return filepath.Join(dir, path[i+3:])
		}
	}
	return filepath.Clean(path)
}

// resolve returns path without symbolic links, or "" if it does not exist.
func resolve(path string) string {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return ""
	}
	return resolved
}
