package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
)

// A View reads the database, inside a transaction or outside.
type View struct {
	postgres bool
	ctx      context.Context
	sql      interface {
		QueryContext(context.Context, string, ...any) (*sql.Rows, error)
		ExecContext(context.Context, string, ...any) (sql.Result, error)
	}
	// failure is nil outside a transaction. Inside, it holds the error of the statement that ended it.
	failure *error
}

// try runs a statement, unless an earlier one has ended the transaction. On a full
// disk SQLite rolls back by itself, and would commit each later statement on its own.
func (v View) try(statement func() error) error {
	if v.failure != nil && *v.failure != nil {
		return *v.failure
	}
	err := statement()
	if err == nil || errors.Is(err, errMalformed) {
		return err
	}
	if err = fmt.Errorf("the database: %w", err); v.failure != nil {
		*v.failure = err
	}
	return err
}

// A doc is a value that is kept as JSON.
type doc struct{ value any }

// bind encodes docs, and replaces the bytes that PostgreSQL refuses in text.
// No stored key holds them, so a lookup by such a string finds nothing.
func bind(args []any) ([]any, error) {
	bound := make([]any, len(args))
	for i, arg := range args {
		if d, ok := arg.(doc); ok {
			data, err := json.Marshal(d.value)
			if err != nil {
				return nil, malformed(err)
			}
			arg = string(data)
		}
		if text, ok := arg.(string); ok {
			arg = strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
		}
		bound[i] = arg
	}
	return bound, nil
}

func (v View) exec(query string, args ...any) error {
	_, err := v.count(query, args...)
	return err
}

// count runs a statement, and returns how many rows it changed.
func (v View) count(query string, args ...any) (changed int64, err error) {
	if args, err = bind(args); err != nil {
		return 0, err
	}
	err = v.try(func() error {
		result, err := v.sql.ExecContext(v.ctx, query, args...)
		if err == nil {
			changed, err = result.RowsAffected()
		}
		return err
	})
	return changed, err
}

// scan returns a query's rows. fields names where each column goes.
func scan[T any](v View, fields func(*T) []any, query string, args ...any) ([]T, error) {
	args, err := bind(args)
	if err != nil {
		return nil, err
	}
	found := []T{}
	err = v.try(func() error {
		rows, err := v.sql.QueryContext(v.ctx, query, args...)
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			var row T
			if err := rows.Scan(fields(&row)...); err != nil {
				return err
			}
			found = append(found, row)
		}
		return rows.Err()
	})
	if err != nil {
		return nil, err
	}
	return found, nil
}

// values returns the rows of a query for one column.
func values[T any](v View, query string, args ...any) ([]T, error) {
	return scan(v, func(row *T) []any { return []any{row} }, query, args...)
}

// docs returns the rows of a query for one column of JSON.
func docs[T any](v View, query string, args ...any) ([]T, error) {
	return scan(v, func(row *T) []any { return []any{doc{row}} }, query, args...)
}

// Scan implements [sql.Scanner].
func (d doc) Scan(column any) error {
	if text, ok := column.(string); ok {
		column = []byte(text)
	}
	data, _ := column.([]byte)
	return malformed(json.Unmarshal(data, d.value))
}

func first[T any](rows []T, err error) (row T, _ error) {
	if err != nil {
		return row, err
	}
	if len(rows) == 0 {
		return row, ErrNotFound
	}
	return rows[0], nil
}

// A filter is a WHERE clause in the making.
type filter struct {
	clause string
	args   []any
}

// add appends a comparison such as "state =", unless value is empty.
func (f *filter) add(comparison, value string) {
	if value != "" {
		f.args = append(f.args, value)
		f.clause += fmt.Sprintf(" AND %s $%d", comparison, len(f.args))
	}
}

// argsFor has PostgreSQL plan the query for these very values. A plan that it
// kept for a common value would read the whole table for a rare one.
func (f *filter) argsFor(v View) []any {
	if v.postgres {
		return append([]any{pgx.QueryExecModeCacheDescribe}, f.args...)
	}
	return f.args
}
