package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riversqlite"

	"github.com/remit/remit/internal/base/state"
)

func (db *DB) openSQLite(ctx context.Context, path string) (err error) {
	if path, err = filepath.Abs(path); err != nil {
		return err
	}
	// A link to the database must lead to the same lock.
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err := db.lockFile(path); err != nil {
		return err
	}
	open := func(connections int, options string) *sql.DB {
		name := url.URL{Scheme: "file", Path: filepath.ToSlash(path), RawQuery: "_pragma=busy_timeout(10000)&" + options}
		return db.adopt(sql.OpenDB(sqliteFile(name.String())), connections)
	}
	db.writer = open(1, "_txlock=immediate&_pragma=journal_mode(WAL)&_pragma=synchronous(NORMAL)&_pragma=foreign_keys(1)")
	db.readers = open(4, "_pragma=query_only(1)")
	driver := soleDriver{riversqlite.New(db.writer), make(chan struct{}, 1)}
	db.driver, db.jobsReady, db.begin = driver, driver.announce, db.beginSQLite
	return db.migrate(ctx, goose.DialectSQLite3)
}

// beginSQLite has its own commit flushed. Beats and River's notes on its jobs
// wait for the next such commit, as a restart makes up for their loss.
func (db *DB) beginSQLite(ctx context.Context) (tx *sql.Tx, end func(), err error) {
	conn, err := db.writer.Conn(ctx)
	if err != nil {
		return nil, nil, err
	}
	if _, err = conn.ExecContext(ctx, `PRAGMA synchronous = FULL`); err == nil {
		tx, err = conn.BeginTx(ctx, nil)
	}
	if err != nil {
		return nil, nil, errors.Join(err, conn.Close())
	}
	return tx, func() {
		_ = tx.Rollback()                                           // It fails after a commit, and adds nothing to another error.
		_, _ = conn.ExecContext(ctx, `PRAGMA synchronous = NORMAL`) // FULL is only slower.
		conn.Close()
	}, nil
}

// lockFile makes the database private, and this daemon its only one. The lock
// has a file of its own, since closing any descriptor of the database would
// drop SQLite's locks.
func (db *DB) lockFile(path string) error {
	var lock *os.File
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if err == nil {
		lock, err = os.OpenFile(path+".lock", os.O_RDWR|os.O_CREATE, 0o600)
	}
	if err != nil {
		return fmt.Errorf("cannot keep the database: %w: give --database a path that you can write", err)
	}
	db.closers = append(db.closers, lock.Close)
	if !state.LockWithin(lock, time.Second) {
		return fmt.Errorf("another remitd uses %s: stop it, or share a PostgreSQL database", path)
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return fmt.Errorf("cannot keep the database: %w: give --database a path that you can write", err)
	}
	return file.Close()
}

// A soleDriver tells River of new jobs in memory, as no other daemon can insert
// any. River's own listener polls, which would delay each start by up to 50 ms.
type soleDriver struct {
	*riversqlite.Driver
	ready chan struct{}
}

func (d soleDriver) announce() {
	select {
	case d.ready <- struct{}{}:
	default:
	}
}

func (soleDriver) SupportsListenNotify() bool { return false }

func (d soleDriver) GetListener(params *riverdriver.GetListenenerParams) riverdriver.Listener {
	return soleListener{d.Driver.GetListener(params), d.ready}
}

type soleListener struct {
	riverdriver.Listener
	ready <-chan struct{}
}

func (l soleListener) WaitForNotification(ctx context.Context) (*riverdriver.Notification, error) {
	select {
	case <-l.ready:
		return &riverdriver.Notification{Topic: "river_insert", Payload: `{"queue": "` + queueName + `"}`}, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
