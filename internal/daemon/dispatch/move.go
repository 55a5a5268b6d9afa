package dispatch

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/store"
)

// A parked task has no job. It gets one when what it waits for is over.
const (
	parkedForBudget  = "money"
	parkedForAnswer  = "answer"
	parkedForPutBack = "put back"
)

// A path can be longer than PostgreSQL lets an indexed value be.
func parkedForSame(folder string) string    { return "same " + digest([]byte(folder)) }
func parkedForOverlap(folder string) string { return "overlap " + digest([]byte(folder)) }

// move is how a task changes state. Unless a run still holds the task, it also
// sees to what the new state needs: a job, or the return of its folder.
func move(tx *store.Tx, t *store.Task, to api.State, reason string) error {
	return moveAndPark(tx, t, to, reason, "")
}

// moveAndPark is [move], after which the task waits for what parked names, if anything.
func moveAndPark(tx *store.Tx, t *store.Task, to api.State, reason, parked string) error {
	if t.FollowUpWaits && to.AtRest() && to != api.Cancelled && to != t.State {
		to, reason, t.FollowUpWaits = api.Queued, "it has a follow-up", false
	}
	hasNews := isNews(to) && to != t.State
	if hasNews {
		t.News++
	}
	t.State, t.Reason = to, reason
	t.Job, t.Parked = 0, parked
	t.Waiting = t.Waiting && to == api.Running
	t.Resumes = t.Resumes && to == api.Queued
	if to.AtRest() {
		t.RetryAt = time.Time{}
	}
	needsJob := parked == "" && (to == api.Queued || to == api.InReview)
	lease, err := tx.Lease(t.ID)
	if lease == nil && t.Interrupted && to.AtRest() {
		t.Parked = parkedForPutBack
	}
	if err == nil && lease == nil && needsJob {
		err = offer(tx, t)
	}
	if err == nil && to.AtRest() {
		err = endRequests(tx, t)
	}
	if err == nil && hasNews && to == api.Done && t.Project != "" {
		err = propose(tx, t)
	}
	if err == nil && hasNews && t.Project != "" {
		err = answerThread(tx, t)
	}
	if err == nil {
		err = publish(tx, t)
	}
	if err == nil && lease == nil && !needsJob && parked != parkedForAnswer && !t.Interrupted {
		err = freeFolder(tx, t)
	}
	if err == nil && hasNews {
		err = notify(tx, t, api.NoticeType("task."+to))
	}
	if err == nil && hasNews {
		err = tellParent(tx, t)
	}
	return err
}

// publish saves t, and tells those who follow it.
func publish(tx *store.Tx, t *store.Task) error {
	t.Updated = now()
	if err := tx.SaveTask(t); err != nil {
		return err
	}
	return tx.AddEvent(t, api.Event{Type: api.TaskEvent, Task: &t.Task})
}

// offer gives t a job, or parks it behind the task that has its folder.
func offer(tx *store.Tx, t *store.Task) error {
	if parked, err := parkForFolder(tx, t); err != nil || parked {
		return err
	}
	return tx.Enqueue(t)
}

// parkForFolder parks t if another task has its folder, or one above or inside it.
func parkForFolder(tx *store.Tx, t *store.Task) (parked bool, err error) {
	if !t.Writes {
		return false, nil
	}
	folders, err := tx.Folders()
	for _, f := range folders {
		if f.Task != t.ID && overlap(f.Path, t.Workspace) {
			t.Job, t.Parked = 0, parkedForOverlap(f.Path)
			if f.Path == t.Workspace {
				t.Parked = parkedForSame(f.Path)
			}
			t.Reason = fmt.Sprintf("another task has the folder %s", f.Path)
			return true, nil
		}
	}
	return false, err
}

// takeFolder gives t its folder, which it keeps through reviews and further
// attempts. If it is not t's turn, t is parked.
func takeFolder(tx *store.Tx, t *store.Task) (taken bool, err error) {
	if !t.Writes {
		return true, nil
	}
	if parked, err := parkForFolder(tx, t); err != nil {
		return false, err
	} else if parked {
		return false, tx.SaveTask(t) // If it was woken as the first of a line, it still leads that.
	}
	return true, tx.TakeFolder(store.Folder{Task: t.ID, Path: t.Workspace})
}

// freeFolder also passes the turn on for a task that was woken, and never took it.
// The caller has saved t, which may have been in the line itself.
func freeFolder(tx *store.Tx, t *store.Task) error {
	if !t.Writes {
		return nil
	}
	if err := tx.FreeFolder(t.ID); err != nil {
		return err
	}
	blocked, err := tx.Parked(parkedForOverlap(t.Workspace), math.MaxInt32)
	// Of the tasks for one folder, only the first can run. The others line up behind it,
	// or each turn would wake them all again.
	led := map[string]bool{}
	for _, next := range blocked {
		if led[next.Workspace] {
			next.Parked = parkedForSame(next.Workspace)
			err = cmp.Or(err, tx.SaveTask(next))
		} else {
			err = cmp.Or(err, unpark(tx, next))
		}
		led[next.Workspace] = true
	}
	return cmp.Or(err, wake(tx, parkedForSame(t.Workspace), 1))
}

func wakeForBudget(tx *store.Tx) error { return wake(tx, parkedForBudget, math.MaxInt32) }

// wake gives jobs to the first tasks that wait for something.
func wake(tx *store.Tx, waitsFor string, most int) error {
	tasks, err := tx.Parked(waitsFor, most)
	for i := 0; i < len(tasks) && err == nil; i++ {
		err = unpark(tx, tasks[i])
	}
	return err
}

func unpark(tx *store.Tx, t *store.Task) error {
	t.Parked, t.Reason = "", ""
	return enqueue(tx, t)
}

// enqueue gives t a new job, and saves it.
func enqueue(tx *store.Tx, t *store.Task) error {
	if err := tx.Enqueue(t); err != nil {
		return err
	}
	return tx.SaveTask(t)
}
