package dispatch

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/store"
	"github.com/remit/remit/internal/gate/undo"
)

func (f fixture) followUp(c Caller, p api.Project, prompt string) error {
	_, err := f.d.FollowUp(f.Context(), c, p.ID, api.FollowUp{Prompt: prompt}, "")
	return err
}

func TestFollowUpOutlastsARoundAStopAndACrash(t *testing.T) {
	f := newTeam(t)
	p := f.project(f.admin)
	r := f.begin(p.Task)
	f.must(f.followUp(f.admin, p, "Add tests"))
	f.endTurn(r, "scanned")
	f.handBack(f.hear(p.Task, "Add tests", "Scan it"))
	f.hear(p.Task, "Add tests", "Scan it")
	f.loseDaemon()
	f.endTurn(f.hear(p.Task, "Add tests", "Scan it"), "tested")
	f.want(p.Task, api.Done)

	f.must(f.followUp(f.admin, p, "Add docs"))
	f.endTurn(f.hear(p.Task, "Add docs", "Add tests"), "documented")
	f.want(p.Task, api.Done)
}

func TestNoFollowUpIsCutFromAPrompt(t *testing.T) {
	f := newTeam(t)
	p, long := f.project(f.admin), strings.Repeat("x", api.MaxComment)
	for range maxFollowUpText/api.MaxComment - 1 {
		f.must(f.followUp(f.admin, p, long))
	}
	f.wantStatus(f.followUp(f.admin, p, long), http.StatusConflict)
	f.must(f.followUp(f.admin, p, "The last word"))
	r := f.hear(p.Task, "The last word", "left out")
	r.past.work = &api.Work{FollowUps: len(r.input.FollowUps)}
	if prompt, _ := r.reviewPrompt(); !strings.Contains(prompt, "The last word") {
		t.Error("the reviewer does not get the last follow-up")
	}
}

func TestFullestPromptsFit(t *testing.T) {
	// Each such line grows when it is escaped.
	long := strings.Repeat(record.NoteMarker+"\n", agent.MaxPrompt/2/len(record.NoteMarker))
	title := strings.Repeat(`"`, api.MaxTitle)
	work := &api.Work{
		FollowUps: 1, Result: long, Output: []byte(long), Gaps: []string{long},
		Outputs: []api.Output{{Name: "notes"}}, Verification: agent.Verification{Output: long},
	}
	files := api.FileList{Files: slices.Repeat([]undo.FileDiff{{Path: long[:1000], Patch: long[:1000]}}, 500)}
	r := &run{
		task:  new(store.Task),
		input: input{Title: title, Prompt: long[:api.MaxPrompt], FollowUps: []api.Comment{{Text: long[:maxFollowUpText]}}},
		past: past{
			work: work, outputs: map[string][]byte{"notes": []byte(long)}, feedback: []byte(long[:2*promptPart]),
			diff:     api.Diff{FileList: files, Checks: files},
			reviews:  []api.Review{{Verdict: api.Verdict{Decision: api.Reject, Notes: long}}},
			findings: []api.Finding{{Status: api.Open, Summary: long}}, comments: []api.Comment{{Text: long}},
		},
	}
	for range 3 * maxChildren {
		r.past.children = append(r.past.children, child{&store.Task{Task: api.Task{State: api.Done, Title: title, Reason: long}, News: 1}, work})
	}
	review, _ := r.reviewPrompt()
	if attempt := r.attemptPrompt(); max(len(attempt), len(review)) > agent.MaxPrompt {
		t.Errorf("an attempt's prompt has %d bytes and a review's %d, and the limit is %d", len(attempt), len(review), agent.MaxPrompt)
	}
}

func TestWorkThatCannotBeCommittedIsNotRemovedUnasked(t *testing.T) {
	f := newTeam(t)
	p := f.project(f.admin)
	r := f.begin(p.Task)
	res := result{report: &agent.Report{Outcome: agent.Completed}}
	res.measured, res.err = r.measure(nil, res.report)
	if res.err == nil {
		t.Fatal("a clone that was never made has a snapshot")
	}
	f.must(r.finish(res, r.concludeAttempt))
	f.want(p.Task, api.Failed)
	f.wantStatus(f.d.RemoveProject(t.Context(), f.admin, p.ID, false), http.StatusConflict)
}

func TestRemovedProjectKeepsNoConversation(t *testing.T) {
	f := newTeam(t)
	p := f.project(f.admin)
	r := f.begin(p.Task)
	f.must(f.d.RemoveProject(t.Context(), f.admin, p.ID, true))
	f.endTurn(r, "its last words")
	if kept, err := f.d.db.Read(t.Context()).AttachmentOrNil(p.Task, conversationFile); err != nil || kept != nil {
		t.Errorf("the conversation is %q (%v), want none", kept, err)
	}
}

func TestOnlyAPersonRestartsWhatAPersonStopped(t *testing.T) {
	f := newTeam(t)
	worker := asAgent(f.begin(f.submit("worker")))
	p := f.project(worker)
	_, err := f.d.StopProject(f.Context(), worker, p.ID)
	f.must(err)
	f.must(f.followUp(worker, p, "Go on"))
	_, err = f.d.StopProject(f.Context(), f.admin, p.ID)
	f.must(err)
	f.wantStatus(f.followUp(worker, p, "Go on"), http.StatusForbidden)
	f.must(f.followUp(f.admin, p, "Go on"))
}

func TestProjectWithoutASessionHasNothingToExport(t *testing.T) {
	f := newTeam(t)
	p := f.project(f.admin)
	r := f.begin(p.Task)
	if p, err := f.d.Project(t.Context(), f.admin, p.ID); err != nil || p.Unexported {
		t.Errorf("at its start it is %+v (%v)", p, err)
	}
	f.must(r.finish(result{err: errors.New("the source is gone")}, r.concludeAttempt))
	f.must(f.d.RemoveProject(t.Context(), f.admin, p.ID, false))
}
