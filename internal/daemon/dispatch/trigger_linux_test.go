package dispatch

import (
	"os"
	"testing"
	"time"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/forge"
	"github.com/remit/remit/internal/daemon/store"
)

// send has a writer's event come to an outcome, and returns its project.
func (f team) send(e forge.Event, outcome string) (p *store.Project) {
	f.Helper()
	e.ID, e.Title = record.NewID(), "The total is wrong"
	delivery, _, err := f.d.trigger(f.Context(), api.Repo{NewRepo: api.NewRepo{URL: f.repo, Agent: "coder"}}, e)
	if err != nil || delivery.Outcome != outcome {
		f.Fatalf("%+v came to %+v (%v), want %s", e, delivery, err, outcome)
	}
	if delivery.Project != "" {
		p, err = f.d.db.Read(f.Context()).Project(delivery.Project)
		f.must(err)
	}
	return p
}

// find saves what the forge says of a project's pull request.
func (f team) find(p *store.Project, found forge.PullRequest) {
	p.PullRequest = new(api.PullRequest)
	f.must(f.d.db.Write(f.Context(), func(tx *store.Tx) error {
		f.must(tx.SaveProject(p))
		return saveSync(tx, p, &found, false, nil)
	}))
}

func TestNoProjectHoldsAnIssueForEver(t *testing.T) {
	f := newTeam(t)
	label, command := forge.Event{Kind: forge.Labelled, Number: 1}, forge.Event{Kind: forge.Commanded, Number: 1}
	r := f.begin(f.send(label, "started").Task)
	f.send(label, "repeated")
	f.must(r.finish(result{err: os.ErrNotExist}, r.concludeAttempt))

	p := f.send(label, "started")
	f.find(p, forge.PullRequest{Number: 2, State: api.PullRequestOpen})
	r = f.begin(p.Task)
	f.must(r.finish(result{err: os.ErrNotExist}, r.concludeAttempt))
	f.send(label, "repeated")
	f.send(command, "followed_up")

	f.find(p, forge.PullRequest{Number: 2, State: api.PullRequestClosed})
	f.send(forge.Event{Kind: forge.Commanded, Number: 2, OnPullRequest: true, Closed: true}, "refused")
	f.send(command, "started")
}

func TestOnlyASeedThatNoWorkNeedsIsFreed(t *testing.T) {
	f := newTeam(t)
	s, err := f.d.AddSchedule(t.Context(), f.admin, api.NewSchedule{Cron: "@yearly", Project: &api.NewProject{Repo: f.repo, Agent: "coder", Prompt: "Check"}}, "")
	f.must(err)
	daily, err := f.d.Trigger(t.Context(), f.admin, s.ID, "")
	f.must(err)
	own, merged := f.project(f.admin), f.send(forge.Event{Kind: forge.Labelled, Number: 1}, "started")
	kept := map[string]bool{daily.ID: false, own.Task: true, merged.Task: false}
	for id := range kept {
		f.endTurn(f.begin(id), "All is well")
		old := f.task(id)
		old.Updated = old.Updated.Add(-8 * 24 * time.Hour)
		f.must(f.d.db.Write(t.Context(), func(tx *store.Tx) error {
			f.must(tx.SaveTask(old))
			return tx.Attach(id, seedFile, []byte("seed"))
		}))
		f.must(f.d.removeClone(t.Context(), old.Project))
	}
	f.find(merged, forge.PullRequest{Number: 2, State: api.PullRequestMerged})
	for id, want := range kept {
		if seed, err := f.d.db.Read(t.Context()).AttachmentOrNil(id, seedFile); err != nil || (seed != nil) != want {
			t.Errorf("%q has the seed %q (%v)", f.task(id).Title, seed, err)
		}
	}
}
