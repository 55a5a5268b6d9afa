//go:build linux

package mounts

import (
	"fmt"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/sandbox/layout"
)

// locateFiles follows the links of the files to replace: resolv.conf often leads into /run.
func locateFiles(plan Plan) map[string]string {
	files := map[string]string{}
	for path, text := range plan.Files {
		target, err := filepath.EvalSymlinks(path)
		if err == nil && plan.Layout.At(target).Access != layout.Hidden {
			files[target] = text
		}
	}
	return files
}

func (t *Table) replaceFiles(files map[string]string) error {
	for path, text := range files {
		t.replaced++
		name := fmt.Sprint("file-", t.replaced)
		err := writeFile(t.Scratch, name, []byte(text))
		if err == nil {
			err = t.attachScratch(name, path)
		}
		if err != nil {
			return fmt.Errorf("replace %s: %w", path, err)
		}
	}
	return nil
}

// Show mounts name in dir, a folder in Scratch, over path.
func (t *Table) Show(dir int, name, path string) error {
	target, err := openPath(unix.AT_FDCWD, path)
	if err != nil {
		return err
	}
	defer unix.Close(target)
	tree, err := cloneTree(dir, name, writable)
	if err != nil {
		return err
	}
	return moveTree(tree, target)
}

// Replace shows the file name in Scratch in place of the regular file at path.
// It is writable, so that asking whether it is gives the usual answer.
func (t *Table) Replace(name, path string) error {
	target, err := openPath(unix.AT_FDCWD, path)
	if err != nil {
		return err
	}
	defer unix.Close(target)
	if fileType(target) != unix.S_IFREG {
		return unix.EINVAL
	}
	attr := readOnly
	if t.layout.At(path).Access == layout.Writable {
		attr = writable
	}
	tree, err := cloneTree(t.Scratch, name, attr)
	if err != nil {
		return err
	}
	return moveTree(tree, target)
}
