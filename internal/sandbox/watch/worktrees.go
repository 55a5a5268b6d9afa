//go:build linux

package watch

import (
	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/base/gitrepo"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/sandbox/layout"
)

// judgePrune keeps the index and HEAD of a worktree that the command cannot
// change. git takes one that is masked for deleted, and would prune them.
func (w *Watcher) judgePrune(t *target) answer {
	if !t.Exists || t.Mode.IsDir() {
		return proceed
	}
	tree := gitrepo.WorktreeOf(t.Path)
	if tree == "" || w.onHost(tree+"/.git") == 0 {
		return proceed
	}
	zone := w.Layout.At(tree)
	if zone.Access == layout.Writable {
		return proceed
	}
	w.block(record.Write, tree, "this worktree exists outside the sandbox, so git may not prune or remove it", w.writeEntry(tree, zone))
	return answer{errno: unix.EROFS}
}
