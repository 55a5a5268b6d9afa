package dispatch

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/store"
)

func TestDueTimeOutlastsAMissingFolder(t *testing.T) {
	f := newFixture(t)
	asked := api.NewSchedule{Cron: "@yearly", Task: api.NewTask{Agent: "coder", Prompt: "Run the tests"}}
	s, err := f.d.AddSchedule(t.Context(), f.admin, asked, "key")
	f.must(err)
	s.Next = s.Next.AddDate(-1, 0, 0)
	f.must(f.d.db.Write(t.Context(), func(tx *store.Tx) error { return tx.SaveSchedule(s) }))
	v := f.d.db.Read(t.Context())

	f.must(os.RemoveAll(f.workspace))
	f.must(f.d.fireSchedules(t.Context()))
	if again, err := f.d.AddSchedule(t.Context(), f.admin, asked, "key"); err != nil || again.ID != s.ID || !strings.Contains(again.Error, "remitd can enter") {
		t.Errorf("a repeat gives %+v, %v", again, err)
	}
	for wait, want := range map[time.Duration]int{0: 0, missedAfter: 1} {
		if due, err := v.DueSchedules(now().Add(wait)); err != nil || len(due) != want {
			t.Errorf("in %s, %v are due (%v), want %d", wait, due, err, want)
		}
	}

	f.must(os.Mkdir(f.workspace, 0o700))
	f.must(f.d.fire(t.Context(), s.ID))
	if tasks, err := v.Tasks(api.TaskFilter{Schedule: s.ID, Limit: 2}); err != nil || len(tasks) != 1 || !tasks[0].Due.Equal(s.Next) {
		t.Errorf("the tasks are %+v (%v), want one due at %v", tasks, err, s.Next)
	}
}
