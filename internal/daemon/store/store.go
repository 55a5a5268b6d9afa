// Package store is remitd's database, on SQLite or PostgreSQL, with River's
// queue in it.
//
// [Open] it, then query with [DB.Read] and change it with [DB.Write]. Writes
// take turns on both databases, so a transaction never meets another's half-done
// work, and events are numbered in the order of their commits.
package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
)

// ErrNotFound is the error of a query for one row that finds none.
var ErrNotFound = sql.ErrNoRows

// writeTimeout bounds a transaction, so that a connection that hangs is given up.
const writeTimeout = 20 * time.Second

// A DB is an open database.
type DB struct {
	// Shared is set if other daemons may use it too.
	Shared bool

	readers, writer *sql.DB
	driver          riverdriver.Driver[*sql.Tx]
	queue           *river.Client[*sql.Tx]
	log             *slog.Logger
	// begin starts a transaction that has the database to itself, and whose commit is flushed.
	begin func(context.Context) (tx *sql.Tx, end func(), err error)
	// jobsReady, if set, is called after a commit that inserted a job.
	jobsReady func()
	// turn keeps this daemon's writers from filling the pool while they wait.
	turn    chan struct{}
	closers []func() error
	// writeRefused is when the disk last refused a write.
	writeRefused atomic.Pointer[time.Time]

	mu        sync.Mutex
	committed chan struct{}
}

// Open connects to a postgres:// URL, or opens a SQLite file by its path or
// sqlite: URL, and brings the schema up to date.
func Open(ctx context.Context, url string, log *slog.Logger) (*DB, error) {
	path, err := Locate(url)
	if err != nil {
		return nil, err
	}
	db := &DB{log: log, turn: make(chan struct{}, 1), committed: make(chan struct{})}
	if path == "" {
		err = db.openPostgres(ctx, url)
	} else {
		err = db.openSQLite(ctx, path)
	}
	if err == nil {
		db.queue, err = river.NewClient(db.driver, db.queueConfig())
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// adopt sizes a pool, and has it closed with the database.
func (db *DB) adopt(pool *sql.DB, connections int) *sql.DB {
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)
	db.closers = append(db.closers, pool.Close)
	return pool
}

// Close closes the database.
func (db *DB) Close() (err error) {
	for _, closer := range slices.Backward(db.closers) {
		err = errors.Join(err, closer())
	}
	return err
}

// Read returns a view whose every query sees what is committed by then.
func (db *DB) Read(ctx context.Context) View { return View{db.Shared, ctx, db.readers, nil} }

// A Tx is a transaction. It has the database to itself.
type Tx struct {
	View
	db       *DB
	tx       *sql.Tx
	enqueued bool
}

// Write commits what change does, unless it fails.
func (db *DB) Write(ctx context.Context, change func(*Tx) error) error {
	err := db.write(ctx, change)
	if cannotWrite(err) {
		db.writeRefused.Store(new(time.Now()))
	}
	return err
}

func (db *DB) write(ctx context.Context, change func(*Tx) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case db.turn <- struct{}{}:
		defer func() { <-db.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	// A caller that hangs up must not leave the outcome of a commit in doubt.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
	defer cancel()
	begun, end, err := db.begin(ctx)
	if err != nil {
		return fmt.Errorf("the database: %w", err)
	}
	defer end()
	var failure error
	tx := &Tx{View: View{db.Shared, ctx, begun, &failure}, db: db, tx: begun}
	if err := change(tx); err != nil || failure != nil {
		return cmp.Or(failure, err)
	}
	if err := begun.Commit(); err != nil {
		return fmt.Errorf("the database: %w", err)
	}
	if tx.enqueued && db.jobsReady != nil {
		db.jobsReady()
	}
	db.mu.Lock()
	defer db.mu.Unlock()
	close(db.committed)
	db.committed = make(chan struct{})
	return nil
}

const (
	// watchPoll is how soon another daemon's write is noticed.
	watchPoll = 250 * time.Millisecond
	// watchRest keeps a busy daemon's watchers from looking after every commit.
	watchRest = 10 * time.Millisecond
)

// Watch calls look now, and again whenever the database may have changed, until
// look is done or ctx ends.
func (db *DB) Watch(ctx context.Context, look func() (done bool)) error {
	for {
		db.mu.Lock()
		committed := db.committed
		db.mu.Unlock()
		if look() {
			return nil
		}
		time.Sleep(watchRest)
		select {
		case <-committed:
		case <-time.After(watchPoll):
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
}

// CheckWritable fails unless the database takes a write now, and has refused none
// in the last seconds. A nearly full disk can take a small write, and no other.
func (db *DB) CheckWritable(ctx context.Context) error {
	const recently = 3 * time.Second
	if refused := db.writeRefused.Load(); refused != nil && time.Since(*refused) < recently {
		return errors.New("the database: its disk is full or read-only")
	}
	return db.Write(ctx, func(tx *Tx) error {
		return tx.exec(`INSERT INTO health (id, checked) VALUES (1, $1) ON CONFLICT (id) DO UPDATE SET checked = $1`, time.Now().UnixNano())
	})
}
