package store

import (
	"context"
	"errors"

	"github.com/remit/remit/internal/daemon/api"
)

// A Lease is one run's right to act for its task.
type Lease struct {
	Task string
	Run  int
	Job  int64
	// Beat grows while the run's daemon lives. No clock is compared across machines.
	Beat int64
	// Stopped tells the run to end, and to leave the task's state alone.
	Stopped bool
}

func leaseFields(l *Lease) []any { return []any{&l.Task, &l.Run, &l.Job, &l.Beat, &l.Stopped} }

// Lease returns a task's lease, or nil.
func (v View) Lease(task string) (*Lease, error) {
	lease, err := first(scan(v, leaseFields, `SELECT task, run, job, beat, stopped FROM leases WHERE task = $1`, task))
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	return &lease, err
}

// Leases returns every lease.
func (v View) Leases() ([]Lease, error) {
	return scan(v, leaseFields, `SELECT task, run, job, beat, stopped FROM leases`)
}

// TakeLease fails if the task has one.
func (tx *Tx) TakeLease(l Lease) error {
	return tx.exec(`INSERT INTO leases (task, run, job, beat, stopped) VALUES ($1, $2, $3, 0, FALSE)`, l.Task, l.Run, l.Job)
}

// StopLease tells a task's run, if it has one, to end.
func (tx *Tx) StopLease(task string) error {
	return tx.exec(`UPDATE leases SET stopped = TRUE WHERE task = $1`, task)
}

// EndLease removes a lease.
func (tx *Tx) EndLease(task string) error { return tx.exec(`DELETE FROM leases WHERE task = $1`, task) }

// ExpireLease removes a lease unless it has changed, and reports whether it did.
func (tx *Tx) ExpireLease(l Lease) (bool, error) {
	n, err := tx.count(`DELETE FROM leases WHERE task = $1 AND run = $2 AND beat = $3 AND stopped = $4`, l.Task, l.Run, l.Beat, l.Stopped)
	return n > 0, err
}

// Beat renews a lease, or gives [ErrNotFound] for one that is lost. It does not wait for its turn to write.
func (db *DB) Beat(ctx context.Context, task string, run int) (stopped bool, err error) {
	return first(values[bool](View{ctx: ctx, sql: db.writer}, `UPDATE leases SET beat = beat + 1 WHERE task = $1 AND run = $2 RETURNING stopped`, task, run))
}

// Runs returns a task's runs, in order.
func (v View) Runs(task string) ([]api.Run, error) {
	return docs[api.Run](v, `SELECT doc FROM runs WHERE task = $1 ORDER BY number`, task)
}

// Run returns one run.
func (v View) Run(task string, number int) (*api.Run, error) {
	return first(docs[*api.Run](v, `SELECT doc FROM runs WHERE task = $1 AND number = $2`, task, number))
}

// SaveRun inserts or replaces a run.
func (tx *Tx) SaveRun(task string, run *api.Run) error {
	return tx.exec(`INSERT INTO runs (task, number, doc) VALUES ($1, $2, $3) ON CONFLICT (task, number) DO UPDATE SET doc = $3`, task, run.Number, doc{run})
}

// A Folder is a path that one task has to itself.
type Folder struct{ Task, Path string }

// Folders returns the folders that are taken.
func (v View) Folders() ([]Folder, error) {
	return scan(v, func(f *Folder) []any { return []any{&f.Task, &f.Path} }, `SELECT task, path FROM folders`)
}

// TakeFolder does nothing for a task that has its folder already.
func (tx *Tx) TakeFolder(f Folder) error {
	return tx.exec(`INSERT INTO folders (task, path) VALUES ($1, $2) ON CONFLICT (task) DO NOTHING`, f.Task, f.Path)
}

// FreeFolder frees a task's folder, if it has one.
func (tx *Tx) FreeFolder(task string) error {
	return tx.exec(`DELETE FROM folders WHERE task = $1`, task)
}
