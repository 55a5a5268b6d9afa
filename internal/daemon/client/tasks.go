package client

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/remit/remit/internal/daemon/api"
)

// Submit queues a task.
func (c *Client) Submit(ctx context.Context, task api.NewTask, key string) (api.Task, error) {
	return call[api.Task](ctx, c, post("v1", "tasks").with(task).once(key))
}

// Task returns a task with all that has happened to it.
func (c *Client) Task(ctx context.Context, id string) (api.TaskDetail, error) {
	return call[api.TaskDetail](ctx, c, get("v1", "tasks", id))
}

// Tasks returns a page of tasks, newest first.
func (c *Client) Tasks(ctx context.Context, f api.TaskFilter) (api.Tasks, error) {
	return call[api.Tasks](ctx, c, get("v1", "tasks").where("state", string(f.State)).where("agent", f.Agent).
		where("parent", f.Parent).where("root", f.Root).where("schedule", f.Schedule).
		where("q", f.Query).where("since", f.Since).where("until", f.Until).
		where("cursor", f.Cursor).where("limit", f.Limit))
}

// Change updates a task.
func (c *Client) Change(ctx context.Context, id string, change api.TaskChange, key string) (api.Task, error) {
	return call[api.Task](ctx, c, to(http.MethodPatch, "v1", "tasks", id).with(change).once(key))
}

// Comment adds a remark to a task.
func (c *Client) Comment(ctx context.Context, id string, comment api.NewComment, key string) (api.Comment, error) {
	return call[api.Comment](ctx, c, post("v1", "tasks", id, "comments").with(comment).once(key))
}

// Judge gives a person's verdict on a task's work.
func (c *Client) Judge(ctx context.Context, id string, verdict api.NewVerdict, key string) (api.Task, error) {
	return call[api.Task](ctx, c, post("v1", "tasks", id, "verdict").with(verdict).once(key))
}

// Diff returns what a task changed.
func (c *Client) Diff(ctx context.Context, id string) (api.Diff, error) {
	return call[api.Diff](ctx, c, get("v1", "tasks", id, "diff"))
}

// Output returns a file that a task had to write.
func (c *Client) Output(ctx context.Context, id, name string) ([]byte, error) {
	return c.read(ctx, get(append([]string{"v1", "tasks", id, "outputs"}, strings.Split(name, "/")...)...))
}

// Report returns the report of a run. Run 0 is the latest attempt that has one.
func (c *Client) Report(ctx context.Context, id string, run int) (json.RawMessage, error) {
	return call[json.RawMessage](ctx, c, get("v1", "tasks", id, "report").where("run", run))
}

// Records returns a page of the records of a task's actions.
func (c *Client) Records(ctx context.Context, id string, after int64, limit int) (api.Records, error) {
	return call[api.Records](ctx, c, get("v1", "tasks", id, "records").where("after", after).where("limit", limit))
}

// Requests returns a page of the tasks' approval requests, newest first.
func (c *Client) Requests(ctx context.Context, f api.RequestFilter) (api.Requests, error) {
	return call[api.Requests](ctx, c, get("v1", "approvals").where("all", f.All).where("cursor", f.Cursor).where("limit", f.Limit))
}

// Request returns one approval request.
func (c *Client) Request(ctx context.Context, id string) (api.Request, error) {
	return call[api.Request](ctx, c, get("v1", "approvals", id))
}

// Approve grants a request.
func (c *Client) Approve(ctx context.Context, id string, answer api.Answer) (api.Request, error) {
	return call[api.Request](ctx, c, post("v1", "approvals", id, "approve").with(answer))
}

// Refuse refuses a request.
func (c *Client) Refuse(ctx context.Context, id string, answer api.Answer) (api.Request, error) {
	return call[api.Request](ctx, c, post("v1", "approvals", id, "refuse").with(answer))
}

// Revoke ends a grant, forgets a refusal, or withdraws a request.
func (c *Client) Revoke(ctx context.Context, id string) (api.Request, error) {
	return call[api.Request](ctx, c, post("v1", "approvals", id, "revoke"))
}
