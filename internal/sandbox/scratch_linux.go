package sandbox

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/sandbox/mounts"
	"github.com/remit/remit/internal/sandbox/wire"
)

// maxHomeEntries bounds the search of a private home.
const maxHomeEntries = 1000

// inspectScratch fills in what the scratch folder of an ended command tells. What cannot be read goes untold.
func inspectScratch(scratch *os.File, spec Spec, result *Result) {
	var stat unix.Statfs_t
	result.ScratchFull = unix.Fstatfs(int(scratch.Fd()), &stat) == nil && stat.Bavail == 0
	root, err := os.OpenRoot(fmt.Sprint("/proc/self/fd/", scratch.Fd()))
	if err != nil {
		return
	}
	defer root.Close()
	if list, _ := root.ReadFile(wire.OpenedFile); len(list) > 0 {
		result.Opened = strings.Split(string(list), "\x00")
	}
	result.HomeFiles = homeFiles(root, spec)
}

// homeFiles returns the files of the private home that are not as remit put them there.
func homeFiles(scratch *os.Root, spec Spec) (paths []string) {
	files, placed := spec.Layout, map[string][]byte{}
	for _, file := range spec.Home.Files {
		placed[files.Inside(spec.Home.Locate(file))] = file.Data
	}
	seen := 0
	// The walk follows no link, and nothing is left that could make one.
	_ = fs.WalkDir(os.DirFS(scratch.Name()), mounts.HomeDir, func(name string, entry fs.DirEntry, err error) error {
		seen++
		path := filepath.Join(files.Home, strings.TrimPrefix(name, mounts.HomeDir))
		_, isPlaceholder := files.Placeholders[path]
		_, isLink := files.Links[path]
		remits := err != nil || isPlaceholder || isLink || files.At(path).Path != files.Home
		switch {
		case seen > maxHomeEntries:
			return fs.SkipAll
		case remits && entry != nil && entry.IsDir():
			return fs.SkipDir
		case remits, !entry.Type().IsRegular() && entry.Type() != fs.ModeSymlink:
			return nil
		}
		if data, isPlaced := placed[path]; !isPlaced || !holds(scratch, name, entry, data) {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

func holds(root *os.Root, name string, entry fs.DirEntry, data []byte) bool {
	info, err := entry.Info()
	if err != nil || !info.Mode().IsRegular() || info.Size() != int64(len(data)) {
		return false
	}
	now, err := root.ReadFile(name)
	return err == nil && bytes.Equal(now, data)
}
