package client

import (
	"context"
	"io"
	"net/http"

	"github.com/remit/remit/internal/daemon/api"
)

// Health fails unless the dispatcher can write to its database.
func (c *Client) Health(ctx context.Context) (api.Health, error) {
	return call[api.Health](ctx, c, get("healthz"))
}

// PutAgent defines or replaces an agent. The body is an agent file, in YAML or JSON, with absolute paths.
func (c *Client) PutAgent(ctx context.Context, name string, body []byte) (api.Agent, error) {
	return call[api.Agent](ctx, c, to(http.MethodPut, "v1", "agents", name).with(body))
}

// Agent returns one agent.
func (c *Client) Agent(ctx context.Context, name string) (api.Agent, error) {
	return call[api.Agent](ctx, c, get("v1", "agents", name))
}

// Agents returns every agent.
func (c *Client) Agents(ctx context.Context) (api.Agents, error) {
	return call[api.Agents](ctx, c, get("v1", "agents"))
}

// DeleteAgent removes an agent.
func (c *Client) DeleteAgent(ctx context.Context, name string) error {
	_, err := c.read(ctx, to(http.MethodDelete, "v1", "agents", name))
	return err
}

// AddSchedule makes a schedule.
func (c *Client) AddSchedule(ctx context.Context, schedule api.NewSchedule, key string) (api.Schedule, error) {
	return call[api.Schedule](ctx, c, post("v1", "schedules").with(schedule).once(key))
}

// Schedule returns one schedule.
func (c *Client) Schedule(ctx context.Context, id string) (api.Schedule, error) {
	return call[api.Schedule](ctx, c, get("v1", "schedules", id))
}

// Schedules returns every schedule.
func (c *Client) Schedules(ctx context.Context) (api.Schedules, error) {
	return call[api.Schedules](ctx, c, get("v1", "schedules"))
}

// ChangeSchedule edits, pauses or resumes a schedule.
func (c *Client) ChangeSchedule(ctx context.Context, id string, change api.ScheduleChange) (api.Schedule, error) {
	return call[api.Schedule](ctx, c, to(http.MethodPatch, "v1", "schedules", id).with(change))
}

// DeleteSchedule removes a schedule.
func (c *Client) DeleteSchedule(ctx context.Context, id string) error {
	_, err := c.read(ctx, to(http.MethodDelete, "v1", "schedules", id))
	return err
}

// Trigger submits a schedule's task now.
func (c *Client) Trigger(ctx context.Context, id, key string) (api.Task, error) {
	return call[api.Task](ctx, c, post("v1", "schedules", id, "trigger").once(key))
}

// AddToken makes a token. Only this answer holds its secret.
func (c *Client) AddToken(ctx context.Context, token api.NewToken) (api.Token, error) {
	return call[api.Token](ctx, c, post("v1", "tokens").with(token))
}

// Tokens returns every token.
func (c *Client) Tokens(ctx context.Context) (api.Tokens, error) {
	return call[api.Tokens](ctx, c, get("v1", "tokens"))
}

// RevokeToken ends a token.
func (c *Client) RevokeToken(ctx context.Context, idOrName string) (api.Token, error) {
	return call[api.Token](ctx, c, to(http.MethodDelete, "v1", "tokens", idOrName))
}

// Spending returns what each agent cost on each of the latest days.
func (c *Client) Spending(ctx context.Context, days int) (api.Spending, error) {
	return call[api.Spending](ctx, c, get("v1", "spend").where("days", days))
}

// AddWebhook makes a webhook. Only this answer holds its secret.
func (c *Client) AddWebhook(ctx context.Context, hook api.NewWebhook) (api.Webhook, error) {
	return call[api.Webhook](ctx, c, post("v1", "webhooks").with(hook))
}

// Webhooks returns every webhook.
func (c *Client) Webhooks(ctx context.Context) (api.Webhooks, error) {
	return call[api.Webhooks](ctx, c, get("v1", "webhooks"))
}

// DeleteWebhook removes a webhook.
func (c *Client) DeleteWebhook(ctx context.Context, id string) error {
	_, err := c.read(ctx, to(http.MethodDelete, "v1", "webhooks", id))
	return err
}

// Connect connects a repository on a forge. Only this answer holds the secret for its webhook.
func (c *Client) Connect(ctx context.Context, repo api.NewRepo) (api.Repo, error) {
	return call[api.Repo](ctx, c, post("v1", "repos").with(repo))
}

// Repos returns every connected repository.
func (c *Client) Repos(ctx context.Context) (api.Repos, error) {
	return call[api.Repos](ctx, c, get("v1", "repos"))
}

// Disconnect removes a connected repository.
func (c *Client) Disconnect(ctx context.Context, id string) error {
	_, err := c.read(ctx, to(http.MethodDelete, "v1", "repos", id))
	return err
}

// Prune removes the tasks that had ended by some time.
func (c *Client) Prune(ctx context.Context, prune api.Prune) (api.Pruned, error) {
	return call[api.Pruned](ctx, c.withoutTimeout(), post("v1", "prune").with(prune))
}

// Backup writes a consistent copy of the database to w.
func (c *Client) Backup(ctx context.Context, w io.Writer) error {
	resp, err := c.withoutTimeout().send(ctx, get("v1", "backup"))
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	_, err = io.Copy(w, resp.Body)
	return err
}
