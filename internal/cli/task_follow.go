package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/gate/approval"
)

// The statuses of following a task.
const (
	exitNotDone     = 1 // It came to rest in any state but done.
	exitNeedsPerson = 3
	exitLeftRunning = 130
)

func registerFollow(cmd *cobra.Command, following *bool) {
	cmd.Flags().BoolVarP(following, "follow", "f", false, "show the task's events until it is at rest, as remit task follow does")
	withUnattended(cmd)
}

func withUnattended(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().Bool("unattended", false, "follow, but end with status 3 as soon as the task or one below it needs a person")
	return cmd
}

func needsPerson(t api.Task) bool { return t.State == api.NeedsHuman || t.State == api.WaitingApproval }

func taskFollowCommand() *cobra.Command {
	cmd := withJSON(remoteCommand("follow ID", "Show a task's events until it is at rest", func(ctx context.Context, r remote) error {
		return follow(ctx, r, r.args[0])
	}))
	cmd.Long = `Show a task's events, from its start until it is at rest: it has ended, or its
state is needs_human. For a top task, also show those of the tasks below it.

Events go to standard error, and the summary to standard output. With --json,
both go to standard output as JSON lines. The status is 0 if the task is done,
125 if it cannot be followed, and otherwise 1. Ctrl-C leaves the task running,
and gives 130. With --unattended, so does a need for a person, and gives 3.`
	return withUnattended(cmd)
}

func follow(ctx context.Context, r remote, id string) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	err := followAndSummarize(ctx, r, id)
	if err != nil && ctx.Err() != nil {
		warn(fmt.Errorf("task %s goes on: `remit task follow %[1]s` follows it again, and `remit task cancel %[1]s` stops it", id))
		return exitStatus(exitLeftRunning)
	}
	return err
}

func followAndSummarize(ctx context.Context, r remote, id string) error {
	task, err := r.Task(ctx, id)
	if err != nil {
		return err
	}
	err = followToRest(ctx, r, task.Task)
	stopped := errors.Is(err, exitStatus(exitNeedsPerson))
	if err != nil && !stopped {
		return err
	}
	end, err := summarize(ctx, r, task.ID)
	switch {
	case err != nil:
	case r.asJSON:
		err = printJSONLine(r.out, end)
	default:
		end.print(r.out)
	}
	if err == nil && stopped {
		return exitStatus(exitNeedsPerson)
	}
	if err == nil && end.Task.State != api.Done {
		return exitStatus(exitNotDone)
	}
	return err
}

func followToRest(ctx context.Context, r remote, task api.Task) error {
	// A task that was retried has come to rest before. Only its latest change, or a later one, counts.
	latest, err := latestChange(ctx, r, task.ID)
	if err != nil {
		return err
	}
	filter := api.EventFilter{Task: task.ID}
	if task.Root == task.ID || r.unattended {
		filter = api.EventFilter{Root: task.Root}
	}
	view := eventView{followed: task.ID, current: task.ID, states: map[string]string{}}
	atRest := errors.New("the task is at rest")
	err = r.Follow(ctx, filter, func(e api.Event) error {
		if !r.asJSON {
			view.show(e)
		} else if err := printJSONLine(r.out, e); err != nil {
			return err
		}
		if r.unattended && e.Task != nil && needsPerson(*e.Task) {
			if err := stopForPerson(ctx, r, task.ID, e.TaskID); err != nil {
				return err
			}
		}
		if e.ID >= latest && e.Task != nil && e.Task.ID == task.ID && e.Task.State.AtRest() {
			return atRest
		}
		return nil
	})
	if errors.Is(err, atRest) {
		return nil
	}
	return err
}

// stopForPerson ends a follow if a task needs a person even now, and is the followed one or below it.
func stopForPerson(ctx context.Context, r remote, followed, id string) error {
	t, err := r.Task(ctx, id)
	if err != nil || !needsPerson(t.Task) {
		return err
	}
	for err == nil && t.ID != followed && t.Parent != "" {
		t, err = r.Task(ctx, t.Parent)
	}
	if err != nil || t.ID != followed {
		return err
	}
	warn(fmt.Errorf("task %s needs a person, and goes on waiting: see `remit task show %[1]s`", id))
	return exitStatus(exitNeedsPerson)
}

// latestChange returns the ID of the last event that holds the task itself.
func latestChange(ctx context.Context, r remote, id string) (latest int64, err error) {
	filter := api.EventFilter{Task: id, Type: api.TaskEvent, Limit: api.MaxPage}
	for {
		page, err := r.Events(ctx, filter)
		for _, e := range page.Events {
			latest = e.ID
		}
		filter.After = page.Next
		if err != nil || page.Next == 0 {
			return latest, err
		}
	}
}

// An eventView shows the events of a tree on standard error, with a heading wherever they turn to another task.
type eventView struct {
	followed, current string
	// states holds what was last shown of each task, as a change of cost alone is not worth a line.
	states map[string]string
}

func (v *eventView) show(e api.Event) {
	w := os.Stderr
	if e.Task != nil {
		state := because(stateOf(*e.Task), e.Task.Reason)
		if v.states[e.TaskID] != state {
			linef(w, "%-7s %s (%s) is %s", "task", e.TaskID, e.Task.Title, state)
			v.current, v.states[e.TaskID] = e.TaskID, state
			if e.Task.State == api.NeedsHuman && e.TaskID != v.followed {
				printNeedsPerson(w, *e.Task)
			}
		}
		return
	}
	if e.TaskID != v.current {
		linef(w, "%-7s %s:", "task", e.TaskID)
		v.current = e.TaskID
	}
	switch {
	case e.Step != nil:
		showProgress(*e.Step)
	case e.Run != nil:
		linef(w, "%-7s %d (%s, %s): %s", "run", e.Run.Number, e.Run.Kind, e.Run.Agent, outcomeOf(*e.Run))
	case e.Request != nil && e.Request.State == approval.Pending:
		printPending(w, &e.Request.Request)
	case e.Request != nil && e.Request.RevokedBy != "":
		linef(w, "request %s was revoked by %s", e.Request.ID, e.Request.RevokedBy)
	case e.Request != nil:
		linef(w, "request %s", e.Request.Line())
	case e.Review != nil:
		printReview(w, *e.Review)
	case e.Comment != nil:
		printComment(w, *e.Comment)
	}
}
