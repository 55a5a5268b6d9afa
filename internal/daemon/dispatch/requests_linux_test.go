package dispatch

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/store"
	"github.com/remit/remit/internal/gate/approval"
)

func (f fixture) ask(r *run, command string) *approval.Request {
	f.Helper()
	asked, err := approvalStore{r}.Claim(approval.Request{
		Key: command, Action: action.Action{Digest: command}, Session: "task-" + r.task.ID, Workspace: f.d.folderOf(r.task),
		Scopes: []approval.Scope{approval.Once, approval.Session, approval.Workspace},
	})
	f.must(err)
	return asked
}

func errorOf[T any](_ T, err error) error { return err }

func TestOnlyTheFirstAnswerCounts(t *testing.T) {
	f := newFixture(t)
	r, omar := f.begin(f.submit("coder")), Caller{Name: "omar", Role: api.Operator}
	for want, answers := range map[approval.State][2]func(Caller, string) error{
		approval.Granted: {f.approve, f.refuse},
		approval.Refused: {f.refuse, f.approve},
	} {
		id := f.ask(r, string(want)).ID
		f.must(answers[0](f.admin, id))
		f.must(answers[0](f.admin, id)) // Its reply was lost.
		for _, late := range answers {
			if err := late(omar, id); api.StatusOf(err) != http.StatusConflict || !strings.Contains(err.Error(), "by maria") {
				t.Errorf("a late answer to what is %s gave %v", want, err)
			}
		}
		if got, err := f.d.Request(t.Context(), omar, id); err != nil || got.State != want {
			t.Errorf("the request is %s (%v), want %s", got.State, err, want)
		}
		if got, err := f.d.Revoke(t.Context(), omar, id); err != nil || got.RevokedBy != "omar (remitd)" || got.By != "maria (remitd)" {
			t.Errorf("the revoked request is %+v (%v)", got, err)
		}
	}
}

func (f fixture) approve(c Caller, id string) error {
	return errorOf(f.d.Approve(f.Context(), c, id, api.Answer{}))
}

func (f fixture) refuse(c Caller, id string) error {
	return errorOf(f.d.Refuse(f.Context(), c, id, api.Answer{Note: strings.Repeat("é", approval.MaxText)}))
}

func TestAnswersEndWithTheirTask(t *testing.T) {
	f := newFixture(t)
	r := f.begin(f.submit("coder"))
	f.ask(r, "unanswered")
	f.must(f.refuse(f.admin, f.ask(r, "refused").ID))
	for _, scope := range []string{"once", "session", "workspace"} {
		f.must(errorOf(f.d.Approve(t.Context(), f.admin, f.ask(r, scope).ID, api.Answer{Scope: scope})))
	}
	f.must(f.complete(r, "done"))
	if left, err := f.d.Requests(t.Context(), f.admin, api.RequestFilter{}); err != nil || len(left.Requests) != 1 || left.Requests[0].Scope != approval.Workspace {
		t.Errorf("in force are %+v (%v), want the workspace's grant", left, err)
	}
}

func TestOwnFolderHasNoWorkspaceScope(t *testing.T) {
	f := newFixture(t)
	f.putAgent("loner", "max_turns: 1")
	if scopes := f.ask(f.begin(f.submit("loner")), "make").Scopes; slices.Contains(scopes, approval.Workspace) {
		t.Errorf("the scopes are %v", scopes)
	}
}

func TestExpiredRequestLeavesTheAttemptUnspent(t *testing.T) {
	f := newFixture(t)
	r := f.begin(f.submit("coder"))
	asked := f.ask(r, "make")
	r.waitCutShort.Store(true)
	f.must(r.finish(result{report: &agent.Report{Outcome: agent.TimedOut, Attempts: 1}}, r.concludeAttempt))
	f.must(f.d.expireWaits(t.Context()))
	f.want(r.task.ID, api.WaitingApproval)
	f.must(f.d.db.Write(t.Context(), func(tx *store.Tx) error {
		asked.Expires = now()
		return tx.SaveRequest(&store.Request{Request: api.Request{Request: *asked, Task: r.task.ID}})
	}))
	f.must(f.d.expireWaits(t.Context()))
	if task := f.task(r.task.ID); task.State != api.NeedsHuman || task.Attempts != 0 {
		t.Errorf("the task is %s after %d attempts", task.State, task.Attempts)
	}
}
