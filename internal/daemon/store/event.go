package store

import (
	"fmt"
	"time"

	"github.com/remit/remit/internal/daemon/api"
)

// AddEvent appends to a task's history.
func (tx *Tx) AddEvent(t *Task, e api.Event) error {
	e.TaskID = t.ID
	if e.Time.IsZero() {
		e.Time = time.Now().UTC()
	}
	return tx.exec(`INSERT INTO events (id, task, root, type, doc) VALUES ((SELECT coalesce(max(id), 0) + 1 FROM events), $1, $2, $3, $4)`,
		t.ID, t.Root, string(e.Type), doc{e})
}

// Events returns at most f.Limit events, oldest first.
func (v View) Events(f api.EventFilter) ([]api.Event, error) {
	where := filter{args: []any{f.After}}
	where.add("task =", f.Task)
	where.add("root =", f.Root)
	where.add("type =", string(f.Type))
	// The document comes first, as it holds no ID.
	return scan(v, func(e *api.Event) []any { return []any{doc{e}, &e.ID} },
		fmt.Sprintf(`SELECT doc, id FROM events WHERE id > $1 AND task <> '' %s ORDER BY id LIMIT %d`, where.clause, f.Limit), where.args...)
}

// LastEvent returns the ID of the newest event, or 0.
func (v View) LastEvent() (int64, error) {
	return first(values[int64](v, `SELECT coalesce(max(id), 0) FROM events`))
}
