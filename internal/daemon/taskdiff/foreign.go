package taskdiff

import (
	"path/filepath"
	"time"

	"github.com/remit/remit/internal/sandbox/journal"
)

// A Foreign is a change that something else made to one of the task's paths, between From and To.
type Foreign struct {
	Path string
	// To is zero for a change since the task's last edit.
	From, To time.Time
}

// Between returns the changes of others that came between the task's own, or during them. Paths that git ignores are left out.
func (c *Changes) Between() (found []Foreign) {
	for _, path := range byPath(c.Edits) {
		for i, e := range path {
			switch {
			case e.IgnoredAs != "" || e.Unknown:
			case i > 0 && !path[i-1].Unknown && !path[i-1].After.same(e.Before):
				found = append(found, Foreign{string(e.Path), time.Unix(0, path[i-1].End), time.Unix(0, e.Start)})
			case e.Shared:
				found = append(found, Foreign{string(e.Path), time.Unix(0, e.Start), time.Unix(0, e.End)})
			}
		}
	}
	return found
}

// Since returns the paths in folder that are no longer as the task left them, but for those that git ignores.
func (c *Changes) Since(folder string) (found []Foreign) {
	var present journal.Examiner
	defer present.Close()
	for _, edits := range byPath(c.Edits) {
		last := edits[len(edits)-1]
		if last.IgnoredAs != "" || last.Unknown {
			continue
		}
		path := filepath.Join(folder, string(last.Path))
		state, err := present.State(path)
		now := versionOf(state)
		if now.isFile() && now.Size == last.After.Size && now.Ctime != last.After.Ctime && len(last.After.Sum) > 0 {
			now.Sum = []byte(present.Sum(path, state))
		}
		if err != nil || !now.same(last.After) {
			found = append(found, Foreign{Path: string(last.Path), From: time.Unix(0, last.End)})
		}
	}
	return found
}
