package store

import (
	"database/sql"
	"io/fs"
	"strings"
	"testing"
	"time"

	"github.com/pressly/goose/v3"

	"github.com/remit/remit/internal/daemon/api"
)

func testReleasedSchema(t *testing.T, url string) {
	const released = 2
	driver, dialect := "sqlite", goose.DialectSQLite3
	if strings.HasPrefix(url, "postgres") {
		driver, dialect = "pgx", goose.DialectPostgres
	}
	raw, err := sql.Open(driver, url)
	must(t, err)
	files, err := fs.Sub(migrations, "migrations")
	must(t, err)
	old, err := goose.NewProvider(dialect, raw, files, goose.WithTableName("remit_version"))
	must(t, err)
	_, err = old.UpTo(t.Context(), released)
	must(t, err)
	_, err = raw.ExecContext(t.Context(), `INSERT INTO tasks VALUES ('t', 'done', 'a', '', 't', '', 3, 0, '', '{"id": "t"}');
		INSERT INTO projects VALUES ('p', 't', FALSE, '{"id": "p", "root": "t", "head": "work"}')`)
	must(t, err)
	must(t, raw.Close())

	db := open(t, url)
	v, now := db.Read(t.Context()), time.Now()
	for submitter, want := range map[string]int{"": 1, "form": 0} {
		tasks, err := v.Tasks(api.TaskFilter{Submitter: submitter, Limit: 9})
		must(t, err)
		projects, err := v.Projects("", submitter, api.ProjectFilter{Limit: 9})
		if err != nil || len(tasks) != want || len(projects) != want {
			t.Errorf("%q has the tasks %+v and the projects %+v: %v", submitter, tasks, projects, err)
		}
	}
	p, err := v.Project("p")
	must(t, err)
	for want, sync := range []Sync{{At: now, HeldUntil: now.Add(time.Hour)}, {At: now}} {
		if due, err := v.DueProjects(now, 9); err != nil || len(due) > 0 {
			t.Errorf("%q are due: %v", due, err)
		}
		p.Sync = sync
		must(t, db.Write(t.Context(), func(tx *Tx) error { return tx.SaveProject(p) }))
		if due, err := v.DueProjects(now, 9); err != nil || len(due) != want || p.Head != "work" {
			t.Errorf("%q are due after %+v: %v", due, p, err)
		}
	}
}
