package cli

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/daemon/api"
)

func projectCommand() *cobra.Command {
	return groupCommand("project", "Have an agent work in a private clone of a repository",
		projectCreateCommand(), projectListCommand(),
		callCommand("show ID", "Show a project", printProject, func(ctx context.Context, r remote) (api.Project, error) {
			return r.Project(ctx, r.args[0])
		}),
		withUnattended(withJSON(remoteCommand("watch ID", "Show a project's events until it is at rest, as remit task follow does", watchProject))),
		remoteCommand("diff ID", "Print a project's work as a patch that git apply takes", printProjectDiff),
		projectFollowUpCommand(),
		callCommand("stop ID", "Stop a project, and keep its work", printProjectState, func(ctx context.Context, r remote) (api.Project, error) {
			return r.StopProject(ctx, r.args[0])
		}),
		projectExportCommand(), projectRemoveCommand(),
	)
}

func projectCreateCommand() *cobra.Command {
	var (
		f      taskFlags
		branch string
	)
	const short = "Start a project on a path or a git URL, and print its ID; a PROMPT of - is read from standard input"
	cmd := launchCommand("create REPO PROMPT", short, projectIDs, func(ctx context.Context, r remote) (api.Project, error) {
		project, err := f.newProject(r.args[0], branch, r.args[1])
		if err != nil {
			return api.Project{}, err
		}
		made, err := r.AddProject(ctx, project, f.key)
		tellDuplicate(made.Duplicate, made.State)
		return made, err
	})
	f.register(cmd, "workspace")
	f.registerParent(cmd)
	cmd.Flags().Var(once{&branch}, "branch", "the `name` of the branch to start from (default: the repository's own)")
	return cmd
}

func (f *taskFlags) newProject(repo, branch, prompt string) (api.NewProject, error) {
	repo, err := locateRepo(repo)
	if err != nil {
		return api.NewProject{}, err
	}
	task, err := f.newTask(prompt)
	return api.NewProject{
		Repo: repo, Branch: branch, Prompt: task.Prompt, Agent: task.Agent,
		Title: task.Title, Parent: task.Parent, Priority: task.Priority, Settings: task.Settings, Key: task.Key,
	}, err
}

func projectIDs(p api.Project) (own, task string) { return p.ID, p.Task }

// locateRepo makes a path absolute. As for git, a colon before the first slash marks a URL.
func locateRepo(repo string) (string, error) {
	first, _, _ := strings.Cut(repo, "/")
	switch {
	case repo == "":
		return "", errors.New("the repository is empty: give a path or a git URL")
	case strings.Contains(first, ":"):
		return repo, nil
	}
	return filepath.Abs(repo)
}

func projectListCommand() *cobra.Command {
	var limit int
	cmd := callCommand("list", "List projects, newest first", printProjects, func(ctx context.Context, r remote) ([]api.Project, error) {
		return newest(limit, func(cursor string, size int) ([]api.Project, string, error) {
			page, err := r.Projects(ctx, api.ProjectFilter{Cursor: cursor, Limit: size})
			return page.Projects, page.Next, err
		})
	})
	registerLimit(cmd, &limit)
	return cmd
}

func watchProject(ctx context.Context, r remote) error {
	project, err := r.Project(ctx, r.args[0])
	if err != nil {
		return err
	}
	return follow(ctx, r, project.Task)
}

func printProjectDiff(ctx context.Context, r remote) error {
	patch, err := r.ProjectDiff(ctx, r.args[0])
	if err != nil {
		return err
	}
	return printFile(r.out, patch)
}

func projectFollowUpCommand() *cobra.Command {
	const short = "Resume a project's session with a further prompt; a PROMPT of - is read from standard input"
	var (
		key    string
		update bool
	)
	cmd := launchCommand("follow-up ID PROMPT", short, projectIDs, func(ctx context.Context, r remote) (api.Project, error) {
		prompt, err := readText(r.args[1], "prompt", api.MaxComment)
		if err != nil {
			return api.Project{}, err
		}
		return r.FollowUp(ctx, r.args[0], api.FollowUp{Prompt: prompt, UpdateBase: update}, key)
	})
	cmd.Flags().BoolVar(&update, "update-base", false, "first merge the source's branch as it is now, and what others have pushed to the project's")
	registerKey(cmd, &key)
	return cmd
}

func projectExportCommand() *cobra.Command {
	var export api.NewExport
	cmd := callCommand("export ID", "Make a project's work a branch in its source repository", printExport, func(ctx context.Context, r remote) (api.Project, error) {
		return r.Export(ctx, r.args[0], export)
	})
	cmd.Flags().Var(once{&export.Branch}, "branch", "the branch's `name` (default: that of the last export, or the project's own)")
	cmd.Flags().Var(once{&export.Side}, "side", "export the side work on this `branch`, as remit project show lists it")
	cmd.Flags().BoolVar(&export.Force, "force", false, "export although the project is not done")
	return cmd
}

func projectRemoveCommand() *cobra.Command {
	var force bool
	cmd := remoteCommand("remove ID", "Remove a project with its clone and its commits", func(ctx context.Context, r remote) error {
		return r.RemoveProject(ctx, r.args[0], force)
	})
	cmd.Flags().BoolVar(&force, "force", false, "remove it although it runs, or has work that is not exported")
	return cmd
}
