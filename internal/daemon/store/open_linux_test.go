package store

import (
	"database/sql"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/remit/remit/internal/daemon/api"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, url string) *DB {
	t.Helper()
	db, err := Open(t.Context(), url, slog.New(slog.DiscardHandler))
	must(t, err)
	t.Cleanup(func() { _ = db.Close() }) // A test may have closed it.
	return db
}

func wantRefused(t *testing.T, url, because string) {
	t.Helper()
	db, err := Open(t.Context(), url, slog.New(slog.DiscardHandler))
	if err == nil {
		must(t, db.Close())
	}
	if err == nil || !strings.Contains(err.Error(), because) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("opening %s gave %v, want %q and no password", url, err, because)
	}
}

func TestSQLiteFileServesOneDaemon(t *testing.T) {
	path := filepath.Join(t.TempDir(), "remitd.db")
	first := open(t, path)
	wantRefused(t, "sqlite:"+path, "another remitd uses")
	link := filepath.Join(t.TempDir(), "link.db")
	must(t, os.Symlink(path, link))
	wantRefused(t, link, "another remitd uses")
	must(t, first.Close())
	open(t, path)
}

func TestWhatIsNoDatabase(t *testing.T) {
	notes := filepath.Join(t.TempDir(), "notes.txt")
	must(t, os.WriteFile(notes, []byte(strings.Repeat("not a database\n", 100)), 0o600))
	for url, because := range map[string]string{
		notes:                                    "an empty database or remitd's own",
		":memory:":                               "would not outlast",
		"mysql://maria:hunter2@db.example.test/": "no known kind",
		"host=db.example.test password=hunter2":  "no known kind",
		"postgres://maria:hunter2@db:port/remit": "cannot be read",
	} {
		wantRefused(t, url, because)
	}
}

func TestVersion1OpensWhole(t *testing.T) {
	dump, err := os.ReadFile("testdata/version1.sql")
	must(t, err)
	path := filepath.Join(t.TempDir(), "remitd.db")
	raw, err := sql.Open("sqlite", path)
	must(t, err)
	_, err = raw.ExecContext(t.Context(), string(dump))
	must(t, err)
	must(t, raw.Close())

	db := open(t, path)
	v := db.Read(t.Context())
	// A field that is lost on the way in makes the document differ from the dump's.
	whole := func(value any, err error) {
		t.Helper()
		must(t, err)
		data, err := json.Marshal(value)
		must(t, err)
		if !strings.Contains(string(dump), "'"+string(data)+"'") {
			t.Errorf("the dump does not hold %s", data)
		}
	}
	whole(v.Task("task1"))
	whole(v.Run("task1", 1))
	whole(v.Agent("qa"))
	whole(v.Schedule("schedule1"))
	whole(v.Token("sha256:00"))
	whole(v.Request("request1"))
	if input, err := v.Attachment("task1", "input"); err != nil || !strings.Contains(string(input), "Run the tests") {
		t.Errorf("the input is %s, %v", input, err)
	}
	if spent, err := v.Spent("2026-03-01", "qa"); err != nil || spent != 0.25 {
		t.Errorf("the spend is %v, %v", spent, err)
	}

	jobs := make(chan Job, 1)
	deliveries, err := db.Deliver(t.Context(), 1, func(job Job) bool { jobs <- job; return true }, nil, nil)
	must(t, err)
	if job := <-jobs; job != (Job{ID: 1, Task: "task1"}) {
		t.Errorf("the queue delivers %+v", job)
	}
	must(t, deliveries.Stop(t.Context()))
}

func TestFullDiskCommitsNoPartOfAWrite(t *testing.T) {
	db := open(t, filepath.Join(t.TempDir(), "remitd.db"))
	_, err := db.writer.ExecContext(t.Context(), `PRAGMA max_page_count = 1`) // It keeps the pages that there are.
	must(t, err)
	err = db.Write(t.Context(), func(tx *Tx) error {
		return errors.Join(tx.SaveAgent(api.Agent{Name: strings.Repeat("a", 1<<20)}), tx.SaveTask(newTask()))
	})
	if !cannotWrite(err) || IsPermanent(err) {
		t.Errorf("the write gave %v, want an outage of the disk", err)
	}
	if task, err := db.Read(t.Context()).Task(newTask().ID); !errors.Is(err, ErrNotFound) {
		t.Errorf("the write left %+v (%v)", task, err)
	}
}

func TestEveryWriteIsFlushed(t *testing.T) {
	const full = 2
	db := open(t, filepath.Join(t.TempDir(), "remitd.db"))
	for write := range 3 {
		must(t, db.Write(t.Context(), func(tx *Tx) error {
			mode, err := first(values[int](tx.View, `PRAGMA synchronous`))
			if mode != full {
				t.Errorf("write %d has the mode %d", write, mode)
			}
			return err
		}))
	}
}
