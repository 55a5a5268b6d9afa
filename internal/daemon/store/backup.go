package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/remit/remit/internal/base/safefile"
)

// tables lists remit's own, each after those that it refers to. River's are left out, as [Tx.requeue] makes the jobs again.
func tables() []string {
	return []string{
		"agents", "tasks", "attachments", "runs", "leases", "folders", "events", "requests", "reservations",
		"spend", "schedules", "firings", "receipts", "tokens", "projects", "webhooks", "repos",
	}
}

// Backup copies the database, as it is at one moment, into a new SQLite file. Writes go on meanwhile.
func (db *DB) Backup(ctx context.Context, path string) (err error) {
	backup, err := Open(ctx, "sqlite:"+path, db.log)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, backup.Close()) }()
	return backup.copyFrom(ctx, db)
}

// Restore fills a database that holds nothing from a backup. It opens a copy in the folder scratch, since opening migrates.
func (db *DB) Restore(ctx context.Context, path, scratch string) (err error) {
	copied := filepath.Join(scratch, "backup.db")
	if err := copyFile(path, copied); err != nil {
		return err
	}
	// A stopped daemon's own file may have its last commits in this one.
	if err := copyFile(path+"-wal", copied+"-wal"); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	backup, err := Open(ctx, "sqlite:"+copied, db.log)
	if err != nil {
		return fmt.Errorf("it is no backup that this remitd reads: %w", cmp.Or(errors.Unwrap(err), err))
	}
	defer func() { err = errors.Join(err, backup.Close()) }()
	if tokens, err := first(values[int](backup.Read(ctx), `SELECT count(*) FROM tokens`)); err != nil || tokens == 0 {
		return cmp.Or(err, errors.New("it holds nothing of remitd's: name a file that remit backup made"))
	}
	return db.copyFrom(ctx, backup)
}

func copyFile(from, to string) error {
	source, err := safefile.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}

// copyFrom is one transaction at each end, without the usual bound on its time.
func (db *DB) copyFrom(ctx context.Context, source *DB) error {
	options := &sql.TxOptions{ReadOnly: true}
	if source.Shared {
		options.Isolation = sql.LevelRepeatableRead
	}
	from, err := source.readers.BeginTx(ctx, options)
	if err != nil {
		return err
	}
	defer from.Rollback() //nolint:errcheck // It only read.
	begun, end, err := db.begin(ctx)
	if err != nil {
		return err
	}
	defer end()
	tx := &Tx{View: View{db.Shared, ctx, begun, new(error)}, db: db, tx: begun}
	for _, table := range tables() {
		if err := tx.copyTable(from, table); err != nil {
			return err
		}
	}
	if err := tx.requeue(); err != nil {
		return err
	}
	return begun.Commit()
}

func (tx *Tx) copyTable(from *sql.Tx, table string) error {
	if n, err := first(values[int](tx.View, `SELECT count(*) FROM `+table)); err != nil {
		return err
	} else if n > 0 && table != "tokens" { // A daemon adds one when it first starts.
		return fmt.Errorf("the database already holds %s: give --database an empty one", table)
	}
	if err := tx.exec(`DELETE FROM ` + table); err != nil {
		return err
	}
	rows, err := from.QueryContext(tx.ctx, `SELECT * FROM `+table) //nolint:gosec // The name is one of remit's own.
	if err != nil {
		return err
	}
	defer rows.Close()
	columns, err := rows.ColumnTypes()
	if err != nil {
		return err
	}
	names, places, row := make([]string, len(columns)), make([]string, len(columns)), make([]any, len(columns))
	for i, column := range columns {
		names[i], places[i], row[i] = column.Name(), fmt.Sprint("$", i+1), cell(column)
	}
	insert := fmt.Sprintf(`INSERT INTO %s (%s) VALUES (%s)`, table, strings.Join(names, ", "), strings.Join(places, ", "))
	for rows.Next() {
		if err := rows.Scan(row...); err != nil {
			return err
		}
		values := make([]any, len(row))
		for i, scanned := range row {
			values[i] = reflect.ValueOf(scanned).Elem().Interface()
		}
		if _, err := tx.tx.ExecContext(tx.ctx, insert, values...); err != nil {
			return err
		}
	}
	return rows.Err()
}

// cell returns where to scan a column, so that either database takes its value.
func cell(column *sql.ColumnType) any {
	switch column.DatabaseTypeName() {
	case "BOOL", "BOOLEAN":
		return new(bool)
	case "BYTEA":
		return new(blob)
	}
	return new(any)
}

// requeue gives a new job to each task that waited for one. The runs that held leases will count as interrupted.
func (tx *Tx) requeue() error {
	if err := tx.exec(`UPDATE leases SET job = 0`); err != nil {
		return err
	}
	waiting, err := docs[*Task](tx.View, `SELECT doc FROM tasks WHERE job > 0 ORDER BY id`)
	for i := 0; i < len(waiting) && err == nil; i++ {
		if err = tx.Enqueue(waiting[i]); err == nil {
			err = tx.SaveTask(waiting[i])
		}
	}
	return err
}

// A blob is never NULL, which SQLite's driver gives for an empty one.
type blob []byte

// Scan implements [sql.Scanner].
func (b *blob) Scan(column any) error {
	data, _ := column.([]byte)
	*b = append(blob{}, data...)
	return nil
}
