package store

import (
	"context"
	"time"

	"github.com/riverqueue/river"

	"github.com/remit/remit/internal/daemon/api"
)

// Repo returns the connected repository with the given ID, and its secret.
func (v View) Repo(id string) (api.Repo, error) {
	return first(docs[api.Repo](v, `SELECT doc FROM repos WHERE id = $1`, id))
}

// Repos returns every connected repository with its secret, oldest first.
func (v View) Repos() ([]api.Repo, error) {
	return docs[api.Repo](v, `SELECT doc FROM repos ORDER BY id`)
}

// SaveRepo inserts or replaces a connected repository.
func (tx *Tx) SaveRepo(r api.Repo) error {
	return tx.exec(`INSERT INTO repos (id, doc) VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET doc = $2`, r.ID, doc{r})
}

// DeleteRepo removes a connected repository.
func (tx *Tx) DeleteRepo(id string) error { return tx.exec(`DELETE FROM repos WHERE id = $1`, id) }

// An EventJob is a forge's event that could not be dealt with when it came, or else the last answer to one.
type EventJob struct {
	Repo string `json:"repo"`
	// Event is JSON. See [NoticeJob].
	Event []byte `json:"event,omitempty"`
	// An answer says in the issue or pull request Thread that Task has come to State.
	Thread int       `json:"thread,omitempty"`
	Task   string    `json:"task,omitempty"`
	State  api.State `json:"state,omitempty"`
}

// Kind implements [river.JobArgs].
func (EventJob) Kind() string { return "forge_event" }

// EventTimeout bounds the work on one event.
const EventTimeout = time.Minute

// EnqueueEvent has an event tried again if the transaction commits, as often as a notice.
func (tx *Tx) EnqueueEvent(job EventJob) error {
	return tx.try(func() error {
		_, err := tx.db.queue.InsertTx(tx.ctx, tx.tx, job, &river.InsertOpts{Queue: noticeQueue, MaxAttempts: noticeTries})
		return err
	})
}

type eventWorker struct {
	river.WorkerDefaults[EventJob]
	retry func(context.Context, EventJob) error
}

func (w eventWorker) Work(ctx context.Context, job *river.Job[EventJob]) error {
	return w.retry(ctx, job.Args)
}

func (eventWorker) Timeout(*river.Job[EventJob]) time.Duration { return EventTimeout }
