package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
)

// The keys of the advisory locks. They spell "remit".
const (
	writeLock     int64 = 0x72656d697401
	migrationLock int64 = 0x72656d697402
)

// The sizes of the pools. The listener has one connection more.
const (
	connections      = 6
	queueConnections = 3
)

func (db *DB) openPostgres(ctx context.Context, url string) error {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return errors.New("the database's URL cannot be read: write postgres://USER:PASSWORD@HOST:PORT/NAME") // The cause may quote the password.
	}
	config.MaxConns = 1
	config.ConnConfig.ConnectTimeout = cmp.Or(config.ConnConfig.ConnectTimeout, 5*time.Second)
	open := func(connections int, settings string) *sql.DB {
		pool := stdlib.OpenDB(*config.ConnConfig, stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
			// A daemon that is paused in a transaction must not hold up the others.
			_, err := conn.Exec(ctx, `SET idle_in_transaction_session_timeout = '3s';`+settings)
			return err
		}))
		return db.adopt(pool, connections)
	}
	// River's notes on its jobs need no flush: one that is lost only delivers a job again.
	pool, queuePool := open(connections, ""), open(queueConnections, `SET synchronous_commit = off`)
	listener, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return err
	}
	db.closers = append(db.closers, func() error { listener.Close(); return nil })
	db.Shared, db.readers, db.writer, db.begin = true, pool, pool, db.beginPostgres
	db.driver = riverdatabasesql.NewWithPgxListener(queuePool, listener)

	conn, err := db.awaitPostgres(ctx, config.ConnConfig)
	if err != nil {
		return err
	}
	defer conn.Close(ctx) // That frees the lock.
	if _, err := conn.Exec(ctx, `SELECT pg_advisory_lock($1)`, migrationLock); err != nil {
		return fmt.Errorf("cannot lock the database to bring it up to date: %w", err)
	}
	return db.migrate(ctx, goose.DialectPostgres)
}

func (db *DB) beginPostgres(ctx context.Context) (tx *sql.Tx, end func(), err error) {
	if tx, err = db.writer.BeginTx(ctx, nil); err != nil {
		return nil, nil, err
	}
	end = func() { _ = tx.Rollback() } // It fails after a commit, and adds nothing to another error.
	if _, err = tx.ExecContext(ctx, `SELECT pg_advisory_xact_lock($1)`, writeLock); err != nil {
		end()
	}
	return tx, end, err
}

// awaitPostgres waits for a server that is down, but not for one that says no.
func (db *DB) awaitPostgres(ctx context.Context, config *pgx.ConnConfig) (*pgx.Conn, error) {
	const startingUp = "57P03"
	for tries := 0; ; tries++ {
		conn, err := pgx.ConnectConfig(ctx, config)
		if err == nil {
			return conn, nil
		}
		_, isDown := errors.AsType[net.Error](err)
		if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
			isDown = refusal.Code == startingUp
		}
		if !isDown && !pgconn.Timeout(err) {
			return nil, fmt.Errorf("the database refused: %w: check its URL, and that the database exists", err)
		}
		if tries%30 == 0 {
			db.log.Warn("waiting for the database", "error", err.Error())
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(time.Second):
		}
	}
}
