package pgtest

import (
	"os"
	"testing"

	"github.com/jackc/pgx/v5"
)

func TestDataOutlastsAnOutage(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	execute := func(url, statement string) error {
		conn, err := pgx.Connect(t.Context(), url)
		if err != nil {
			return err
		}
		defer conn.Close(t.Context())
		_, err = conn.Exec(t.Context(), statement)
		return err
	}
	s, err := New("fsync=off")
	check(err)
	defer s.Close()
	first, err := s.NewDatabase(t.Context())
	check(err)
	second, err := s.NewDatabase(t.Context())
	check(err)
	check(execute(first, "CREATE TABLE kept ()"))

	check(s.Stop())
	if execute(first, "SELECT 1") == nil {
		t.Error("a stopped server answered")
	}
	check(s.Start())
	check(execute(first, "TABLE kept"))
	if execute(second, "TABLE kept") == nil {
		t.Error("two databases share a table")
	}
	check(s.Close())
	if _, err := os.Stat(s.dir); err == nil {
		t.Errorf("%s is left", s.dir)
	}
}
