package store

import (
	"context"
	"time"

	"github.com/riverqueue/river"

	"github.com/remit/remit/internal/daemon/api"
)

const (
	noticeQueue   = "notices"
	noticeWorkers = 4
	noticeTimeout = 15 * time.Second
	// River waits the fourth power of the tries in seconds, so these span about a day and a half.
	noticeTries = 15
)

// Webhook returns the webhook with the given ID, and its secret.
func (v View) Webhook(id string) (api.Webhook, error) {
	return first(docs[api.Webhook](v, `SELECT doc FROM webhooks WHERE id = $1`, id))
}

// Webhooks returns every webhook with its secret, oldest first.
func (v View) Webhooks() ([]api.Webhook, error) {
	return docs[api.Webhook](v, `SELECT doc FROM webhooks ORDER BY id`)
}

// SaveWebhook inserts or replaces a webhook.
func (tx *Tx) SaveWebhook(w api.Webhook) error {
	return tx.exec(`INSERT INTO webhooks (id, doc) VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET doc = $2`, w.ID, doc{w})
}

// DeleteWebhook removes a webhook.
func (tx *Tx) DeleteWebhook(id string) error {
	return tx.exec(`DELETE FROM webhooks WHERE id = $1`, id)
}

// A NoticeJob is one notice on its way to one webhook.
type NoticeJob struct {
	ID      string `json:"id"`
	Webhook string `json:"webhook"`
	// Notice is JSON. As bytes it may hold a NUL, which PostgreSQL refuses in a job's text.
	Notice []byte `json:"notice"`
}

// Kind implements [river.JobArgs].
func (NoticeJob) Kind() string { return "notice" }

// EnqueueNotice has a notice sent if the transaction commits.
func (tx *Tx) EnqueueNotice(job NoticeJob) error {
	return tx.try(func() error {
		_, err := tx.db.queue.InsertTx(tx.ctx, tx.tx, job, &river.InsertOpts{Queue: noticeQueue, MaxAttempts: noticeTries})
		return err
	})
}

type noticeWorker struct {
	river.WorkerDefaults[NoticeJob]
	send func(context.Context, NoticeJob) error
}

func (w noticeWorker) Work(ctx context.Context, job *river.Job[NoticeJob]) error {
	return w.send(ctx, job.Args)
}

// Timeout also lets River send again what a killed daemon was sending.
func (noticeWorker) Timeout(*river.Job[NoticeJob]) time.Duration { return noticeTimeout }
