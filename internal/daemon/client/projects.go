package client

import (
	"context"
	"net/http"

	"github.com/remit/remit/internal/daemon/api"
)

// AddProject queues a coding task in a private clone of a repository.
func (c *Client) AddProject(ctx context.Context, project api.NewProject, key string) (api.Project, error) {
	return call[api.Project](ctx, c, post("v1", "projects").with(project).once(key))
}

// Project returns a project.
func (c *Client) Project(ctx context.Context, id string) (api.Project, error) {
	return call[api.Project](ctx, c, get("v1", "projects", id))
}

// Projects returns a page of projects, newest first.
func (c *Client) Projects(ctx context.Context, f api.ProjectFilter) (api.Projects, error) {
	return call[api.Projects](ctx, c, get("v1", "projects").where("cursor", f.Cursor).where("limit", f.Limit))
}

// ProjectDiff returns a project's work as a patch that git apply takes.
func (c *Client) ProjectDiff(ctx context.Context, id string) ([]byte, error) {
	return c.read(ctx, get("v1", "projects", id, "diff"))
}

// FollowUp resumes a project's session with a further prompt.
func (c *Client) FollowUp(ctx context.Context, id string, followUp api.FollowUp, key string) (api.Project, error) {
	return call[api.Project](ctx, c, post("v1", "projects", id, "follow-up").with(followUp).once(key))
}

// StopProject cancels a project's task, and keeps its work.
func (c *Client) StopProject(ctx context.Context, id string) (api.Project, error) {
	return call[api.Project](ctx, c, post("v1", "projects", id, "stop"))
}

// Export makes a project's work a branch in its source.
func (c *Client) Export(ctx context.Context, id string, export api.NewExport) (api.Project, error) {
	return call[api.Project](ctx, c, post("v1", "projects", id, "export").with(export))
}

// RemoveProject removes a project. One that runs or has unexported work needs force.
func (c *Client) RemoveProject(ctx context.Context, id string, force bool) error {
	_, err := c.read(ctx, to(http.MethodDelete, "v1", "projects", id).where("force", force))
	return err
}
