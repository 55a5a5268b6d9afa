package dispatch

import (
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/daemon/api"
)

// A team has a conductor, a worker, and a repository for their projects.
type team struct {
	fixture
	repo string
}

func newTeam(t *testing.T) team {
	f := team{newFixture(t), t.TempDir()}
	for _, args := range []string{"init -q", "-c user.name=maria -c user.email=maria@example.test commit -q --allow-empty -m first"} {
		git := exec.CommandContext(t.Context(), "git", strings.Fields(args)...)
		git.Dir, git.Env = f.repo, f.d.config.Environ
		f.must(git.Run())
	}
	f.putAgent("worker", "role: worker\ndelegates: [coder]\nrepos: ["+f.repo+"]")
	f.putAgent("conductor", "role: conductor\ndelegates: [worker, coder]\nrepos: ["+f.repo+"]")
	return f
}

func (f team) project(c Caller) api.Project {
	f.Helper()
	p, err := f.d.AddProject(f.Context(), c, api.NewProject{Repo: f.repo, Agent: "coder", Prompt: "Scan it"}, "")
	f.must(err)
	return p
}

func (f team) hire(r *run) string { return f.submitAs(asAgent(r), api.NewTask{Agent: "worker"}) }

// endTurn ends a run as a session does, and keeps its conversation.
func (f fixture) endTurn(r *run, words string) {
	f.Helper()
	r.mustWait()
	report := &agent.Report{Outcome: agent.Completed, Attempts: 1, Result: words, Verification: agent.Verification{Status: agent.NotRun}}
	m := &measured{work: api.Work{Result: words, FollowUps: len(r.input.FollowUps), Verification: report.Verification}}
	f.must(r.finish(result{report: report, measured: m, conversation: []byte(words)}, r.concludeAttempt))
}

func (f fixture) handBack(r *run) {
	f.Helper()
	r.end(errShutdown)
	f.must(r.finish(result{report: &agent.Report{Outcome: agent.Cancelled}, conversation: []byte("cut short")}, r.concludeAttempt))
}

func (f fixture) wantWaiting(id string) {
	f.Helper()
	lease, err := f.d.db.Read(f.Context()).Lease(id)
	if t := f.task(id); err != nil || lease != nil || t.State != api.Running || !t.Waiting || t.Job != 0 {
		f.Fatalf("the task does not wait: %+v, with the lease %v (%v)", t, lease, err)
	}
}

// hear begins a task's next run, whose prompt must have one text and lack another.
func (f fixture) hear(id, has, lacks string) *run {
	f.Helper()
	r := f.begin(id)
	if prompt := r.attemptPrompt(); !strings.Contains(prompt, has) || strings.Contains(prompt, lacks) {
		f.Fatalf("want %q without %q in the prompt:\n%s", has, lacks, prompt)
	}
	return r
}

func (f fixture) wantStatus(err error, status int) {
	f.Helper()
	if api.StatusOf(err) != status {
		f.Fatalf("got %v, want the status %d", err, status)
	}
}

func TestParentHearsEachResultOnce(t *testing.T) {
	f := newTeam(t)
	id := f.submit("conductor")
	r := f.begin(id)
	first, second := f.hire(r), f.hire(r)
	f.endTurn(r, "delegated")
	f.loseDaemon()
	f.wantWaiting(id)

	f.endTurn(f.begin(first), "apples")
	f.handBack(f.hear(id, "apples", "pears"))
	r = f.hear(id, "apples", "pears")
	f.endTurn(f.begin(second), "pears") // It ends while its parent runs.
	f.endTurn(r, "one is left")
	f.endTurn(f.hear(id, "pears", "apples"), "both are in")
	if task := f.task(id); task.State != api.Done || task.Attempts != 1 {
		t.Errorf("the parent is %s after %d attempts, want done after 1", task.State, task.Attempts)
	}
}

func TestAnsweredRequestCostsTheParentNoRun(t *testing.T) {
	f := newTeam(t)
	id := f.submit("worker")
	r := f.begin(id)
	p := f.project(asAgent(r))
	f.endTurn(r, "delegated")
	asker := approvalStore{f.begin(p.Task)}
	f.must(asker.noteWaiting(1))
	f.endTurn(f.hear(id, "is waiting_approval", "is done"), "a person must answer")
	f.wantWaiting(id)

	for _, more := range []int{-1, 1, -1} {
		f.must(asker.noteWaiting(more))
	}
	f.want(id, api.Queued)
	if f.deliver(f.job(id)) != nil {
		t.Fatal("a run began with nothing to hear")
	}
	f.wantWaiting(id)
}

func TestWaitingTaskCanOnlyBeCancelled(t *testing.T) {
	f := newTeam(t)
	id := f.submit("conductor")
	r := f.begin(id)
	worker := f.begin(f.hire(r))
	p := f.project(asAgent(worker))
	f.endTurn(r, "delegated")
	f.endTurn(worker, "delegated")
	f.wantStatus(f.setState(id, api.Queued), http.StatusConflict)
	f.wantStatus(f.setState(id, api.Done), http.StatusForbidden)
	_, err := f.d.Judge(t.Context(), f.admin, id, api.NewVerdict{Verdict: api.Verdict{Decision: api.Approve}}, "")
	f.wantStatus(err, http.StatusConflict)
	f.must(f.setState(id, api.Cancelled))
	for _, id := range []string{id, worker.task.ID, p.Task} {
		if task := f.task(id); task.State != api.Cancelled || task.Waiting || task.Job != 0 {
			t.Errorf("a task outlives the cancellation: %+v", task)
		}
	}
}

func TestWokenCoderWaitsForTheRest(t *testing.T) {
	f := newFixture(t)
	id := f.submit("coder")
	r := f.begin(id)
	first, second := f.submitAs(asAgent(r), api.NewTask{Priority: 3}), f.submitAs(asAgent(r), api.NewTask{Priority: 4})
	r.asksToWait.Store(true)
	f.endTurn(r, "delegated")
	f.endTurn(f.begin(first), "apples")
	f.endTurn(f.hear(id, "apples", "pears"), "one is left")
	f.wantWaiting(id)
	f.endTurn(f.begin(second), "pears")
	f.endTurn(f.hear(id, "pears", "apples"), "both are in")
	f.want(id, api.Done)
}

func TestConductorWaitsForAFinishedWorkersProject(t *testing.T) {
	f := newTeam(t)
	id := f.submit("conductor")
	r := f.begin(id)
	worker := f.begin(f.hire(r))
	p := f.project(asAgent(worker))
	f.endTurn(r, "delegated")
	f.endTurn(worker, "delegated")
	f.endTurn(f.begin(p.Task), "apples")
	f.wantWaiting(id)
	f.endTurn(f.begin(worker.task.ID), "it is scanned")

	r = f.hear(id, "it is scanned", "apples")
	f.must(f.followUp(asAgent(r), p, "Look again"))
	f.endTurn(r, "asked for more")
	f.wantWaiting(id)
	f.endTurn(f.begin(p.Task), "pears")
	f.endTurn(f.hear(id, "pears", "it is scanned"), "that is all")
	f.want(id, api.Done)
}

func TestTreeIsBounded(t *testing.T) {
	f := newFixture(t)
	r := f.begin(f.submit("coder"))
	below := func(parent string) (string, error) {
		task, err := f.d.Submit(t.Context(), asAgent(r), api.NewTask{Prompt: "A part", Parent: parent}, "")
		return task.ID, err
	}
	tree := []string{r.task.ID}
	grow := func(parent string) {
		id, err := below(parent)
		f.must(err)
		tree = append(tree, id)
	}
	for depth := range maxDepth {
		grow(tree[depth])
	}
	_, err := below(tree[maxDepth])
	f.wantStatus(err, http.StatusUnprocessableEntity)
	for range maxChildren - 1 {
		grow(tree[0])
	}
	_, err = below(tree[0])
	f.wantStatus(err, http.StatusForbidden)
	for i := 0; len(tree) < maxTree; i++ {
		grow(tree[maxDepth+1+i/maxChildren])
	}
	_, err = below(tree[1])
	f.wantStatus(err, http.StatusForbidden)
}

func TestRolesStartOnlyWhatTheyMay(t *testing.T) {
	f := newTeam(t)
	for starter, started := range map[string]string{"conductor": "coder", "worker": "coder", "critic": "critic"} {
		c := asAgent(f.begin(f.submit(starter)))
		_, err := f.d.Submit(t.Context(), c, api.NewTask{Agent: started, Prompt: "Read the code"}, "")
		f.wantStatus(err, http.StatusForbidden)
		for _, n := range []api.NewProject{{Repo: f.repo + "/..", Agent: "coder"}, {Repo: f.repo, Agent: "author"}} {
			n.Prompt = "Read the code"
			_, err = f.d.AddProject(t.Context(), c, n, "")
			f.wantStatus(err, http.StatusForbidden)
		}
	}
}
