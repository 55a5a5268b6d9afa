package layout

import (
	"iter"
	"os"
	"path/filepath"

	"github.com/remit/remit/internal/base/fspath"
)

// startFolders is how many folders are searched for nested repositories before
// the command starts, which must not take longer in a larger workspace. The
// others are found by [Layout.ForChange] and [Layout.ProtectAll].
const startFolders = 32

// entriesPerFolder lets a bounded search give up on a huge folder.
const entriesPerFolder = 64

// ProtectAll searches the writable zones for repositories, whose hooks or settings may lie outside their own folders.
func (l *Layout) ProtectAll() error {
	for _, root := range l.Roots() {
		for dir := range l.findRepos(root, 0) {
			if err := l.protectRepo(dir); err != nil {
				return err
			}
		}
	}
	return nil
}

// findRepos yields the folders at or beneath root that hold a .git, nearest
// first. It looks at no more than limit folders, or at all if limit is 0.
func (l *Layout) findRepos(root string, limit int) iter.Seq[string] {
	return func(yield func(string) bool) {
		type folder struct {
			path   string
			parent linkCount
		}
		queue := []folder{{path: root}}
		for found := 1; len(queue) > 0; queue = queue[1:] {
			dir := queue[0].path
			if fspath.Exists(dir+"/.git") && !yield(dir) {
				return
			}
			if limit != 0 && found >= limit {
				continue
			}
			links := linksOf(dir)
			if links.isLeaf(queue[0].parent) {
				continue
			}
			for _, name := range subfolders(dir, limit != 0) {
				path := filepath.Join(dir, name)
				if name != ".git" && (limit == 0 || found < limit) && l.At(path).Access == Writable {
					queue = append(queue, folder{path, links})
					found++
				}
			}
		}
	}
}

func subfolders(dir string, bounded bool) []string {
	// The final dot keeps a FIFO that took the folder's place from being opened.
	f, err := os.Open(dir + "/.")
	if err != nil {
		return nil
	}
	defer f.Close()
	var names []string
	for {
		entries, err := f.ReadDir(entriesPerFolder)
		for _, entry := range entries {
			if entry.IsDir() {
				names = append(names, entry.Name())
			}
		}
		if err != nil || bounded {
			return names
		}
	}
}
