package dispatch

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/store"
)

// maxComments bounds the comments on one task.
const maxComments = 500

// Change updates a task.
func (d *Dispatcher) Change(ctx context.Context, c Caller, id string, change api.TaskChange, key string) (task api.Task, err error) {
	if change.State == api.Done && c.run == nil {
		if err := d.checkUnchanged(ctx, c, id); err != nil {
			return task, err
		}
	}
	err = d.db.Write(ctx, func(tx *store.Tx) error {
		t, err := c.task(tx.View, id, api.Operator)
		if err != nil {
			return err
		}
		err = changeOnce(tx, c, "change "+t.ID, key, change, func() error {
			if err := editTask(tx, c, t, change); err != nil {
				return err
			}
			return setState(tx, c, t, change.State)
		})
		task = t.Task
		return err
	})
	d.nudgeRuns()
	return task, err
}

func editTask(tx *store.Tx, c Caller, t *store.Task, change api.TaskChange) error {
	if change.Title == "" && change.Priority == 0 {
		return nil
	}
	before := t.Priority
	t.Title, t.Priority = strings.TrimSpace(cmp.Or(change.Title, t.Title)), cmp.Or(change.Priority, t.Priority)
	if err := cmp.Or(checkLine("title", t.Title, api.MaxTitle), checkPriority(t.Priority)); err != nil {
		return err
	}
	if t.Priority == before {
		return publish(tx, t)
	}
	if err := c.checkAgentPriority(t.Priority); err != nil {
		return err
	}
	if t.Job != 0 {
		if err := tx.Enqueue(t); err != nil { // The old job finds that it is no longer the task's.
			return err
		}
	}
	return publish(tx, t)
}

// checkAgentPriority keeps an agent from putting its tasks before people's.
func (c Caller) checkAgentPriority(priority int) error {
	if c.run == nil {
		return nil
	}
	if first := min(c.run.task.Priority, api.DefaultPriority); priority < first {
		return forbidden("priority %d is more urgent than you may give: use %d or more", priority, first)
	}
	return nil
}

func setState(tx *store.Tx, c Caller, t *store.Task, to api.State) error {
	switch {
	case to == "":
		return nil
	case c.run != nil && to == api.Done:
		return forbidden("no agent can set a task done: remit does, once the work has passed its checks and its review")
	case c.run != nil && (to != api.Cancelled || t.ID == c.run.task.ID):
		return forbidden("an agent can only cancel the tasks below its own: to end your own, stop and give your result")
	case to == api.Cancelled && t.State == api.Failed:
		// This says that its work is not needed, so that it neither fails its parent nor holds its key.
		t.StoppedByPerson = c.run == nil
		if err := move(tx, t, api.Cancelled, clip("cancelled by "+c.Name+" after it had failed: "+t.Reason, maxReason)); err != nil {
			return err
		}
		_, err := c.cancel(tx, t, "cancelled")
		return err
	case to == api.Cancelled:
		cancelled, err := c.cancel(tx, t, "cancelled")
		if err == nil && !cancelled && t.State != api.Cancelled {
			return conflict("the task %s is %s already, and nothing below it runs", t.ID, t.State)
		}
		return err
	case to == t.State:
		return nil
	case to == api.Done:
		return finishByHand(tx, c, t)
	case to == api.Queued && !t.State.AtRest():
		return conflict("the task %s is %s: cancel it first, or wait for its end", t.ID, t.State)
	case to == api.Queued:
		return requeue(tx, t, "retried by "+c.Name)
	}
	return invalid("a task cannot be set to %.40q: use cancelled, queued or done", to)
}

// requeue gives a task another attempt on a person's word, even if its own are spent.
func requeue(tx *store.Tx, t *store.Task, reason string) error {
	if err := checkPutBack(t); err != nil {
		return err
	}
	if t.Project != "" {
		if _, err := liveProject(tx.View, t.Project); api.StatusOf(err) != 0 {
			return conflict("%v", err)
		} else if err != nil {
			return err
		}
	}
	t.MaxAttempts, t.Interruptions = max(t.MaxAttempts, t.Attempts+1), 0
	return move(tx, t, api.Queued, reason)
}

// cancel ends t and every task below it, and reports whether any was still going.
func (c Caller) cancel(tx *store.Tx, t *store.Task, verb string) (cancelled bool, err error) {
	cancelled = !t.State.Ended()
	if cancelled {
		t.StoppedByPerson = c.run == nil
		if err := cmp.Or(tx.StopLease(t.ID), move(tx, t, api.Cancelled, verb+" by "+c.Name)); err != nil {
			return false, err
		}
	}
	children, err := tx.Children(t.ID)
	for i := 0; i < len(children) && err == nil; i++ {
		// A sibling's end may have woken it since it was read.
		var below bool
		if children[i], err = tx.Task(children[i].ID); err == nil {
			below, err = c.cancel(tx, children[i], verb)
		}
		cancelled = cancelled || below
	}
	return cancelled, err
}

// Comment adds a remark to a task.
func (d *Dispatcher) Comment(ctx context.Context, c Caller, id string, n api.NewComment, key string) (comment api.Comment, err error) {
	err = d.db.Write(ctx, func(tx *store.Tx) error {
		t, err := c.task(tx.View, id, api.Operator)
		if err = cmp.Or(err, checkText("text", n.Text, api.MaxComment)); err != nil {
			return err
		}
		comments, err := commentsOf(tx.View, t.ID)
		if err != nil {
			return err
		}
		// A comment is known by its place among the task's.
		place, err := once(tx, c, "comment "+t.ID, key, n, func() (string, error) {
			if len(comments) >= maxComments {
				return "", conflict("the task %s has its %d comments: go on in a new task", t.ID, maxComments)
			}
			added := api.Comment{By: c.Name, Text: n.Text, Created: now()}
			comments = append(comments, added)
			return strconv.Itoa(len(comments) - 1), tx.AddEvent(t, api.Event{Type: api.CommentEvent, Comment: &added})
		})
		if err != nil {
			return err
		}
		i, err := strconv.Atoi(place)
		comment = comments[i]
		return err
	})
	return comment, err
}
