package store

import (
	"math"
	"time"

	"github.com/remit/remit/internal/daemon/api"
)

// Schedule returns the schedule with the given ID.
func (v View) Schedule(id string) (api.Schedule, error) {
	return first(docs[api.Schedule](v, `SELECT doc FROM schedules WHERE id = $1`, id))
}

// Schedules returns every schedule, oldest first.
func (v View) Schedules() ([]api.Schedule, error) {
	return docs[api.Schedule](v, `SELECT doc FROM schedules ORDER BY id`)
}

// DueSchedules returns the IDs of the schedules whose next time has come.
func (v View) DueSchedules(now time.Time) ([]string, error) {
	return values[string](v, `SELECT id FROM schedules WHERE next <= $1 ORDER BY next`, now.Unix())
}

// SaveSchedule inserts or replaces a schedule. One without a next time is never due.
func (tx *Tx) SaveSchedule(s api.Schedule) error {
	next := int64(math.MaxInt64)
	if !s.Next.IsZero() {
		next = s.Next.Unix()
	}
	return tx.exec(`INSERT INTO schedules (id, next, doc) VALUES ($1, $2, $3) ON CONFLICT (id) DO UPDATE SET next = $2, doc = $3`, s.ID, next, doc{s})
}

// PostponeSchedule keeps a saved schedule from being due before a time, whatever its next.
func (tx *Tx) PostponeSchedule(id string, until time.Time) error {
	return tx.exec(`UPDATE schedules SET next = $2 WHERE id = $1`, id, until.Unix())
}

// DeleteSchedule removes a schedule. Its tasks stay.
func (tx *Tx) DeleteSchedule(id string) error {
	if err := tx.exec(`DELETE FROM firings WHERE schedule = $1`, id); err != nil {
		return err
	}
	return tx.exec(`DELETE FROM schedules WHERE id = $1`, id)
}

// Fire notes a due time, and reports whether this is its first time. It is not
// after a clock was set back.
func (tx *Tx) Fire(schedule string, due time.Time) (bool, error) {
	n, err := tx.count(`INSERT INTO firings (schedule, due) VALUES ($1, $2) ON CONFLICT (schedule, due) DO NOTHING`, schedule, due.Unix())
	return n > 0, err
}
