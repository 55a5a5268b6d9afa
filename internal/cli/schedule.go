package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/daemon/api"
)

func scheduleCommand() *cobra.Command {
	return groupCommand("schedule", "Have the dispatcher submit a task again and again",
		scheduleCreateCommand(), scheduleRunCommand(),
		callCommand("list", "List the schedules", printSchedules, func(ctx context.Context, r remote) ([]api.Schedule, error) {
			all, err := r.Schedules(ctx)
			return listed(all.Schedules), err
		}),
		callCommand("show ID", "Show a schedule", printSchedule, func(ctx context.Context, r remote) (api.Schedule, error) {
			return r.Schedule(ctx, r.args[0])
		}),
		pauseCommand("pause ID", "Keep a schedule from submitting tasks", true),
		pauseCommand("resume ID", "Let a paused schedule go on from now", false),
		remoteCommand("remove ID", "Remove a schedule, and keep its tasks", func(ctx context.Context, r remote) error {
			return r.DeleteSchedule(ctx, r.args[0])
		}),
	)
}

func scheduleCreateCommand() *cobra.Command {
	var (
		f        taskFlags
		schedule api.NewSchedule
	)
	printID := func(w io.Writer, s api.Schedule) { linef(w, "%s", s.ID) }
	cmd := callCommand("create PROMPT", "Make a schedule, and print its ID; a PROMPT of - is read from standard input", printID, func(ctx context.Context, r remote) (made api.Schedule, err error) {
		if schedule.Cron == "" {
			return made, errors.New(`a schedule needs its times: give --cron, such as --cron "0 6 * * *"`)
		}
		if schedule.Task, err = f.newTask(r.args[0]); err != nil {
			return made, err
		}
		return r.AddSchedule(ctx, schedule, f.key)
	})
	f.register(cmd)
	cmd.Flags().Var(once{&schedule.Cron}, "cron", "the `times`: five fields, six with the seconds first, or a name such as @daily")
	cmd.Flags().Var(once{&schedule.Zone}, "zone", "a time `zone` such as Europe/Paris (default UTC)")
	cmd.Flags().Var(once{(*string)(&schedule.CatchUp)}, "catch-up", "the `rule` for missed times: latest (the default), all or none")
	return cmd
}

func scheduleRunCommand() *cobra.Command {
	var key string
	cmd := submitCommand("run ID", "Submit a schedule's task now, and print the task's ID", func(ctx context.Context, r remote) (api.Task, error) {
		return r.Trigger(ctx, r.args[0], key)
	})
	registerKey(cmd, &key)
	return cmd
}

func pauseCommand(use, short string, paused bool) *cobra.Command {
	return callCommand(use, short, printScheduleState, func(ctx context.Context, r remote) (api.Schedule, error) {
		return r.ChangeSchedule(ctx, r.args[0], api.ScheduleChange{Paused: paused})
	})
}

func printSchedules(w io.Writer, schedules []api.Schedule) {
	printTable(w, "ID\tCRON\tZONE\tNEXT\tAGENT\tTITLE", schedules, func(s api.Schedule) []string {
		return []string{s.ID, s.Cron, cmp.Or(s.Zone, "UTC"), nextOf(s), s.Task.Agent, cmp.Or(s.Task.Title, fmt.Sprintf("%.60s", s.Task.Prompt))}
	})
	for _, s := range schedules {
		if s.Error != "" {
			warn(fmt.Errorf("schedule %s made no task at its latest due time: %s", s.ID, s.Error))
		}
	}
}

func nextOf(s api.Schedule) string {
	if s.Paused {
		return "paused"
	}
	return cmp.Or(localTime(s.Next), "never")
}

func printScheduleState(w io.Writer, s api.Schedule) {
	if s.Paused {
		linef(w, "schedule %s is paused", s.ID)
	} else {
		linef(w, "schedule %s is next due: %s", s.ID, nextOf(s))
	}
}

func printSchedule(w io.Writer, s api.Schedule) {
	printScheduleState(w, s)
	printField(w, "cron", s.Cron)
	printField(w, "zone", cmp.Or(s.Zone, "UTC"))
	printField(w, "catch-up", string(cmp.Or(s.CatchUp, api.CatchUpLatest)))
	printField(w, "last", localTime(s.Last))
	printField(w, "error", s.Error)
	printField(w, "created", localTime(s.Created)+" by "+s.CreatedBy)
	printField(w, "agent", s.Task.Agent)
	printField(w, "title", s.Task.Title)
	printField(w, "settings", string(s.Task.Settings))
	fmt.Fprintln(w, "prompt")
	printQuoted(w, s.Task.Prompt)
}
