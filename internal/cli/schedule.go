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
		scheduleCreateCommand(), scheduleUpdateCommand(), scheduleRunCommand(),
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
		f            taskFlags
		schedule     api.NewSchedule
		repo, branch string
	)
	printID := func(w io.Writer, s api.Schedule) { linef(w, "%s", s.ID) }
	cmd := callCommand("create PROMPT", "Make a schedule, and print its ID; a PROMPT of - is read from standard input", printID, func(ctx context.Context, r remote) (made api.Schedule, err error) {
		if schedule.Cron == "" {
			return made, errors.New(`a schedule needs its times: give --cron, such as --cron "0 6 * * *"`)
		}
		switch {
		case repo != "":
			schedule.Project = new(api.NewProject)
			*schedule.Project, err = f.newProject(repo, branch, r.args[0])
		case branch != "":
			err = errors.New("--branch is for a project: give --repo too")
		default:
			schedule.Task, err = f.newTask(r.args[0])
		}
		if err != nil {
			return made, err
		}
		return r.AddSchedule(ctx, schedule, f.key)
	})
	f.register(cmd)
	registerTimes(cmd, &schedule.Cron, &schedule.Zone, &schedule.CatchUp)
	cmd.Flags().Var(once{&repo}, "repo", "start a project on a fresh checkout of this path or git `URL` each time")
	cmd.Flags().Var(once{&branch}, "branch", "the `name` of the branch that a project starts from (default: the repository's own)")
	return cmd
}

func registerTimes(cmd *cobra.Command, cron, zone *string, catchUp *api.CatchUp) {
	cmd.Flags().Var(once{cron}, "cron", "the `times`: five fields, six with the seconds first, or a name such as @daily")
	cmd.Flags().Var(once{zone}, "zone", "a time `zone` such as Europe/Paris; a new schedule has UTC")
	cmd.Flags().Var(once{(*string)(catchUp)}, "catch-up", "`which` missed times run: latest, all or none (a new schedule has latest)")
}

func scheduleUpdateCommand() *cobra.Command {
	var (
		change api.ScheduleChange
		work   api.WorkChange
	)
	cmd := callCommand("update ID", "Change a schedule's times, agent or prompt", printScheduleState, func(ctx context.Context, r remote) (api.Schedule, error) {
		s, err := r.Schedule(ctx, r.args[0])
		if err != nil {
			return s, err
		}
		work.Prompt, err = readText(work.Prompt, "prompt", api.MaxPrompt)
		if err != nil {
			return s, err
		}
		editsWork := work.Prompt != "" || work.Agent != ""
		switch {
		case editsWork && s.Project != nil:
			change.Project = &api.ProjectChange{WorkChange: work}
		case editsWork:
			change.Task = &work
		case change == api.ScheduleChange{}:
			return s, errors.New("there is nothing to change: give --cron, --zone, --catch-up, --agent or --prompt")
		}
		return r.ChangeSchedule(ctx, s.ID, change)
	})
	registerTimes(cmd, &change.Cron, &change.Zone, &change.CatchUp)
	cmd.Flags().Var(once{&work.Agent}, "agent", "the agent's `name`")
	cmd.Flags().Var(once{&work.Prompt}, "prompt", "the prompt's `text`; - reads standard input")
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
		return r.ChangeSchedule(ctx, r.args[0], api.ScheduleChange{Paused: &paused})
	})
}

func printSchedules(w io.Writer, schedules []api.Schedule) {
	printTable(w, "ID\tCRON\tZONE\tNEXT\tAGENT\tTITLE", schedules, func(s api.Schedule) []string {
		work := s.Work()
		return []string{s.ID, s.Cron, cmp.Or(s.Zone, "UTC"), nextOf(s), work.Agent, cmp.Or(work.Title, fmt.Sprintf("%.60s", work.Prompt))}
	})
	for _, s := range schedules {
		if s.Error != "" {
			warn(fmt.Errorf("schedule %s made no task at its latest due time: %s", s.ID, s.Error))
		} else if s.Warning != "" {
			warn(fmt.Errorf("schedule %s will make no task: %s", s.ID, s.Warning))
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
	if last := s.LastTask; last != nil {
		printField(w, "last", fmt.Sprintf("%s: task %s is %s", localTime(last.Created), last.ID, last.State))
	}
	printField(w, "waits for", s.WaitsFor)
	printField(w, "warning", s.Warning)
	printField(w, "error", s.Error)
	printField(w, "created", localTime(s.Created)+" by "+s.CreatedBy)
	if s.Project != nil {
		printField(w, "repository", s.Project.Repo)
		printField(w, "from", s.Project.Branch)
	}
	work := s.Work()
	printField(w, "agent", work.Agent)
	printField(w, "title", work.Title)
	printField(w, "settings", string(work.Settings))
	fmt.Fprintln(w, "prompt")
	printQuoted(w, work.Prompt)
}
