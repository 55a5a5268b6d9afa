package store

import (
	"errors"
	"net/url"
	"path/filepath"
	"strings"
)

// Locate returns the path of a SQLite database, or none for a PostgreSQL URL. It
// refuses, without repeating it, a value whose password a later error would show.
func Locate(database string) (path string, err error) {
	const form = "postgres://USER:PASSWORD@HOST/NAME"
	switch scheme, rest, hasScheme := strings.Cut(database, ":"); {
	case hasScheme && (scheme == "postgres" || scheme == "postgresql"):
		// A / ? or # in a password ends the host early, and leaves the @ behind it.
		u, err := url.Parse(database)
		if err != nil || !strings.HasPrefix(rest, "//") || strings.Contains(u.EscapedPath()+u.Fragment+firstOption(u), "@") {
			return "", errors.New("the database's URL cannot be read: use " + form + ", with special characters percent-encoded")
		}
		return "", nil
	case hasScheme && scheme == "sqlite":
		path = strings.TrimPrefix(rest, "//")
	case !filepath.IsAbs(database) && (strings.HasPrefix(rest, "//") || strings.Contains(rest, "@") || strings.Contains(database, "=")):
		return "", errors.New("the database is of no known kind: use " + form + " or sqlite:PATH")
	default:
		path = database
	}
	if path == "" || path == ":memory:" {
		return "", errors.New("the database would not outlast the daemon: use sqlite:PATH")
	}
	return path, nil
}

// firstOption returns the name that a query starts with. Its values may hold an @.
func firstOption(u *url.URL) string {
	name, _, _ := strings.Cut(u.RawQuery, "=")
	return name
}
