package store

import (
	"context"
	"database/sql/driver"
	"strings"

	"modernc.org/sqlite"
)

// maxStatements bounds the statements that one connection keeps compiled.
const maxStatements = 200

// A sqliteFile opens connections that keep their statements. SQLite would
// otherwise spend as long on compiling each as on running it.
type sqliteFile string

func (sqliteFile) Driver() driver.Driver { return new(sqlite.Driver) }

func (f sqliteFile) Connect(context.Context) (driver.Conn, error) {
	conn, err := f.Driver().Open(string(f))
	if err != nil {
		return nil, err
	}
	return &keepingConn{conn.(sqliteConn), map[string]statement{}}, nil
}

type sqliteConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.QueryerContext
	driver.Pinger
	driver.SessionResetter
	driver.Validator
}

type statement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

// A keepingConn must have a query's rows closed before that query runs again. It lets
// a statement that has begun run to its end, which spares a goroutine for each.
type keepingConn struct {
	sqliteConn
	kept map[string]statement
}

// statement returns nil once the connection keeps all that it may.
func (c *keepingConn) statement(ctx context.Context, query string) (statement, error) {
	if s, ok := c.kept[query]; ok || len(c.kept) >= maxStatements {
		return s, nil
	}
	// SQLite compiles a statement anew for each value of a bare limit.
	s, err := c.PrepareContext(ctx, strings.NewReplacer("LIMIT ?", "LIMIT +?", "LIMIT $", "LIMIT +$").Replace(query))
	if err != nil {
		return nil, err
	}
	c.kept[query] = s.(statement)
	return c.kept[query], nil
}

func (c *keepingConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	if s, err := c.statement(ctx, query); err == nil && s != nil {
		return s.ExecContext(context.WithoutCancel(ctx), args)
	}
	return c.sqliteConn.ExecContext(ctx, query, args)
}

func (c *keepingConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	if s, err := c.statement(ctx, query); err == nil && s != nil {
		return s.QueryContext(context.WithoutCancel(ctx), args)
	}
	return c.sqliteConn.QueryContext(ctx, query, args)
}

func (c *keepingConn) Close() error {
	for _, s := range c.kept {
		s.Close()
	}
	return c.sqliteConn.Close()
}
