package dispatch

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/cron"
	"github.com/remit/remit/internal/daemon/store"
)

const maxSchedules = 1000

// AddSchedule keeps a schedule. Its task is checked now, and again at each due time.
func (d *Dispatcher) AddSchedule(ctx context.Context, c Caller, n api.NewSchedule, key string) (s api.Schedule, err error) {
	if err := c.need(api.Operator); err != nil {
		return s, err
	}
	n.Zone, n.CatchUp = cmp.Or(n.Zone, "UTC"), cmp.Or(n.CatchUp, api.CatchUpLatest)
	spec, err := checkSchedule(n)
	if err != nil {
		return s, err
	}
	_, refusal := d.draftScheduled(ctx, c, api.Schedule{NewSchedule: n})
	err = d.db.Write(ctx, func(tx *store.Tx) error {
		id, err := once(tx, c, "schedule", key, n, func() (string, error) {
			if refusal != nil {
				return "", refusal
			}
			if all, err := tx.Schedules(); err != nil || len(all) >= maxSchedules {
				return "", cmp.Or(err, conflict("there are %d schedules, which is the limit: remove one", maxSchedules))
			}
			s := api.Schedule{ID: record.NewID(), NewSchedule: n, Next: spec.Next(now()).UTC(), CreatedBy: c.Name, Created: now()}
			return s.ID, tx.SaveSchedule(s)
		})
		if err == nil {
			s, err = c.schedule(tx.View, id, api.Operator)
		}
		return err
	})
	if err != nil {
		return s, err
	}
	return s, addStatus(d.db.Read(ctx), &s)
}

// checkSchedule checks all that needs no file and no database.
func checkSchedule(n api.NewSchedule) (*cron.Spec, error) {
	spec, err := cron.Parse(n.Cron, n.Zone)
	hasTask := n.Task.Prompt != "" || n.Task.Agent != ""
	switch {
	case err != nil:
		return nil, invalid("%v", err)
	case !slices.Contains([]api.CatchUp{api.CatchUpLatest, api.CatchUpAll, api.CatchUpNone}, n.CatchUp):
		return nil, invalid("catch_up is %.40q: use latest, all or none", n.CatchUp)
	case hasTask == (n.Project != nil):
		return nil, invalid("a schedule has either a task or a project: give one of the two")
	case n.Work().Parent != "":
		return nil, invalid("a schedule's task has no parent: leave it out")
	}
	return spec, nil
}

// draftScheduled checks the task or project that a schedule submits.
func (d *Dispatcher) draftScheduled(ctx context.Context, c Caller, s api.Schedule) (checked *draft, err error) {
	if s.Project != nil {
		checked, err = d.draftProject(ctx, c, *s.Project)
	} else {
		checked, err = d.draft(d.db.Read(ctx), c, s.Task, inWorkspace)
	}
	if err == nil {
		checked.task.Schedule = s.ID
	}
	return checked, err
}

func (c Caller) schedule(v store.View, id string, role api.Role) (s api.Schedule, err error) {
	if err = c.need(role); err == nil {
		s, err = v.Schedule(id)
	}
	return s, missing(err, "schedule", id, "remit schedule list")
}

// addStatus fills in what is not stored with a schedule.
func addStatus(v store.View, s *api.Schedule) (err error) {
	if s.WaitsFor, err = v.ActiveTask(s.ID); err != nil {
		return err
	}
	tasks, err := v.Tasks(api.TaskFilter{Schedule: s.ID, Limit: 1})
	if err != nil {
		return err
	}
	if len(tasks) > 0 {
		s.LastTask = &tasks[0]
	}
	def, err := loadAgent(v, s.Work().Agent)
	if err == nil && def.Reviewer != "" {
		_, err = loadReviewer(v, def)
	}
	if api.StatusOf(err) != 0 {
		s.Warning, err = err.Error(), nil
	}
	return err
}

// Schedule returns one schedule.
func (d *Dispatcher) Schedule(ctx context.Context, c Caller, id string) (api.Schedule, error) {
	v := d.db.Read(ctx)
	s, err := c.schedule(v, id, api.Viewer)
	if err == nil {
		err = addStatus(v, &s)
	}
	return s, err
}

// Schedules lists the schedules.
func (d *Dispatcher) Schedules(ctx context.Context, c Caller) (list api.Schedules, err error) {
	v := d.db.Read(ctx)
	if err = c.need(api.Viewer); err == nil {
		list.Schedules, err = v.Schedules()
	}
	for i := 0; i < len(list.Schedules) && err == nil; i++ {
		err = addStatus(v, &list.Schedules[i])
	}
	return list, err
}

// ChangeSchedule edits, pauses or resumes a schedule. Due times in a pause, or from before new times, are not caught up.
func (d *Dispatcher) ChangeSchedule(ctx context.Context, c Caller, id string, change api.ScheduleChange) (api.Schedule, error) {
	edited := func(v store.View) (api.Schedule, error) {
		s, err := c.schedule(v, id, api.Operator)
		if err == nil {
			err = editSchedule(&s, change)
		}
		return s, err
	}
	s, err := edited(d.db.Read(ctx))
	if err == nil && (change.Task != nil || change.Project != nil) {
		_, err = d.draftScheduled(ctx, c, s)
	}
	if err != nil {
		return s, err
	}
	err = d.db.Write(ctx, func(tx *store.Tx) error {
		s, err := edited(tx.View)
		if err != nil {
			return err
		}
		return tx.SaveSchedule(s)
	})
	if err != nil {
		return s, err
	}
	return d.Schedule(ctx, c, id)
}

func editSchedule(s *api.Schedule, change api.ScheduleChange) error {
	before := *s
	if err := editWork(s, change); err != nil {
		return err
	}
	s.Cron, s.Zone = cmp.Or(change.Cron, s.Cron), cmp.Or(change.Zone, s.Zone)
	s.CatchUp = cmp.Or(change.CatchUp, s.CatchUp)
	s.Paused = *cmp.Or(change.Paused, &s.Paused)
	spec, err := checkSchedule(s.NewSchedule)
	switch {
	case err != nil:
		return err
	case s.Paused:
		s.Next = time.Time{}
	case before.Paused || s.Cron != before.Cron || s.Zone != before.Zone:
		s.Next = spec.Next(now()).UTC()
	}
	return nil
}

func editWork(s *api.Schedule, change api.ScheduleChange) error {
	edit := func(n api.NewTask, by api.WorkChange) api.NewTask {
		n.Title, n.Prompt = *cmp.Or(by.Title, &n.Title), cmp.Or(by.Prompt, n.Prompt)
		n.Agent, n.Priority = cmp.Or(by.Agent, n.Agent), cmp.Or(by.Priority, n.Priority)
		if by.Settings != nil {
			n.Settings = by.Settings
		}
		s.Error = ""
		return n
	}
	switch {
	case change.Task != nil && s.Project != nil:
		return invalid("the schedule %s starts a project: edit project, and not task", s.ID)
	case change.Project != nil && s.Project == nil:
		return invalid("the schedule %s submits a task: edit task, and not project", s.ID)
	case change.Task != nil:
		s.Task = edit(s.Task, *change.Task)
	case change.Project != nil:
		n := edit(s.Project.Task(), change.Project.WorkChange)
		s.Project = &api.NewProject{
			Repo: cmp.Or(change.Project.Repo, s.Project.Repo), Branch: *cmp.Or(change.Project.Branch, &s.Project.Branch),
			Title: n.Title, Prompt: n.Prompt, Agent: n.Agent, Priority: n.Priority, Settings: n.Settings, Key: n.Key,
		}
	}
	return nil
}

// DeleteSchedule removes a schedule.
func (d *Dispatcher) DeleteSchedule(ctx context.Context, c Caller, id string) error {
	return d.db.Write(ctx, func(tx *store.Tx) error {
		if _, err := c.schedule(tx.View, id, api.Operator); err != nil {
			return err
		}
		return tx.DeleteSchedule(id)
	})
}

// Trigger submits a schedule's task now.
func (d *Dispatcher) Trigger(ctx context.Context, c Caller, id, key string) (api.Task, error) {
	s, err := c.schedule(d.db.Read(ctx), id, api.Operator)
	if err != nil {
		return api.Task{}, err
	}
	return d.submit(ctx, c, "task "+s.ID, key, s.Task, func() (*draft, error) { return d.draftScheduled(ctx, c, s) })
}
