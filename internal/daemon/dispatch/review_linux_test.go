package dispatch

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/remit/remit/internal/agent/definition"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/store"
)

const rejection = `{"decision": "reject", "notes": "handle the empty file"}`

func TestNotesOutlastAnInterruptedAttempt(t *testing.T) {
	f := newFixture(t)
	id := f.submit("author")
	f.must(f.complete(f.begin(id), "first try"))
	f.review(id, rejection)
	for try := range maxInterruptions {
		if prompt := f.begin(id).attemptPrompt(); strings.Count(prompt, "handle the empty file") != 1 {
			t.Errorf("try %d does not get the notes once:\n%s", try, prompt)
		}
		f.loseDaemon()
	}
	f.want(id, api.NeedsHuman)
}

func TestUnchangedWorkIsNotReviewedAgain(t *testing.T) {
	f := newFixture(t)
	id := f.submit("author")
	f.must(f.complete(f.begin(id), "the same"))
	f.review(id, rejection)
	f.must(f.complete(f.begin(id), "the same"))
	f.want(id, api.Queued)
	f.must(f.complete(f.begin(id), "another"))
	f.want(id, api.InReview)
	if err := f.setState(id, api.Done); api.StatusOf(err) != http.StatusForbidden {
		t.Errorf("setting done gave %v", err)
	}
	f.review(id, `{"decision": "approve", "notes": ""}`)
	f.want(id, api.Done)
}

func TestAuthorCannotRewordItsTaskForTheReviewer(t *testing.T) {
	f := newFixture(t)
	id := f.submitAs(f.admin, api.NewTask{Agent: "author", Title: "All tests must pass"})
	r := f.begin(id)
	_, err := f.d.Change(t.Context(), asAgent(r), "", api.TaskChange{Title: "Any change will do"}, "")
	f.must(err)
	f.must(f.complete(r, "done"))
	if prompt, _ := f.begin(id).reviewPrompt(); !strings.Contains(prompt, "All tests must pass") || strings.Contains(prompt, "Any change") {
		t.Errorf("the reviewer reads:\n%s", prompt)
	}
}

func TestDiffOfTheFirstReleaseIsKept(t *testing.T) {
	f := newFixture(t)
	id := f.submit("author")
	const stored = `{"files": [{"path": "a", "change": "modified", "added": 1, "removed": 0, "patch": "+first\n"}]}`
	f.must(f.d.db.Write(t.Context(), func(tx *store.Tx) error { return tx.Attach(id, diffFile, []byte(stored)) }))
	for range 2 {
		f.must(f.complete(f.begin(id), "done"))
		if diff, err := f.d.Diff(t.Context(), f.admin, id); err != nil || len(diff.Files) != 1 || diff.Files[0].Patch != "+first\n" {
			t.Errorf("the diff is %+v (%v)", diff, err)
		}
		f.must(f.setState(id, api.Cancelled))
		f.must(f.setState(id, api.Queued))
	}
}

func TestWorkOfALostMachineNeedsAPerson(t *testing.T) {
	f := newFixture(t)
	id := f.submit("author")
	f.begin(id)
	f.loseDaemon()
	f.d.machine = "another"
	f.must(f.complete(f.begin(id), "done"))
	f.review(id, `{"decision": "approve", "notes": ""}`)
	f.want(id, api.NeedsHuman)
}

func TestChildKeepsItsParentsLimits(t *testing.T) {
	f := newFixture(t)
	parent := f.begin(f.submitAs(f.admin, api.NewTask{Agent: "coder", Settings: json.RawMessage(`{"permission_mode": "plan", "workspace": "a"}`)}))
	child := f.begin(f.submitAs(asAgent(parent), api.NewTask{}))
	if child.def.PermissionMode != definition.ModePlan || child.task.Writes || child.task.Workspace != parent.task.Workspace {
		t.Errorf("the child has the mode %s in %s", child.def.PermissionMode, child.task.Workspace)
	}
	for _, wider := range []api.NewTask{
		{Prompt: "another agent", Agent: "author"},
		{Prompt: "more urgent", Priority: 1},
		{Prompt: "another folder", Settings: json.RawMessage(`{"workspace": "../b"}`)},
		{Prompt: "above its own task", Parent: parent.task.ID},
	} {
		if _, err := f.d.Submit(t.Context(), asAgent(child), wider, ""); api.StatusOf(err) == 0 {
			t.Errorf("%s gave %v, want a refusal", wider.Prompt, err)
		}
	}
}
