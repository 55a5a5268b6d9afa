package store

import (
	"time"

	"github.com/remit/remit/internal/daemon/api"
)

// A Task is a task with the dispatcher's own notes on it. What is large is in attachments.
type Task struct {
	api.Task
	Depth int `json:"depth,omitempty"`
	// Writes is set if it may change its workspace, and so needs it to itself.
	Writes bool `json:"writes,omitempty"`
	// Runs is the number of its latest run.
	Runs int `json:"runs,omitempty"`
	// Reviews counts the runs that have tried to review the current work.
	Reviews int `json:"reviews,omitempty"`
	// Interruptions counts the runs in a row that lost their daemon.
	Interruptions int `json:"interruptions,omitempty"`
	// NeededUSD is the least that the last request would have cost which a task's budget refused.
	NeededUSD float64 `json:"needed_usd,omitempty"`
	// BudgetNoticed is the last day on which the webhooks were told that it waits for a daily budget.
	BudgetNoticed string `json:"budget_noticed,omitempty"`
	// Job is the job that it waits for, and Parked what else it waits for.
	Job    int64  `json:"job,omitempty"`
	Parked string `json:"parked,omitempty"`
	// Unmeasured is when an attempt began whose changes are not yet measured.
	Unmeasured time.Time `json:"unmeasured,omitzero"`
	// Interrupted is set if that attempt lost its daemon, and LostRun if it then went on on another machine.
	Interrupted bool `json:"interrupted,omitempty"`
	LostRun     bool `json:"lost_run,omitempty"`
	// PutBack is when the changes of an interrupted attempt were last put back.
	PutBack time.Time `json:"put_back,omitzero"`
	// ToldOfOthers is a digest of the changes by others for which an approval was last refused.
	ToldOfOthers string `json:"told_of_others,omitempty"`
	// Machine is where its latest attempt ran.
	Machine string `json:"machine,omitempty"`
	// News counts the times that it came to rest, or began to wait for an answer.
	News int `json:"news,omitempty"`
	// StoppedByPerson is set if its latest cancellation was no agent's.
	StoppedByPerson bool `json:"stopped_by_person,omitempty"`
	// Resumes is set if its next run goes on with the same attempt.
	Resumes bool `json:"resumes,omitempty"`
	// FollowUpWaits is set if it has a follow-up that no run has got yet.
	FollowUpWaits bool `json:"follow_up_waits,omitempty"`
}

// Task returns the task with the given ID.
func (v View) Task(id string) (*Task, error) {
	return first(docs[*Task](v, `SELECT doc FROM tasks WHERE id = $1`, id))
}

// ActiveTask returns the ID of a schedule's task that is not at rest, or "".
func (v View) ActiveTask(schedule string) (string, error) {
	return first(values[string](v, `SELECT coalesce(min(id), '') FROM tasks
		WHERE schedule = $1 AND state IN ('queued', 'running', 'waiting_approval', 'in_review')`, schedule))
}

// MaybeOpenTasks returns, newest first, the tasks in a schedule's trees but one that are neither cancelled nor done, and its projects' tasks.
func (v View) MaybeOpenTasks(schedule, exceptRoot string, limit int) ([]*Task, error) {
	return docs[*Task](v, `SELECT doc FROM tasks
		WHERE root IN (SELECT id FROM tasks WHERE schedule = $1 AND id <> $2) AND state <> 'cancelled'
		AND (state <> 'done' OR root IN (SELECT root FROM projects WHERE NOT removed))
		ORDER BY id DESC LIMIT $3`, schedule, exceptRoot, limit)
}

// TasksWithRecordsSince returns the newest of the other tasks that have run a command since one was made.
func (v View) TasksWithRecordsSince(id string, limit int) ([]*Task, error) {
	return docs[*Task](v, `SELECT doc FROM tasks WHERE id <> $1 AND id IN
		(SELECT task FROM events WHERE type = 'record' AND id > (SELECT min(id) FROM events WHERE task = $1))
		ORDER BY id DESC LIMIT $2`, id, limit)
}

// Children returns a task's children, oldest first.
func (v View) Children(parent string) ([]*Task, error) {
	return docs[*Task](v, `SELECT doc FROM tasks WHERE parent = $1 ORDER BY id`, parent)
}

// TreeSize counts the tasks with the given root.
func (v View) TreeSize(root string) (int, error) {
	return first(values[int](v, `SELECT count(*) FROM tasks WHERE root = $1`, root))
}

// CountTasks counts the tasks in each state.
func (v View) CountTasks() (map[api.State]int, error) {
	type row struct {
		state api.State
		count int
	}
	rows, err := scan(v, func(r *row) []any { return []any{&r.state, &r.count} }, `SELECT state, count(*) FROM tasks GROUP BY state`)
	counts := map[api.State]int{}
	for _, state := range api.States() {
		counts[state] = 0
	}
	for _, r := range rows {
		counts[r.state] = r.count
	}
	return counts, err
}

// Parked returns the first tasks that wait for the same thing, in the order in which they should run.
func (v View) Parked(waitsFor string, limit int) ([]*Task, error) {
	return docs[*Task](v, `SELECT doc FROM tasks WHERE parked = $1 ORDER BY priority, id LIMIT $2`, waitsFor, limit)
}

// SaveTask inserts or replaces a task.
func (tx *Tx) SaveTask(t *Task) error {
	return tx.exec(`
		INSERT INTO tasks (id, state, agent, parent, root, schedule, priority, job, parked, doc, submitter)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
		ON CONFLICT (id) DO UPDATE SET state = $2, priority = $7, job = $8, parked = $9, doc = $10`,
		t.ID, string(t.State), t.Agent, t.Parent, t.Root, t.Schedule, t.Priority, t.Job, t.Parked, doc{t}, t.Submitter)
}
