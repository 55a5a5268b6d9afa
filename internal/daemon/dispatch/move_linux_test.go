package dispatch

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/remit/remit/internal/base/fspath"

	"pgregory.net/rapid"

	"github.com/remit/remit/internal/daemon/api"
)

func TestLineGoesByPriorityThenAge(t *testing.T) {
	f := newFixture(t)
	holder := f.begin(f.submit("coder"))
	older, newer := f.submit("coder"), f.submit("coder")
	if newer < older { // IDs of one millisecond are in any order.
		older, newer = newer, older
	}
	line := []string{f.submitAs(f.admin, api.NewTask{Agent: "coder", Priority: 1}), older, newer}
	for i, next := range line {
		f.must(f.complete(holder, "done"))
		for _, later := range line[i+1:] {
			if f.job(later).ID != 0 {
				t.Errorf("turn %d woke a later task", i)
			}
		}
		holder = f.begin(next)
	}
}

func TestCancelledTaskPassesItsTurnOn(t *testing.T) {
	f := newFixture(t)
	holder := f.begin(f.submit("coder"))
	woken, next := f.submitAs(f.admin, api.NewTask{Agent: "coder", Priority: 1}), f.submit("coder")
	f.must(f.complete(holder, "done"))
	f.must(f.setState(woken, api.Cancelled))
	f.begin(next)
}

func TestFoldersNeitherOverlapNorStall(t *testing.T) {
	// Each case makes dozens of transactions, which are slow under the race detector.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "25"} {
		if setting := flag.Lookup(name); setting.Value.String() == setting.DefValue {
			if err := setting.Value.Set(value); err != nil {
				t.Fatal(err)
			}
		}
	}
	f := newFixture(t)
	rapid.Check(t, func(rt *rapid.T) {
		var ids []string
		runs := map[string]*run{}
		step := func(id string) (moved bool) {
			if r := runs[id]; r != nil {
				delete(runs, id)
				f.must(f.complete(r, "done"))
				return true
			}
			job := f.job(id)
			if job.ID == 0 {
				return false
			}
			if r := f.deliver(job); r != nil {
				for _, other := range runs {
					if a, b := r.task.Workspace, other.task.Workspace; fspath.Within(a, b) || fspath.Within(b, a) {
						t.Errorf("%s and %s are written at once", a, b)
					}
				}
				runs[id] = r
			}
			return true
		}
		for _, folder := range rapid.SliceOfN(rapid.SampledFrom([]string{".", "a", "b"}), 2, 4).Draw(rt, "folders") {
			ids = append(ids, f.submitIn(folder))
		}
		for _, n := range rapid.SliceOfN(rapid.IntRange(0, 19), 3, 8).Draw(rt, "steps") {
			if id := ids[n%len(ids)]; n < 16 {
				step(id)
			} else if !f.task(id).State.Ended() {
				f.must(f.setState(id, api.Cancelled))
			}
		}
		for moved := true; moved; {
			moved = false
			for _, id := range ids {
				moved = step(id) || moved
			}
		}
		for _, id := range ids {
			if task := f.task(id); !task.State.Ended() {
				rt.Fatalf("a task stalled: %+v", task)
			}
		}
	})
}

func TestOverlappingLinesAreNotWokenWhole(t *testing.T) {
	f := newFixture(t)
	r := f.begin(f.submitIn("."))
	var waiting []string
	for range 4 {
		waiting = append(waiting, f.submitIn("a"), f.submitIn("."))
	}
	for len(waiting) > 0 {
		f.must(f.complete(r, "done"))
		woken := slices.DeleteFunc(slices.Clone(waiting), func(id string) bool { return f.job(id).ID == 0 })
		if len(woken) == 0 || len(woken) > 2 {
			t.Fatalf("a turn woke %d of %d tasks, want one for each folder", len(woken), len(waiting))
		}
		r = f.begin(woken[0])
		for _, id := range woken[1:] {
			f.deliver(f.job(id))
		}
		waiting = slices.DeleteFunc(waiting, func(id string) bool { return id == r.task.ID })
	}
}

// A mount that hangs must not hold up the claim's transaction, and with it every write.
func TestFolderIsCheckedOutsideTheClaim(t *testing.T) {
	f := newFixture(t)
	id, folder := f.submitIn("a"), filepath.Join(f.workspace, "a")
	f.must(errors.Join(os.Remove(folder), os.Symlink(t.TempDir(), folder)))
	r := f.begin(id)
	f.must(r.finish(r.attempt(), r.concludeAttempt))
	if task := f.task(id); task.State != api.Failed || !strings.Contains(task.Reason, "outside the workspace") {
		t.Errorf("the task is %s: %s", task.State, task.Reason)
	}
}
