package dispatch

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/store"
	"github.com/remit/remit/internal/daemon/taskdiff"
)

// maxOthers bounds the paths that are listed as changed by others.
const maxOthers = 100

// changedSince returns what others have done to a task's files since it left them. It fails if its workspace is gone.
func (d *Dispatcher) changedSince(v store.View, t *store.Task) ([]api.OtherChange, error) {
	if t.Project != "" || t.Workspace == "" && t.Machine != d.machine {
		return nil, nil // Commits do not change, and no other task can write in a task's own folder.
	}
	if _, err := os.Stat(t.Workspace); t.Workspace != "" && err != nil {
		return nil, conflict("its folder %s is gone, and its work with it: cancel the task, or make the folder and retry it", t.Workspace)
	}
	changes, err := loadChanges(v, t)
	if err != nil {
		return nil, err
	}
	folder, err := fspath.Resolve(d.folderOf(t))
	if err != nil {
		return nil, conflict("cannot tell whether its files are still as they were: %v", err)
	}
	return d.nameOthers(v, t, folder, changes.Since(folder))
}

// A writer is a command that may have changed a task's files.
type writer struct {
	*record.Record
	// task is empty for a command that was none of a task's.
	task, name string
}

// nameOthers says who made each change, as far as the records of other tasks and this machine's log tell.
func (d *Dispatcher) nameOthers(v store.View, t *store.Task, folder string, found []taskdiff.Foreign) (others []api.OtherChange, err error) {
	if len(found) == 0 {
		return nil, nil
	}
	writers, err := d.writersBeside(v, t, folder)
	for _, f := range found[:min(len(found), maxOthers)] {
		named := len(others)
		for _, w := range writers {
			change := api.OtherChange{Path: f.Path, By: w.name, Task: w.task, Since: f.To.IsZero()}
			if w.changed(filepath.Join(folder, f.Path), f.From, f.To) && !slices.Contains(others, change) {
				others = append(others, change)
			}
		}
		if named == len(others) {
			others = append(others, api.OtherChange{Path: f.Path, By: "a person or a program outside remit", Since: f.To.IsZero()})
		}
	}
	return others, err
}

func (w writer) changed(path string, from, to time.Time) bool {
	ended := w.Started.Add(time.Duration(w.Duration) * time.Millisecond)
	return ended.After(from) && (to.IsZero() || w.Started.Before(to)) &&
		slices.ContainsFunc(w.Changes, func(c record.Change) bool { return fspath.Within(filepath.Join(w.Workspace, c.Path), path) })
}

func (d *Dispatcher) writersBeside(v store.View, t *store.Task, folder string) (writers []writer, err error) {
	const mostTasks = 500
	tasks, err := v.TasksWithRecordsSince(t.ID, mostTasks)
	if err != nil {
		return nil, err
	}
	ofTasks := map[string]bool{}
	for _, other := range append(tasks, t) {
		if other != t && (other.Workspace == "" || !overlap(other.Workspace, folder)) {
			continue
		}
		records, err := recordsOf(v, other.ID)
		if err != nil {
			return nil, err
		}
		for _, rec := range records {
			ofTasks[rec.ID] = true
			if other != t && rec.Started.After(other.PutBack) {
				writers = append(writers, writer{rec, other.ID, fmt.Sprintf("the task %s (%.80q)", other.ID, other.Title)})
			}
		}
	}
	logged, _, _ := record.OpenLog(d.dirs.State).List(record.Filter{Since: t.Created}) // Without it, a change has no name.
	for _, rec := range logged {
		if !ofTasks[rec.ID] && rec.Session != sessionOf(t) {
			writers = append(writers, writer{rec, "", fmt.Sprintf("the command %.80q of session %.80s", rec.Action.String(), rec.Session)})
		}
	}
	return writers, nil
}

func isSince(c api.OtherChange) bool { return c.Since }

func overlap(a, b string) bool { return fspath.Within(a, b) || fspath.Within(b, a) }

// tellOthers sums up changes, of which there is at least one, for a reason.
func tellOthers(others []api.OtherChange) string {
	told := fmt.Sprintf("%s has changed %.200q", others[0].By, others[0].Path)
	if len(others) > 1 {
		told += fmt.Sprintf(", among %d changes by others", len(others))
	}
	return told
}

// checkBeforeApproval returns what others have changed since a task's last attempt. A change that no task
// made has had no review, so it is refused once, unless the person says that they know of it.
func (d *Dispatcher) checkBeforeApproval(ctx context.Context, t *store.Task, knows bool) ([]api.OtherChange, error) {
	others, err := d.changedSince(d.db.Read(ctx), t)
	if err != nil || knows || !slices.ContainsFunc(others, func(c api.OtherChange) bool { return c.Task == "" }) {
		return others, err
	}
	told := digest(fmt.Append(nil, t.Runs, others))
	if t.ToldOfOthers == told {
		return others, nil
	}
	err = d.db.Write(ctx, func(tx *store.Tx) error {
		t, err := tx.Task(t.ID)
		if err != nil {
			return err
		}
		t.ToldOfOthers = told
		return tx.SaveTask(t)
	})
	if err != nil {
		return nil, err
	}
	return nil, conflict("since the work was verified, %s: look at that, then approve again if the work still stands", tellOthers(others))
}
