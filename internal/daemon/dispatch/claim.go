package dispatch

import (
	"errors"
	"time"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/store"
)

// abandon ends a task whose run can never begin, so that it keeps neither a worker nor its folder.
func (d *Dispatcher) abandon(job store.Job, cause error) error {
	d.log.Error("a run cannot begin", "task", job.Task, "error", cause.Error())
	err := d.persist(d.draining, func(tx *store.Tx) error {
		t, err := tx.Task(job.Task)
		if err != nil || t.Job != job.ID {
			return err
		}
		return move(tx, t, api.Failed, clip("it could not start: "+cause.Error(), maxReason))
	})
	if store.IsPermanent(err) {
		return nil // Not even the task can be read, and its job would come back without end.
	}
	return err
}

// claim begins the run that a job asks for. It returns none if the job is out of date, or the task must wait.
func (d *Dispatcher) claim(tx *store.Tx, job store.Job) (*run, error) {
	t, err := tx.Task(job.Task)
	if errors.Is(err, store.ErrNotFound) || err == nil && t.Job != job.ID {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	r := &run{d: d, task: t, number: t.Runs + 1, kind: api.AttemptRun, resumes: t.Resumes, held: newPhase(), nudged: make(chan struct{}, 1), began: now()}
	r.log = d.log.With("task", t.ID, "run", r.number)
	r.renew(time.Now())
	giveUp := api.Failed
	if t.State == api.InReview {
		r.kind, giveUp = api.ReviewRun, api.NeedsHuman
	} else {
		t.FollowUpWaits = false
	}
	if err := r.load(tx.View); api.StatusOf(err) != 0 {
		return nil, move(tx, t, giveUp, "the agent's definition has changed: "+err.Error())
	} else if err != nil {
		return nil, err
	}
	if r.spuriousWakeup() {
		return nil, await(tx, t, r.past.memory)
	}
	if affordable, err := r.checkBudgets(tx, giveUp); err != nil || !affordable {
		return nil, err
	}
	if taken, err := takeFolder(tx, t); err != nil || !taken {
		return nil, err
	}
	return r, r.begin(tx, job)
}

// loadAgent reads the task's agent as it is defined now, and narrows it for the task.
func (r *run) loadAgent(v store.View) (err error) {
	if err := v.LoadJSON(r.task.ID, inputFile, &r.input); err != nil {
		return err
	}
	if r.author, err = loadAgent(v, r.task.Agent); err != nil {
		return err
	}
	if r.def, _, err = r.input.apply(r.author); err != nil {
		return err
	}
	if r.task.Project != "" {
		r.author.Workspace = ""
	}
	if r.def.Role != r.task.Role && r.task.Role != "" {
		return invalid("it has another role: submit the task again")
	}
	if (r.author.Workspace == "") != (r.task.Workspace == "") {
		return invalid("it has another workspace: submit the task again")
	}
	r.task.BudgetUSD = r.def.Budget(r.task.Parent == "")
	return nil
}

// load reads the agents, and what earlier runs left.
func (r *run) load(v store.View) (err error) {
	if err := r.loadAgent(v); err != nil {
		return err
	}
	if r.kind == api.ReviewRun {
		if r.def, err = loadReviewer(v, r.author); err != nil {
			return err
		}
	}
	if err := r.past.load(v, r.task); err != nil {
		return err
	}
	r.told, err = r.past.loadChildren(v, r.task)
	r.told.FollowUps = len(r.input.FollowUps)
	return err
}

func (r *run) begin(tx *store.Tx, job store.Job) error {
	t, state := r.task, api.InReview
	t.RetryAt = time.Time{}
	t.Runs = r.number
	if r.kind == api.ReviewRun {
		t.Reviews++
	} else {
		t.LostRun = t.LostRun || t.Writes && !t.Unmeasured.IsZero() && t.Machine != r.d.machine
		state, t.Machine = api.Running, r.d.machine
		if !r.resumes {
			t.Attempts++
		}
		if t.Unmeasured.IsZero() {
			t.Unmeasured = r.began
		}
	}
	run := &api.Run{Number: r.number, Kind: r.kind, Attempt: t.Attempts, Agent: r.def.Name, Worker: r.d.worker, Started: now()}
	if err := tx.TakeLease(store.Lease{Task: t.ID, Run: r.number, Job: job.ID}); err != nil {
		return err
	}
	if err := move(tx, t, state, ""); err != nil {
		return err
	}
	return publishRun(tx, t, run)
}
