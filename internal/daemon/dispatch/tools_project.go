package dispatch

import (
	"context"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/taskdiff"
)

const projectIDSchema = `"id": {"type": "string", "description": "The project's ID"}`

// projectTools leaves out export and removal, which take a person's command.
func (d *Dispatcher) projectTools(c Caller) []Tool {
	type followUp struct {
		byID
		api.FollowUp
	}
	return []Tool{
		tool("create_project", "Have a coding agent edit, run or explore a repository, in a private clone and a sandbox of its own. It sees only the prompt. A person exports the result.",
			`"repo", "prompt"`, `"repo": {"type": "string", "description": "A path or git URL; for a running agent, one of its repos"},
			"branch": {"type": "string", "description": "The branch to start from"}, "title": {"type": "string"}, `+keySchema+`,
			"prompt": {"type": "string", "description": "All that the coding agent needs to know"},
			"agent": {"type": "string", "description": "The coding agent. A running agent may leave it out if only one of its delegates is a coder."}`,
			func(ctx context.Context, n api.NewProject) (api.Project, error) {
				return d.AddProject(ctx, c, n, c.keyOf(n))
			}),
		readOnly(tool("get_project", "Read a project: its state, commits and task.", `"id"`, projectIDSchema,
			func(ctx context.Context, in byID) (api.Project, error) { return d.Project(ctx, c, in.ID) })),
		readOnly(tool("list_projects", "List projects, newest first. A running agent gets those below its task.", ``, `"cursor": {"type": "string"}`,
			func(ctx context.Context, f api.ProjectFilter) (api.Projects, error) { return d.Projects(ctx, c, f) })),
		tool("follow_up_project", "Give a project's agent a further prompt. It goes on with its conversation and its clone.",
			`"id", "prompt"`, projectIDSchema+`, "prompt": {"type": "string"},
			"update_base": {"type": "boolean", "description": "First merge the source's branch as it is now"}`,
			func(ctx context.Context, in followUp) (api.Project, error) {
				return d.FollowUp(ctx, c, in.ID, in.FollowUp, "")
			}),
		tool("stop_project", "Stop a project's agent. Its work stays.", `"id"`, projectIDSchema,
			func(ctx context.Context, in byID) (api.Project, error) { return d.StopProject(ctx, c, in.ID) }),
	}
}

// inspectionTools take the ID of a task or of a project.
func (d *Dispatcher) inspectionTools(c Caller) []Tool {
	const (
		schema      = `"id": {"type": "string", "description": "A task's or a project's ID"}`
		pagedSchema = schema + `, "after": {"type": "integer", "description": "The next of the page before"}`
		// page keeps most results below maxToolResult.
		page = 10
	)
	type paged struct {
		byID
		After int64 `json:"after"`
	}
	type patch struct {
		Omitted  int      `json:"omitted,omitempty"`
		Unlisted []string `json:"unlisted,omitempty"`
		Diff     string   `json:"diff"`
	}
	taskOf := func(ctx context.Context, id string) string {
		if p, err := d.db.Read(ctx).Project(id); err == nil {
			return p.Task
		}
		return id
	}
	return []Tool{
		readOnly(tool("get_diff", "Read what a task or project has changed, as remit measured it.", ``, schema,
			func(ctx context.Context, in byID) (patch, error) {
				diff, err := d.Diff(ctx, c, taskOf(ctx, in.ID))
				if c.run != nil {
					taskdiff.Fit(diff.Files, maxToolResult/2, "left out for its size")
				}
				return patch{diff.Omitted, diff.Summary(), taskdiff.Text(diff.Files)}, err
			})),
		readOnly(tool("get_records", "Read the records of a task's or project's commands: decisions, blocks and changes.", ``, pagedSchema,
			func(ctx context.Context, in paged) (api.Records, error) {
				return d.Records(ctx, c, taskOf(ctx, in.ID), in.After, page)
			})),
		readOnly(tool("get_log", "Read a task's or project's log: what its agent said, called and was told.", ``, pagedSchema,
			func(ctx context.Context, in paged) (api.Events, error) {
				return d.Events(ctx, c, api.EventFilter{Task: taskOf(ctx, in.ID), Type: api.StepEvent, After: in.After, Limit: page})
			})),
	}
}
