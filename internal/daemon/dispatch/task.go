package dispatch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math"
	"net/http"
	"slices"
	"strconv"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/store"
	"github.com/remit/remit/internal/gate/approval"
)

// Tasks returns a page of tasks. An agent gets the children of its task, or of one below it.
func (d *Dispatcher) Tasks(ctx context.Context, c Caller, f api.TaskFilter) (page api.Tasks, err error) {
	v := d.db.Read(ctx)
	if c.run != nil {
		f.Parent = cmp.Or(f.Parent, c.run.task.ID)
		_, err = c.task(v, f.Parent, api.Viewer)
	} else {
		err = c.needForTasks(api.Viewer)
		f.Submitter = cmp.Or(c.submitter(), f.Submitter)
	}
	size, sizeErr := pageSize(f.Limit)
	if err = cmp.Or(err, sizeErr); err != nil {
		return page, err
	}
	if f.State != "" && !slices.Contains(api.States(), f.State) {
		return page, invalid("%.40q is no state: use one of %v", f.State, api.States())
	}
	f.Limit = size + 1
	tasks, err := v.Tasks(f)
	page.Tasks, page.Next = cutPage(tasks, size, func(t api.Task) string { return t.ID })
	return page, err
}

// Task returns a task with all that has happened to it. Of its children, it holds the newest [api.MaxPage].
func (d *Dispatcher) Task(ctx context.Context, c Caller, id string) (api.TaskDetail, error) {
	v := d.db.Read(ctx)
	t, err := c.task(v, id, api.Viewer)
	if err != nil {
		return api.TaskDetail{}, err
	}
	detail := api.TaskDetail{Task: t.Task, Findings: []api.Finding{}, Requests: []*approval.Request{}}
	var in input
	var childrenErr, runsErr, reviewsErr, commentsErr error
	detail.Children, childrenErr = v.Tasks(api.TaskFilter{Parent: t.ID, Limit: api.MaxPage})
	slices.Reverse(detail.Children)
	detail.Runs, runsErr = v.Runs(t.ID)
	detail.Reviews, reviewsErr = reviewsOf(v, t.ID)
	detail.Comments, commentsErr = commentsOf(v, t.ID)
	pending, err := v.PendingRequests(t.ID)
	for _, r := range pending {
		detail.Requests = append(detail.Requests, &r.Request.Request)
	}
	err = cmp.Or(err, childrenErr, runsErr, reviewsErr, commentsErr,
		v.LoadJSON(t.ID, inputFile, &in), v.LoadJSON(t.ID, workFile, &detail.Work), v.LoadJSON(t.ID, findingsFile, &detail.Findings))
	detail.Prompt, detail.FollowUps, detail.Settings = in.Prompt, in.FollowUps, in.Settings
	if err == nil && detail.Work != nil && takesVerdict(t.State) {
		err = d.addChangedSince(v, t, detail.Work)
	}
	return detail, err
}

func (d *Dispatcher) addChangedSince(v store.View, t *store.Task, work *api.Work) error {
	others, err := d.changedSince(v, t)
	work.Others = append(slices.DeleteFunc(work.Others, isSince), others...)
	if api.StatusOf(err) != 0 {
		work.Gaps, err = append(work.Gaps, err.Error()), nil
	}
	return err
}

// historyOf picks from each of a task's events of one type.
func historyOf[T any](v store.View, task string, kind api.EventType, pick func(api.Event) T) ([]T, error) {
	events, err := v.Events(api.EventFilter{Task: task, Type: kind, Limit: math.MaxInt32})
	picked := make([]T, len(events))
	for i, e := range events {
		picked[i] = pick(e)
	}
	return picked, err
}

func reviewsOf(v store.View, task string) ([]api.Review, error) {
	return historyOf(v, task, api.ReviewEvent, func(e api.Event) api.Review { return *e.Review })
}

func recordsOf(v store.View, task string) ([]*record.Record, error) {
	return historyOf(v, task, api.RecordEvent, func(e api.Event) *record.Record { return e.Step.Record })
}

func commentsOf(v store.View, task string) ([]api.Comment, error) {
	return historyOf(v, task, api.CommentEvent, func(e api.Event) api.Comment { return *e.Comment })
}

// Diff returns what a task had changed when its work was last measured.
func (d *Dispatcher) Diff(ctx context.Context, c Caller, id string) (api.Diff, error) {
	v, diff := d.db.Read(ctx), api.Diff{}
	t, err := c.task(v, id, api.Viewer)
	if err == nil {
		err = v.LoadJSON(t.ID, diffFile, &diff)
	}
	return diff, err
}

// Output returns one of the output files of a task's current work.
func (d *Dispatcher) Output(ctx context.Context, c Caller, id, name string) ([]byte, error) {
	v, work := d.db.Read(ctx), api.Work{}
	t, err := c.task(v, id, api.Viewer)
	if err == nil {
		err = v.LoadJSON(t.ID, workFile, &work)
	}
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(work.Outputs, func(o api.Output) bool { return o.Name == name }) {
		return nil, missing(store.ErrNotFound, "output", name, "remit task show "+t.ID)
	}
	return v.Attachment(t.ID, outputPrefix+name)
}

// Report returns the report of a run, or with 0, of the latest attempt that has one.
func (d *Dispatcher) Report(ctx context.Context, c Caller, id string, number int) (json.RawMessage, error) {
	v := d.db.Read(ctx)
	t, err := c.task(v, id, api.Viewer)
	if err != nil {
		return nil, err
	}
	runs, err := v.Runs(t.ID)
	if err != nil {
		return nil, err
	}
	for _, run := range slices.Backward(runs) {
		if run.Number == number || number == 0 && run.Kind == api.AttemptRun {
			if report, err := v.Attachment(t.ID, reportPrefix+strconv.Itoa(run.Number)); !errors.Is(err, store.ErrNotFound) {
				return report, err
			}
		}
	}
	return nil, api.Problemf(http.StatusNotFound, "the task %s has no such report: only a run that ended by itself has one", t.ID)
}
