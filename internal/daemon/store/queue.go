package store

import (
	"context"
	"database/sql"
	"log/slog"
	"time"

	"github.com/riverqueue/river"
)

const queueName = river.QueueDefault

// A Job says that a task wants a run. It carries no authority: whoever gets it
// must still take the task's lease, so a job that comes twice does no harm.
type Job struct {
	ID   int64  `json:"-"`
	Task string `json:"task"`
}

// Kind implements [river.JobArgs].
func (Job) Kind() string { return "task" }

func (db *DB) queueConfig() *river.Config {
	return &river.Config{
		Logger: slog.New(warnings{db.log.Handler().WithAttrs([]slog.Attr{slog.String("part", "queue")})}),
		// An agent has its own time limit. Without one here, River rescues no task's job: see [View.UnclaimedJobs].
		JobTimeout:                  -1,
		RescueStuckJobsAfter:        2 * noticeTimeout,
		FetchCooldown:               river.FetchCooldownMin,
		CompletedJobRetentionPeriod: time.Hour,
	}
}

// warnings drops River's chatter.
type warnings struct{ slog.Handler }

func (w warnings) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && w.Handler.Enabled(ctx, level)
}

// Enqueue gives t a job, which is delivered if the transaction commits. The caller saves t.
func (tx *Tx) Enqueue(t *Task) error {
	return tx.try(func() error {
		inserted, err := tx.db.queue.InsertTx(tx.ctx, tx.tx, Job{Task: t.ID}, &river.InsertOpts{Priority: t.Priority, ScheduledAt: t.RetryAt})
		if err == nil {
			t.Job, tx.enqueued = inserted.Job.ID, true
		}
		return err
	})
}

// DropJob removes a job that nobody will finish.
func (tx *Tx) DropJob(id int64) error { return tx.exec(`DELETE FROM river_job WHERE id = $1`, id) }

// UnclaimedJobs returns the jobs that left the queue and have no run, each with the task
// that still waits for it, if any. One that stays in this list was lost with its daemon.
func (v View) UnclaimedJobs() ([]Job, error) {
	// Most tasks have the job 0, and PostgreSQL would read them all unless told to pass over it.
	return scan(v, func(j *Job) []any { return []any{&j.ID, &j.Task} }, `
		SELECT j.id, coalesce((SELECT id FROM tasks WHERE job = j.id AND job > 0), '') FROM river_job j
		WHERE j.kind = 'task' AND j.state IN ('running', 'retryable', 'cancelled', 'discarded') AND j.id NOT IN (SELECT job FROM leases)`)
}

// Deliveries is a running [DB.Deliver].
type Deliveries struct{ client *river.Client[*sql.Tx] }

// Deliver calls work for each job, at most workers at a time. If work returns
// false, the job goes back to the queue. It calls send for each notice and retry for each event, and again later if they fail.
func (db *DB) Deliver(ctx context.Context, workers int, work func(Job) (taken bool),
	send func(context.Context, NoticeJob) error, retry func(context.Context, EventJob) error,
) (*Deliveries, error) {
	config := db.queueConfig()
	config.Queues, config.Workers = map[string]river.QueueConfig{noticeQueue: {MaxWorkers: noticeWorkers}}, river.NewWorkers()
	river.AddWorker(config.Workers, noticeWorker{send: send})
	river.AddWorker(config.Workers, eventWorker{retry: retry})
	return db.deliver(ctx, config, workers, work)
}

// DeliverOne adds one worker beside those of [DB.Deliver]. It polls, and so takes no connection or notice from them.
func (db *DB) DeliverOne(ctx context.Context, work func(Job) (taken bool)) (*Deliveries, error) {
	config := db.queueConfig()
	config.Queues, config.Workers = map[string]river.QueueConfig{}, river.NewWorkers()
	config.PollOnly, config.LeaderElectionDisabled = true, true
	return db.deliver(ctx, config, 1, work)
}

func (db *DB) deliver(ctx context.Context, config *river.Config, workers int, work func(Job) bool) (*Deliveries, error) {
	if workers > 0 {
		config.Queues[queueName] = river.QueueConfig{MaxWorkers: workers}
	}
	river.AddWorker(config.Workers, river.WorkFunc(func(_ context.Context, job *river.Job[Job]) error {
		if !work(Job{ID: job.ID, Task: job.Args.Task}) {
			return river.JobSnooze(0)
		}
		return nil
	}))
	client, err := river.NewClient(db.driver, config)
	if err != nil {
		return nil, err
	}
	return &Deliveries{client}, client.Start(ctx)
}

// Stop delivers no further job, and waits until the work is over or ctx ends.
func (d *Deliveries) Stop(ctx context.Context) error { return d.client.Stop(ctx) }
