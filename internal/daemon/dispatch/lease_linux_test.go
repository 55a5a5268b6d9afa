package dispatch

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/store"
)

func TestJobThatComesTwiceBeginsOneRun(t *testing.T) {
	f := newFixture(t)
	job := f.job(f.submit("coder"))
	if first, second := f.deliver(job), f.deliver(job); first == nil || second != nil {
		t.Errorf("the runs are %v and %v, want only the first", first, second)
	}
}

func TestStaleRunIsFenced(t *testing.T) {
	f := newFixture(t)
	id := f.submit("coder")
	stale := f.begin(id)
	f.loseDaemon()
	current := f.begin(id)

	_, comment := f.d.Comment(t.Context(), asAgent(stale), "", api.NewComment{Text: "late"}, "")
	_, child := f.d.Submit(t.Context(), asAgent(stale), api.NewTask{Prompt: "late"}, "")
	_, _, draw := sharedBudget{stale}.Reserve(t.Context(), 1, 1, 1)
	for name, err := range map[string]error{"comment": comment, "child": child, "draw": draw, "end": f.complete(stale, "late")} {
		if !errors.Is(err, errStale) {
			t.Errorf("the stale run's %s gave %v", name, err)
		}
	}
	f.want(id, api.Running)
	f.must(f.complete(current, "on time"))
	if task := f.task(id); task.State != api.Done || task.Attempts != 1 {
		t.Errorf("the task is %s after %d attempts, want done after 1", task.State, task.Attempts)
	}
}

func TestRetryWaitsForTheCancelledRun(t *testing.T) {
	f := newFixture(t)
	id := f.submit("coder")
	r := f.begin(id)
	f.must(f.setState(id, api.Cancelled))
	f.must(f.setState(id, api.Queued))
	if f.job(id).ID != 0 {
		t.Error("the task has a job while its last run lives")
	}
	f.must(f.complete(r, "too late"))
	f.want(id, api.Queued)
	f.begin(id)
}

func TestShutdownDuringTheStartGivesTheAttemptBack(t *testing.T) {
	f := newFixture(t)
	id := f.submit("coder")
	r := f.begin(id)
	r.end(errShutdown)
	f.must(r.finish(result{err: r.ctx.Err()}, r.concludeAttempt))
	if task := f.task(id); task.State != api.Queued || task.Attempts != 0 {
		t.Errorf("the task is %s after %d attempts, want queued after none", task.State, task.Attempts)
	}
}

func TestDamagedTaskFailsAndFreesItsWorker(t *testing.T) {
	f := newFixture(t)
	id := f.submit("coder")
	f.must(f.d.db.Write(t.Context(), func(tx *store.Tx) error { return tx.Attach(id, inputFile, []byte("{")) }))
	if !f.d.work(f.job(id)) {
		t.Error("the job went back to the queue")
	}
	if task := f.task(id); task.State != api.Failed || !strings.Contains(task.Reason, "malformed") {
		t.Errorf("the task is %s: %s", task.State, task.Reason)
	}
}

func TestOnlyAWholeLeaseOfSilenceIsOverdue(t *testing.T) {
	var looks map[store.Lease]int
	silent := store.Lease{Task: "silent"}
	for look := range beatsPerLease + 1 {
		var want []store.Lease
		if look == beatsPerLease {
			want = append(want, silent)
		}
		if got := overdue(&looks, []store.Lease{silent, {Task: "beating", Beat: int64(look)}}); !slices.Equal(got, want) {
			t.Errorf("look %d finds %v overdue, want %v", look, got, want)
		}
	}
}

func TestDaemonTakesOverNoRunOfItsOwn(t *testing.T) {
	f := newFixture(t)
	own, lost := f.begin(f.submitIn("a")), f.begin(f.submitIn("b"))
	f.d.runs[own] = true
	k := &reconciler{Dispatcher: f.d}
	for range beatsPerLease + 1 {
		f.must(k.look(t.Context()))
	}
	f.want(own.task.ID, api.Running)
	f.want(lost.task.ID, api.Queued)
}
