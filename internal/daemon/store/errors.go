package store

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

var errMalformed = errors.New("a document of the database is malformed")

// malformed marks an error of encoding or decoding.
func malformed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", errMalformed, err)
}

// cannotWrite reports whether err lies in a disk that is full, failing or read-only.
func cannotWrite(err error) bool {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		const diskFull, readOnly = "53100", "25006"
		return refusal.Code == diskFull || refusal.Code == readOnly
	}
	refusal, ok := errors.AsType[*sqlite.Error](err)
	return ok && slices.Contains([]int{sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN}, refusal.Code()&0xff)
}

// IsPermanent reports whether err lies in the data, so that to try again is of no use.
func IsPermanent(err error) bool {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		const badData, brokenConstraint, overLimit = "22", "23", "54"
		return slices.ContainsFunc([]string{badData, brokenConstraint, overLimit}, func(class string) bool {
			return strings.HasPrefix(refusal.Code, class)
		})
	}
	if refusal, ok := errors.AsType[*sqlite.Error](err); ok {
		primary := refusal.Code() & 0xff
		return primary == sqlite3.SQLITE_CONSTRAINT || primary == sqlite3.SQLITE_TOOBIG
	}
	return errors.Is(err, errMalformed) || errors.Is(err, ErrNotFound)
}
