package store

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/rivermigrate"
)

//go:embed migrations/*.sql
var migrations embed.FS

// migrate applies remit's migrations, and then River's. Its caller keeps other daemons out.
func (db *DB) migrate(ctx context.Context, dialect goose.Dialect) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	own, err := goose.NewProvider(dialect, db.writer, files, goose.WithTableName("remit_version"))
	if err != nil {
		return err
	}
	found, known, err := own.GetVersions(ctx)
	if err == nil && found > known {
		return fmt.Errorf("the database has version %d, and this remitd reads %d: upgrade remitd", found, known)
	}
	if err == nil {
		_, err = own.Up(ctx)
	}
	var queue *rivermigrate.Migrator[*sql.Tx]
	if err == nil {
		queue, err = rivermigrate.New(db.driver, &rivermigrate.Config{Logger: db.queueConfig().Logger})
	}
	if err == nil {
		_, err = queue.Migrate(ctx, rivermigrate.DirectionUp, nil)
	}
	if cannotWrite(err) {
		return fmt.Errorf("cannot write the database: %w: make room on its disk, and see that it is not read-only", err)
	} else if err != nil {
		return fmt.Errorf("cannot bring the database up to date: %w: give --database an empty database or remitd's own", err)
	}
	return nil
}
