//go:build linux

package daemon

import (
	"slices"
	"testing"
	"time"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/test/e2e"
)

func (d *daemon) everySecond(rule api.CatchUp) string {
	d.Helper()
	schedule := api.NewSchedule{Cron: "* * * * * *", Zone: "Europe/Berlin", CatchUp: rule, Task: api.NewTask{Agent: "idle", Prompt: "tick"}}
	return e2e.Must(d.client.AddSchedule(d.Context(), schedule, ""))(d).ID
}

// dueTimes waits for a task that is due after a moment, and returns the due times of all, in order.
func (d *daemon) dueTimes(schedule string, after time.Time) (due []time.Time) {
	d.Helper()
	d.Eventually("a task due after "+after.String(), func() bool {
		due = nil
		for _, task := range d.tasks(api.TaskFilter{Schedule: schedule}) {
			due = append(due, task.Due)
		}
		slices.SortFunc(due, time.Time.Compare)
		return len(due) > 0 && due[len(due)-1].After(after)
	})
	return due
}

func (f *fixture) wantEverySecond(due []time.Time) {
	f.Helper()
	for i := range due[1:] {
		if due[i+1].Sub(due[i]) != time.Second {
			f.Fatalf("want one task for each second, got %v", due)
		}
	}
}

func TestScheduleCatchesUpAfterARestart(t *testing.T) {
	onBothDatabases(t, func(f *fixture, database string) {
		d := f.startDaemon(database)
		d.putScript("idle", "true")
		all, latest := d.everySecond(api.CatchUpAll), d.everySecond(api.CatchUpLatest)
		d.dueTimes(all, time.Time{})
		d.dueTimes(latest, time.Time{})
		d.kill()
		missed := time.Now().Truncate(time.Second).Add(time.Second)
		time.Sleep(time.Until(missed.Add(time.Second))) // Two due times pass with no daemon up.
		d = d.restart()
		back := time.Now()
		f.wantEverySecond(d.dueTimes(all, back))
		if due := d.dueTimes(latest, back); slices.ContainsFunc(due, missed.Equal) {
			f.Errorf("%v was missed and was not the latest, but it is among %v", missed, due)
		}
		d.await(d.tasks(api.TaskFilter{Schedule: latest})[0].ID, api.Done)
	})
}

func TestDaemonsShareASchedule(t *testing.T) {
	f := newFixture(t)
	database := f.postgres()
	first, second, third := f.startDaemon(database), f.elsewhere().startDaemon(database), f.elsewhere().startDaemon(database)
	first.putScript("idle", "true")
	schedule := first.everySecond(api.CatchUpAll)
	second.dueTimes(schedule, time.Now().Add(time.Second))
	first.kill()
	f.wantEverySecond(third.dueTimes(schedule, time.Now()))
}
