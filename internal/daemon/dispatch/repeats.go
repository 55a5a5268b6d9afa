package dispatch

import (
	"errors"
	"fmt"
	"strings"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/store"
)

// A duplicateError says that an open task already has the key of a new one.
type duplicateError struct{ of *store.Task }

func (e duplicateError) Error() string { return "the task " + e.of.ID + " has that key" }

// isOpen reports whether a task's matter is unsettled. One that failed is, until it is cancelled.
func isOpen(v store.View, t *store.Task) (bool, error) {
	unfinished := t.State != api.Done && t.State != api.Cancelled
	if t.Project == "" {
		return unfinished, nil
	}
	p, err := v.Project(t.Project)
	switch {
	case err != nil || p.Removed:
		return false, err
	case unfinished || p.PullRequest.Unsettled():
		return true, nil
	case t.State == api.Done && describe(p, t).Unexported:
		return changesFiles(v, t)
	}
	return false, nil
}

// claimKey gives a new task its key, or fails with a [duplicateError]. A key
// counts among the trees of one schedule, and elsewhere among the tasks of one agent and submitter.
func claimKey(tx *store.Tx, t *store.Task) error {
	if t.Key == "" {
		return nil
	}
	schedule, err := scheduleOf(tx.View, t)
	if err != nil {
		return err
	}
	scope := "key in schedule " + schedule
	if schedule == "" {
		scope = strings.TrimSpace("key of agent " + t.Agent + " " + t.Submitter)
	}
	var holder *store.Task
	receipt, err := tx.Receipt(scope, t.Key)
	if err == nil {
		holder, err = tx.Task(receipt.ID)
	}
	open := false
	if err == nil {
		open, err = isOpen(tx.View, holder)
	}
	switch {
	case err != nil && !errors.Is(err, store.ErrNotFound):
		return err
	case open:
		return duplicateError{holder}
	}
	return tx.AddReceipt(scope, t.Key, store.Receipt{ID: t.ID})
}

// scheduleOf returns the schedule that made a task's tree, or "".
func scheduleOf(v store.View, t *store.Task) (string, error) {
	if t.Root == t.ID {
		return t.Schedule, nil
	}
	root, err := v.Task(t.Root)
	if err != nil {
		return "", err
	}
	return root.Schedule, nil
}

// earlierOpenTasks returns the newest open tasks in the other trees of t's schedule.
func earlierOpenTasks(v store.View, t *store.Task) (open []api.Task, err error) {
	const mostRead, mostListed = 1000, 100
	schedule, err := scheduleOf(v, t)
	if err != nil || schedule == "" {
		return nil, err
	}
	tasks, err := v.MaybeOpenTasks(schedule, t.Root, mostRead)
	for i := 0; i < len(tasks) && err == nil && len(open) < mostListed; i++ {
		var is bool
		if is, err = isOpen(v, tasks[i]); is {
			open = append(open, tasks[i].Task)
		}
	}
	return open, err
}

func listEarlier(tasks []api.Task) string {
	var list strings.Builder
	for _, t := range tasks {
		fmt.Fprintf(&list, "%s is %s, for %s, with the key %q: %q\n", t.ID, t.State, t.Agent, t.Key, t.Title)
	}
	return list.String()
}
