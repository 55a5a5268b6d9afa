package binding

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/safefile"
)

// The most that one approval covers, in existing files and their total size.
const (
	MaxFiles = 256
	MaxBytes = 256 << 20
)

const (
	maxPaths = 4096    // absent files included
	maxText  = 4 << 20 // of a file that is searched for the names of others
	maxLinks = 40
)

type contents struct {
	sum  string
	text string // at most maxText bytes
	size int64
}

// join makes name absolute, or "" if dir is unknown. It keeps "..", whose
// meaning depends on links.
func join(dir, name string) string {
	if !path.IsAbs(name) {
		if dir == "" {
			return ""
		}
		name = dir + "/" + name
	}
	var kept []string
	for elem := range strings.SplitSeq(name, "/") {
		if elem != "" && elem != "." {
			kept = append(kept, elem)
		}
	}
	return "/" + strings.Join(kept, "/")
}

func parent(abs string) string { return join("/", abs[:strings.LastIndexByte(abs, '/')+1]) }

// locate resolves the links of a path that need not exist. It is changeable if
// its end or any link on the way is writable. A hidden link is not followed.
func (b *binder) locate(abs string) (resolved string, changeable bool) {
	resolved = "/"
	rest := strings.Split(abs, "/")
	for links := 0; len(rest) > 0; {
		next := path.Join(resolved, rest[0])
		rest = rest[1:]
		target, err := os.Readlink(next)
		if err != nil || links == maxLinks || b.Hidden(next) {
			resolved = next
			continue
		}
		links++
		changeable = changeable || b.Writable(next)
		if path.IsAbs(target) {
			resolved = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return resolved, changeable || b.Writable(resolved)
}

// show names a path for people: relative to the workspace, if it lies within.
func (b *binder) show(abs string) string {
	for _, root := range []string{b.Workspace, b.root} {
		if abs == root {
			return "."
		}
		if rel, ok := strings.CutPrefix(abs, root+"/"); ok {
			return rel
		}
	}
	return abs
}

// regular describes a regular file that the sandbox can see, or returns nil.
func (b *binder) regular(abs string) fs.FileInfo {
	resolved, _ := b.locate(abs)
	if b.Hidden(resolved) {
		return nil
	}
	if info, err := os.Stat(resolved); err == nil && info.Mode().IsRegular() {
		return info
	}
	return nil
}

// file binds a file, present or not, if a command could change it.
func (b *binder) file(abs string) contents {
	sum, c := b.hold(abs)
	if sum != "" {
		b.fact(action.File, b.show(abs), sum)
	}
	return c
}

// existing binds a path that may or may not be meant as a file.
func (b *binder) existing(abs string) {
	if b.regular(abs) != nil {
		b.file(abs)
	}
}

// text binds a file and returns all of it, with plain line ends, to be searched for further files.
func (b *binder) text(abs string) string {
	c := b.file(abs)
	if c.size > maxText && b.err == nil {
		b.err = fmt.Errorf("%q is over %d MiB, too large to search for the files it names; split it", b.show(abs), maxText>>20)
	}
	return strings.ReplaceAll(strings.TrimPrefix(c.text, "\ufeff"), "\r\n", "\n")
}

// hold lists a changeable file among the Files and returns the Sum of its
// fact. That is empty for a file that no command can change.
func (b *binder) hold(abs string) (string, contents) {
	if abs == "" || b.err != nil {
		return "", contents{}
	}
	resolved, changeable := b.locate(abs)
	if !changeable {
		return "", contents{}
	}
	if b.Hidden(abs) || b.Hidden(resolved) {
		return "hidden", contents{}
	}
	if _, ok := b.files[abs]; !ok && len(b.files) == maxPaths {
		b.err = fmt.Errorf("the command depends on over %d paths, more than an approval covers; split it", maxPaths)
		return "", contents{}
	}
	info, err := os.Stat(resolved)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ENAMETOOLONG) {
		b.files[abs] = action.Absent
		return action.Absent, contents{}
	}
	if err == nil && !info.Mode().IsRegular() {
		return fmt.Sprintf("type %s at %s", info.Mode().Type(), resolved), contents{}
	}
	c, ok := b.read[resolved]
	if err == nil && !ok {
		c, err = b.load(resolved)
	}
	if err != nil {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
		b.err = fmt.Errorf("cannot bind an approval to %q: %w", b.show(abs), err)
		return "", contents{}
	}
	b.read[resolved], b.files[abs] = c, c.sum
	return fmt.Sprintf("%s executable=%t at %s", c.sum, info.Mode()&0o111 != 0, resolved), c
}

func (b *binder) load(resolved string) (contents, error) {
	if len(b.read) == MaxFiles {
		return contents{}, fmt.Errorf("over %d files decide what runs; split the command", MaxFiles)
	}
	// A running command may have swapped the path for a link to a hidden file, or for a FIFO.
	f, err := safefile.OpenResolved(resolved)
	if errors.Is(err, safefile.ErrNotRegular) {
		return contents{}, errors.New("it was replaced while being read; try again")
	} else if err != nil {
		return contents{}, fmt.Errorf("%w; make it readable, or hide it", err)
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return contents{}, err
	}
	b.bytes += info.Size()
	if b.bytes > MaxBytes {
		return contents{}, fmt.Errorf("the files that decide what runs are over %d MiB; move large programs to a read-only place", MaxBytes>>20)
	}
	h := sha256.New()
	var text strings.Builder
	if _, err := io.CopyN(io.MultiWriter(h, &text), f, min(info.Size(), maxText)); err != nil {
		return contents{}, err
	}
	if _, err := io.CopyN(h, f, max(info.Size()-maxText, 0)); err != nil {
		return contents{}, err
	}
	return contents{sum: fmt.Sprintf("sha256:%x", h.Sum(nil)), text: text.String(), size: info.Size()}, nil
}

// upwards lists dir and, within the workspace, its parents.
func (b *binder) upwards(dir string) []string {
	if dir == "" {
		return nil
	}
	dirs := []string{dir}
	for dir, _ = b.locate(dir); strings.HasPrefix(dir, b.root+"/"); {
		dir = path.Dir(dir)
		dirs = append(dirs, dir)
	}
	return dirs
}
