package start

import (
	"strings"
	"testing"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
)

func TestOnlyAnOpenRequestWaits(t *testing.T) {
	asked := func(id string) *record.Record {
		return &record.Record{Action: action.FromScript("git push"), Outcome: record.ApprovalUnavailable, Approval: &record.Approval{Request: id}}
	}
	s := Summary{Own: &record.Record{}, Records: []*record.Record{asked("granted-since"), asked("open")}, Pending: []string{"open", "another-session"}}
	var out strings.Builder
	s.Print(&out)
	if !strings.Contains(out.String(), "waiting for an answer: git push (remit approvals open)\n") {
		t.Errorf("got\n%s", out.String())
	}
}
