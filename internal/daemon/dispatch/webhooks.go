package dispatch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/store"
	"github.com/remit/remit/internal/daemon/webhook"
)

// The limits of webhooks: their number, and the bytes of a URL.
const (
	maxWebhooks   = 20
	maxWebhookURL = 2000
)

// AddWebhook keeps a webhook. Its secret is in the result, and in no later one.
func (d *Dispatcher) AddWebhook(ctx context.Context, c Caller, n api.NewWebhook) (hook api.Webhook, err error) {
	if err := c.need(api.Administrator); err != nil {
		return hook, err
	}
	n.URL = strings.TrimSpace(n.URL)
	if target, err := url.Parse(n.URL); err != nil || target.Scheme != "http" && target.Scheme != "https" || target.Hostname() == "" || len(n.URL) > maxWebhookURL {
		return hook, invalid("url is no http or https URL of at most %d bytes: give one such as https://chat.example.test/hook", maxWebhookURL)
	}
	for _, event := range n.Events {
		if !slices.Contains(api.NoticeTypes(), event) {
			return hook, invalid("%.40q is no event: use some of %v", event, api.NoticeTypes())
		}
	}
	if n.Format != "" && n.Format != api.ChatFormat {
		return hook, invalid("format is %.40q: use chat, or leave it out", n.Format)
	}
	hook = api.Webhook{ID: record.NewID(), NewWebhook: n, Secret: webhook.NewSecret(), CreatedBy: c.Name, Created: now()}
	return hook, d.db.Write(ctx, func(tx *store.Tx) error {
		all, err := tx.Webhooks()
		if err != nil {
			return err
		} else if len(all) >= maxWebhooks {
			return conflict("there are %d webhooks, which is the limit: remove one", maxWebhooks)
		}
		return tx.SaveWebhook(hook)
	})
}

// Webhooks lists the webhooks. Their URLs are often credentials, so only an administrator may.
func (d *Dispatcher) Webhooks(ctx context.Context, c Caller) (list api.Webhooks, err error) {
	if err = c.need(api.Administrator); err == nil {
		list.Webhooks, err = d.db.Read(ctx).Webhooks()
	}
	for i := range list.Webhooks {
		list.Webhooks[i].Secret = ""
	}
	return list, err
}

// DeleteWebhook removes a webhook. What was not yet delivered to it is dropped.
func (d *Dispatcher) DeleteWebhook(ctx context.Context, c Caller, id string) error {
	if err := c.need(api.Administrator); err != nil {
		return err
	}
	return d.db.Write(ctx, func(tx *store.Tx) error {
		if _, err := tx.Webhook(id); err != nil {
			return missing(err, "webhook", id, "remit webhook list")
		}
		return tx.DeleteWebhook(id)
	})
}

// notify queues a notice of t for each webhook that wants its type.
func notify(tx *store.Tx, t *store.Task, kind api.NoticeType) error {
	if !slices.Contains(api.NoticeTypes(), kind) {
		return nil
	}
	data := api.NoticeData{Task: t.Task}
	if t.Project != "" {
		p, err := tx.Project(t.Project)
		if err != nil {
			return err
		}
		data.PullRequest = p.PullRequest
	}
	notice, err := json.Marshal(api.Notice{Type: kind, Timestamp: now(), Data: data})
	if err != nil {
		return err
	}
	hooks, err := tx.Webhooks()
	for _, hook := range hooks {
		if err == nil && (len(hook.Events) == 0 || slices.Contains(hook.Events, kind)) {
			err = tx.EnqueueNotice(store.NoticeJob{ID: "msg_" + record.NewID(), Webhook: hook.ID, Notice: notice})
		}
	}
	return err
}

// sendNotice makes one try. After an error the queue tries again.
func (d *Dispatcher) sendNotice(ctx context.Context, job store.NoticeJob) error {
	hook, err := d.db.Read(ctx).Webhook(job.Webhook)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	var notice api.Notice
	if err = cmp.Or(err, json.Unmarshal(job.Notice, &notice)); err != nil {
		return err
	}
	notice.Data.URL = d.taskURL(notice.Data.Task.ID)
	why, failure := "", webhook.Send(ctx, hook, job.ID, notice)
	if failure != nil {
		why = failure.Error()
		d.log.Warn("a webhook's delivery failed", "webhook", hook.ID, "error", why)
	}
	if why == hook.Error {
		return failure
	}
	err = d.db.Write(d.alive, func(tx *store.Tx) error {
		hook, err := tx.Webhook(job.Webhook)
		if err != nil {
			return err
		}
		hook.Error = why
		return tx.SaveWebhook(hook)
	})
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		d.log.Warn("cannot note a webhook's delivery", "webhook", hook.ID, "error", err.Error())
	}
	return failure
}
