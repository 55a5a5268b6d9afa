package store

import (
	"net/url"
	"strings"
	"testing"
)

func TestLocateFiles(t *testing.T) {
	for database, want := range map[string]string{
		"remitd.db":               "remitd.db",
		"sqlite:///srv/remitd.db": "/srv/remitd.db",
		"sqlite:a=b/remitd.db":    "a=b/remitd.db",
		"/srv/a=b/remitd.db":      "/srv/a=b/remitd.db",
		"postgres:/remit":         "",
		"sqlite:":                 "",
	} {
		if got, err := Locate(database); got != want || (err != nil) != (want == "") {
			t.Errorf("Locate(%q) = %q, %v; want %q", database, got, err, want)
		}
	}
}

// FuzzLocate wants a password to be refused, or read as one, and never to become a part of a name.
func FuzzLocate(f *testing.F) {
	for _, start := range []string{"postgres://", "postgresql://", "postgres:/", "Postgres://", "mysql://", ""} {
		f.Add(start, "")
	}
	for _, inside := range []string{"/", "?", "#", "@", "%2F", "%"} {
		f.Add("postgres://", inside)
	}
	f.Fuzz(func(t *testing.T, start, inside string) {
		if strings.Trim(strings.ToLower(start), "abcdefghijklmnopqrstuvwxyz+:/") != "" || strings.HasPrefix(start, "sqlite:") || strings.HasPrefix(start, "/") ||
			strings.Contains(strings.TrimRight(start, "/"), "/") {
			return
		}
		database := start + "maria:12" + inside + "hunter2@db.example.test/remit"
		path, err := Locate(database)
		if err != nil {
			if strings.Contains(err.Error(), "hunter2") {
				t.Fatalf("%q gives %v", database, err)
			}
			return
		}
		u, err := url.Parse(database)
		if err != nil || path != "" {
			t.Fatalf("%q is the file %q (%v)", database, path, err)
		}
		// A query that gives a value may hold an @ in earnest.
		if password, _ := u.User.Password(); !strings.HasSuffix(password, "hunter2") && !strings.Contains(u.RawQuery, "=") {
			t.Fatalf("%q has the password %q", database, password)
		}
	})
}
