package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/daemon/api"
)

func taskCommand() *cobra.Command {
	return groupCommand("task", "Submit, follow and review the dispatcher's tasks",
		taskCreateCommand(), taskListCommand(), taskShowCommand(), taskFollowCommand(),
		taskDiffCommand(), taskReportCommand(), taskRecordsCommand(), taskOutputCommand(),
		taskCommentCommand(), taskUpdateCommand(),
		moveCommand("cancel ID", "Stop a task and those below it", api.Cancelled),
		moveCommand("retry ID", "Give a task that is at rest another attempt", api.Queued),
		moveCommand("done ID", "Close a task whose current work is approved", api.Done),
		verdictCommand("approve ID", "Approve a task's work, in your own name", api.Approve),
		verdictCommand("reject ID", "Reject a task's work, with notes for the next attempt", api.Reject),
	)
}

func taskCreateCommand() *cobra.Command {
	var f taskFlags
	cmd := submitCommand("create PROMPT", "Submit a task, and print its ID; a PROMPT of - is read from standard input", func(ctx context.Context, r remote) (api.Task, error) {
		task, err := f.newTask(r.args[0])
		if err != nil {
			return api.Task{}, err
		}
		made, err := r.Submit(ctx, task, f.key)
		tellDuplicate(made.Duplicate, made.State)
		return made, err
	})
	f.register(cmd)
	f.registerParent(cmd)
	return cmd
}

func tellDuplicate(isDuplicate bool, state api.State) {
	if isDuplicate {
		warn(fmt.Errorf("none was made, as an earlier one with that key is still open, and %s", state))
	}
}

// submitCommand makes a command that starts a task, prints its ID, and may follow it.
func submitCommand(use, short string, submit func(context.Context, remote) (api.Task, error)) *cobra.Command {
	return launchCommand(use, short, func(t api.Task) (own, task string) { return t.ID, t.ID }, submit)
}

// launchCommand makes a command that starts something, prints its ID, and may follow its task.
func launchCommand[T any](use, short string, ids func(T) (own, task string), start func(context.Context, remote) (T, error)) *cobra.Command {
	var following bool
	cmd := withJSON(remoteCommand(use, short, func(ctx context.Context, r remote) error {
		started, err := start(ctx, r)
		if err != nil {
			return err
		}
		own, task := ids(started)
		following = following || r.unattended
		switch {
		case !r.asJSON:
			linef(r.out, "%s", own)
		case !following:
			return printJSON(r.out, started)
		}
		if following {
			return follow(ctx, r, task)
		}
		return nil
	}))
	registerFollow(cmd, &following)
	return cmd
}

func taskListCommand() *cobra.Command {
	var (
		filter api.TaskFilter
		limit  int
	)
	cmd := callCommand("list", "List tasks, newest first", printTasks, func(ctx context.Context, r remote) ([]api.Task, error) {
		return newest(limit, func(cursor string, size int) ([]api.Task, string, error) {
			filter.Cursor, filter.Limit = cursor, size
			page, err := r.Tasks(ctx, filter)
			return page.Tasks, page.Next, err
		})
	})
	cmd.Flags().Var(once{(*string)(&filter.State)}, "state", "only the tasks in this `state`, such as needs_human")
	cmd.Flags().Var(once{&filter.Agent}, "agent", "only the tasks of the agent with this `name`")
	cmd.Flags().Var(once{&filter.Parent}, "parent", "only the children of the task with this `ID`")
	cmd.Flags().Var(once{&filter.Root}, "root", "only the tree of the top task with this `ID`")
	cmd.Flags().Var(once{&filter.Schedule}, "schedule", "only the tasks of the schedule with this `ID`")
	cmd.Flags().Var(once{&filter.Query}, "search", "only the tasks with all these `words` in their title, prompts, reason or ID")
	registerLimit(cmd, &limit)
	return cmd
}

func taskShowCommand() *cobra.Command {
	var following bool
	cmd := withJSON(remoteCommand("show ID", "Show a task with its runs, work, reviews and comments", func(ctx context.Context, r remote) error {
		if following || r.unattended {
			return follow(ctx, r, r.args[0])
		}
		task, err := r.Task(ctx, r.args[0])
		if err != nil {
			return err
		}
		return printAs(r, task, printTaskDetail)
	}))
	registerFollow(cmd, &following)
	return cmd
}

func taskCommentCommand() *cobra.Command {
	var key string
	cmd := callCommand("comment ID TEXT", "Add a remark for a task's next attempt; a TEXT of - is read from standard input", printComment, func(ctx context.Context, r remote) (api.Comment, error) {
		text, err := readText(r.args[1], "comment", api.MaxComment)
		if err != nil {
			return api.Comment{}, err
		}
		return r.Comment(ctx, r.args[0], api.NewComment{Text: text}, key)
	})
	registerKey(cmd, &key)
	return cmd
}

func taskUpdateCommand() *cobra.Command {
	var change api.TaskChange
	cmd := callCommand("update ID", "Change a task's title or priority", printTaskState, func(ctx context.Context, r remote) (api.Task, error) {
		if change == (api.TaskChange{}) {
			return api.Task{}, errors.New("there is nothing to change: give --title or --priority")
		}
		return r.Change(ctx, r.args[0], change, "")
	})
	cmd.Flags().Var(once{&change.Title}, "title", "one line of `text` for lists")
	cmd.Flags().Var(number{&change.Priority}, "priority", "a `number` from 1, which runs first, to 4")
	return cmd
}

func moveCommand(use, short string, to api.State) *cobra.Command {
	var key string
	cmd := callCommand(use, short, printTaskState, func(ctx context.Context, r remote) (api.Task, error) {
		return r.Change(ctx, r.args[0], api.TaskChange{State: to}, key)
	})
	if to == api.Queued {
		registerKey(cmd, &key)
	}
	return cmd
}

func verdictCommand(use, short string, decision api.Decision) *cobra.Command {
	var key string
	verdict := api.NewVerdict{Verdict: api.Verdict{Decision: decision}}
	cmd := callCommand(use, short, printTaskState, func(ctx context.Context, r remote) (task api.Task, err error) {
		verdict.Notes, err = readText(verdict.Notes, "text of --notes", api.MaxComment)
		if err != nil {
			return task, err
		}
		return r.Judge(ctx, r.args[0], verdict, key)
	})
	registerKey(cmd, &key)
	cmd.Flags().Var(once{&verdict.Notes}, "notes", "your reasons, as `text`; - reads standard input")
	cmd.Flags().Var(once{&verdict.Work}, "work", "the `digest` of the work that you read, from remit task show; other work is then refused")
	return cmd
}
