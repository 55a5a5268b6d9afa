package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/agent/definition"
	"github.com/remit/remit/internal/agent/envmask"
	"github.com/remit/remit/internal/agent/otlp"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/project"
	"github.com/remit/remit/internal/daemon/store"
	"github.com/remit/remit/internal/daemon/taskdiff"
	"github.com/remit/remit/internal/gate"
)

// A run is one agent session for a task: an attempt, or a review.
type run struct {
	d      *Dispatcher
	log    *slog.Logger
	number int
	kind   api.RunKind
	// task and past are as they were when the run began.
	task  *store.Task
	past  past
	input input
	// author is the task's agent before the task narrowed it, and def the agent that runs.
	author, def definition.Agent
	began       time.Time
	// resumes is set if the run goes on with an attempt that waited. told is what its prompt leaves it knowing.
	resumes bool
	told    memory

	// committed is a project's work, once the agent has left it.
	committed *project.Commits
	// texts is what the commands of a task in a folder have written.
	texts taskdiff.Texts
	// merged is set if the source's changes were taken in for this run, and conflicted if the work still has markers from a merge.
	merged, conflicted bool

	// held ends with the lease, and ctx ends the session, for a reason.
	held        phase
	ctx         context.Context
	end         context.CancelCauseFunc
	mayRunUntil atomic.Pointer[time.Time]
	nudged      chan struct{}
	finishing   atomic.Bool
	steps       stepLog
	activity    activity
	// waiting counts the actions that wait for an answer.
	waiting       int
	releaseWorker func()
	waitingMu     sync.Mutex
	// asksToWait is the agent's wish, and waits whether it has something to wait for.
	asksToWait atomic.Bool
	waits      bool
	// dailyBudgetSpent is set if a daily budget refused a request.
	dailyBudgetSpent atomic.Bool
	// neededUSD is the least cost of a request that another budget refused.
	neededUSD atomic.Pointer[float64]
	// waitCutShort is set if the session ended while an action waited for an answer.
	waitCutShort atomic.Bool
}

// A result is what a run's session came to.
type result struct {
	report *agent.Report
	// err is why there is no report, or why the work could not be measured.
	err      error
	measured *measured
	// others is what changed in a task's files by the end of its review.
	others       []api.OtherChange
	conversation []byte
}

// work takes a job to its end.
func (d *Dispatcher) work(job store.Job) (taken bool) {
	var r *run
	err := d.persist(d.draining, func(tx *store.Tx) (err error) {
		r, err = d.claim(tx, job)
		return err
	})
	if store.IsPermanent(err) {
		r, err = nil, d.abandon(job, err)
	}
	if err != nil || r == nil {
		return err == nil
	}
	r.ctx, r.end = context.WithCancelCause(d.running)
	defer r.end(nil)
	d.count(func(*Stats) { d.runs[r] = true })
	defer d.count(func(*Stats) { delete(d.runs, r) })

	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer r.held.end(nil)
	defer context.AfterFunc(d.alive, func() { r.held.end(errShutdown) })()
	helpers.Go(func() { r.keepLease(r.held) })
	r.steps.start(r)

	r.log.Info("a run began", "kind", r.kind, "agent", r.def.Name, "attempt", r.task.Attempts)
	session, conclude := r.attempt, r.concludeAttempt
	if r.kind == api.ReviewRun {
		session, conclude = r.review, r.concludeReview
	}
	if err := r.finish(session(), conclude); err != nil && !errors.Is(err, errStale) {
		r.log.Error("the run could not be saved", "error", err.Error())
	}
	return true
}

// folderOf returns where a task works on this machine.
func (d *Dispatcher) folderOf(t *store.Task) string {
	if t.Project != "" {
		return d.clones.Dir(t.Project)
	}
	return cmp.Or(t.Workspace, filepath.Join(d.dirs.TaskFolders(), t.ID))
}

// openGate returns the gate of the task's folder, under the given policy.
func (r *run) openGate(policy, session string) (*gate.Gate, error) {
	folder, where := r.d.folderOf(r.task), r.author
	if r.task.Workspace == "" {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return nil, err
		}
	}
	where.Policy, where.Workspace = policy, cmp.Or(where.Workspace, folder)
	opts := gate.Options{Session: session}
	if p := r.past.project; p != nil {
		opts.Origin, opts.CacheKey = r.d.trustedSource(p), "repository "+p.Repo
	}
	g, err := r.d.openGate(where, opts, folder)
	if err == nil && r.task.Workspace != "" && g.Workspace != folder {
		return nil, fmt.Errorf("the folder %s now leads to %s: submit the task again", folder, g.Workspace)
	}
	return g, err
}

// options returns what every session of the dispatcher has.
func (r *run) options(g *gate.Gate, prompt string) agent.Options {
	const requestLife = 24 * time.Hour
	for _, warning := range g.Policy.Warnings() {
		r.log.Warn(warning)
		r.steps.add(agent.Event{Kind: "notice", Time: now(), Text: warning})
	}
	mask := envmask.New(g.Workspace)
	return agent.Options{
		Agent: r.def, Prompt: prompt, Gate: g.WithObserver(r.activity.observer(mask)), Mask: mask, Getenv: r.d.getenv,
		Asking: gate.Asking{Store: approvalStore{r}, Wait: requestLife},
		Lease:  r.timeLeft, Budget: sharedBudget{r}, Progress: r.progress, Tracing: otlp.Start, Postpones: true,
		Warn: func(err error) { r.log.Warn(err.Error()) },
	}
}

func (r *run) progress(e agent.Event) {
	r.activity.note(e)
	if e.Record != nil && r.task.Workspace != "" {
		r.texts.Keep(r.d.dirs.State, e.Record)
	}
	if e.Kind != "cost" {
		r.steps.add(e)
	}
}

// finish saves a run's end in one transaction, and lets conclude move the task on.
func (r *run) finish(res result, conclude func(*store.Tx, *store.Task, result) error) (err error) {
	outcome, why := agent.Failed, ""
	var report []byte
	if res.report != nil {
		outcome, why = res.report.Outcome, res.report.Error
		if report, err = res.report.Marshal(); err != nil {
			return err
		}
	}
	if res.err != nil {
		why = res.err.Error()
	}
	handedBack := (outcome == agent.Cancelled || res.report == nil) && errors.Is(context.Cause(r.ctx), errShutdown)
	if handedBack {
		why = errShutdown.Error()
	}
	if res.err == nil && res.report != nil && res.report.Outage != nil {
		outcome = api.Postponed
	}
	steps := r.steps.stop()
	r.finishing.Store(true)
	var state api.State
	err = r.write(r.d.alive, func(tx *store.Tx, t *store.Task, lease *store.Lease) error {
		defer func() { state = t.State }()
		if res.report == nil && t.Unmeasured.Equal(r.began) {
			t.Unmeasured = time.Time{} // No session began.
		}
		t.Interruptions = 0
		t.NeededUSD = *cmp.Or(r.neededUSD.Load(), new(0.0))
		err := cmp.Or(addSteps(tx, t, steps), res.measured.save(tx, t))
		if err == nil && !handedBack {
			err = r.remember(tx, res.conversation)
		}
		if err == nil && report != nil {
			err = tx.Attach(t.ID, reportPrefix+strconv.Itoa(r.number), report)
		}
		if err == nil {
			_, err = closeRun(tx, t, r.number, string(outcome), why)
		}
		switch {
		case err != nil:
			return err
		case lease.Stopped:
			return move(tx, t, t.State, t.Reason)
		case handedBack:
			return r.requeue(tx, t, why)
		case outcome == api.Postponed:
			return r.postpone(tx, t, res.report)
		}
		return conclude(tx, t, res)
	})
	if err == nil {
		r.d.count(func(s *Stats) { s.Runs[string(outcome)]++ })
		r.log.Info("a run ended", "outcome", outcome, "state", state)
	}
	return err
}
