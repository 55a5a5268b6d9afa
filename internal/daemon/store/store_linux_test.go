package store

import (
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"testing"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/test/pgtest"
)

func TestBothDatabases(t *testing.T) {
	server, err := pgtest.New("fsync=off")
	must(t, err)
	t.Cleanup(func() { must(t, server.Close()) })
	for name, test := range map[string]func(*testing.T, string){
		"a later version is refused":   testLaterVersion,
		"a failed write leaves no job": testRollback,
		"a beat keeps a lease":         testLease,
		"bad data is no outage":        testPermanent,
		"the release's database opens": testReleasedSchema,
		"lost jobs are found":          testUnclaimedJobs,
	} {
		t.Run(name+"/sqlite", func(t *testing.T) { test(t, filepath.Join(t.TempDir(), "remitd.db")) })
		t.Run(name+"/postgres", func(t *testing.T) {
			url, err := server.NewDatabase(t.Context())
			must(t, err)
			test(t, url)
		})
	}
}

func newTask() *Task { return &Task{Task: api.Task{ID: "task", Priority: api.DefaultPriority}} }

func testLaterVersion(t *testing.T, url string) {
	db := open(t, url)
	must(t, db.Write(t.Context(), func(tx *Tx) error {
		return tx.exec(`INSERT INTO remit_version (version_id, is_applied) VALUES (9999, TRUE)`)
	}))
	must(t, db.Close())
	wantRefused(t, url, "upgrade remitd")
}

func testRollback(t *testing.T, url string) {
	db, task, refusal := open(t, url), newTask(), errors.New("no")
	err := db.Write(t.Context(), func(tx *Tx) error {
		must(t, errors.Join(tx.Enqueue(task), tx.SaveTask(task)))
		return refusal
	})
	left, countErr := first(values[int](db.Read(t.Context()), `SELECT (SELECT count(*) FROM river_job) + (SELECT count(*) FROM tasks)`))
	must(t, countErr)
	if !errors.Is(err, refusal) || left > 0 {
		t.Errorf("the write gave %v, and left %d rows", err, left)
	}
}

func testLease(t *testing.T, url string) {
	db, seen := open(t, url), Lease{Task: "task", Run: 1}
	must(t, db.Write(t.Context(), func(tx *Tx) error { return errors.Join(tx.SaveTask(newTask()), tx.TakeLease(seen)) }))
	_, err := db.Beat(t.Context(), seen.Task, seen.Run)
	must(t, err)
	for _, want := range []bool{false, true} {
		must(t, db.Write(t.Context(), func(tx *Tx) error {
			expired, err := tx.ExpireLease(seen)
			if expired != want {
				t.Errorf("as seen at beat %d, it expired: %v", seen.Beat, expired)
			}
			return err
		}))
		seen.Beat++
	}
	if _, err := db.Beat(t.Context(), seen.Task, seen.Run); !errors.Is(err, ErrNotFound) {
		t.Errorf("a beat after the end gave %v", err)
	}
}

func testUnclaimedJobs(t *testing.T, url string) {
	db, task := open(t, url), newTask()
	var want []Job
	must(t, db.Write(t.Context(), func(tx *Tx) error {
		must(t, errors.Join(tx.Enqueue(task), tx.SaveTask(task), tx.TakeLease(Lease{Task: task.ID, Job: task.Job})))
		must(t, tx.Enqueue(task))
		want = append(want, Job{ID: task.Job}) // Its run ended, and River never heard.
		must(t, errors.Join(tx.Enqueue(task), tx.SaveTask(task)))
		want = append(want, Job{ID: task.Job, Task: task.ID})
		return errors.Join(tx.exec(`UPDATE river_job SET state = 'running'`), tx.Enqueue(newTask()))
	}))
	got, err := db.Read(t.Context()).UnclaimedJobs()
	slices.SortFunc(got, func(a, b Job) int { return int(a.ID - b.ID) })
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func testPermanent(t *testing.T, url string) {
	db := open(t, url)
	for name, change := range map[string]func(*Tx) error{
		"a lease without its task": func(tx *Tx) error { return tx.TakeLease(Lease{Task: "none"}) },
		"broken JSON":              func(tx *Tx) error { return tx.SaveAgent(api.Agent{Definition: json.RawMessage("{")}) },
		"a damaged row": func(tx *Tx) error {
			must(t, tx.exec(`INSERT INTO agents (name, doc) VALUES ('qa', '{')`))
			_, err := tx.Agent("qa")
			return err
		},
	} {
		if err := db.Write(t.Context(), change); !IsPermanent(err) {
			t.Errorf("%s gave %v, which passes for an outage", name, err)
		}
	}
	must(t, db.Close())
	if err := db.CheckWritable(t.Context()); err == nil || IsPermanent(err) {
		t.Errorf("a lost connection gave %v, want an outage", err)
	}
}
