package dispatch

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"

	"github.com/remit/remit/internal/base/repourl"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/project"
	"github.com/remit/remit/internal/daemon/store"
)

// The limits of one project's follow-ups: their number, and their bytes together, so that a prompt holds them all.
const (
	maxFollowUps    = 50
	maxFollowUpText = 128 << 10
)

// AddProject queues a coding task in a private clone, which its first run makes.
func (d *Dispatcher) AddProject(ctx context.Context, c Caller, n api.NewProject, key string) (made api.Project, err error) {
	if c.run != nil {
		n.Parent = cmp.Or(n.Parent, c.run.task.ID)
	} else if err := c.need(api.Submitter); err != nil {
		return made, err
	}
	checked, refusal := d.draftProject(ctx, c, n)
	err = d.db.Write(ctx, func(tx *store.Tx) error {
		id, err := once(tx, c, "project", key, n, func() (string, error) {
			if refusal != nil {
				return "", refusal
			}
			err := insert(tx, c, checked)
			return checked.task.Project, err
		})
		if err != nil {
			return err
		}
		p, t, err := c.project(tx.View, id, api.Submitter)
		if err == nil {
			made = describe(p, t)
		}
		return err
	})
	if duplicate, ok := errors.AsType[duplicateError](err); ok {
		if duplicate.of.Project == "" {
			return made, conflict("the task %s has the key %q, and is still open: leave the matter to that one", duplicate.of.ID, n.Key)
		}
		p, err := d.db.Read(ctx).Project(duplicate.of.Project)
		if err != nil {
			return made, err
		}
		made = describe(p, duplicate.of)
		made.Duplicate = true
		return made, nil
	}
	return made, err
}

func (d *Dispatcher) draftProject(ctx context.Context, c Caller, n api.NewProject) (_ *draft, err error) {
	v := d.db.Read(ctx)
	if n.Repo, err = repourl.Clean(n.Repo); err != nil {
		return nil, invalid("repo: %v", err)
	}
	if c.run != nil {
		if n.Agent, err = c.run.projectAgent(v, n); err != nil {
			return nil, err
		}
	}
	checked, err := d.draft(v, c, n.Task(), inClone)
	if err != nil {
		return nil, err
	}
	clones, err := d.clonesForNew(v, c, n)
	if err != nil {
		return nil, err
	}
	source, err := clones.Resolve(ctx, project.Source{Repo: n.Repo, Branch: n.Branch})
	if err != nil {
		return nil, invalid("%v", err)
	}
	checked.source = &source
	return checked, nil
}

// clonesForNew refuses a repository that is not connected, if the project needs one that is.
func (d *Dispatcher) clonesForNew(v store.View, c Caller, n api.NewProject) (clones project.Manager, err error) {
	def, err := loadAgent(v, n.Agent)
	if err != nil {
		return clones, err
	}
	switch repo, err := connected(v, n.Repo); {
	case err != nil:
		return clones, err
	case repo == nil && c.Role == api.Submitter: // It could read any repository of the daemon's user.
		return clones, forbidden("a submitter can start a project only on a connected repository: name one, or ask an operator")
	case repo == nil && def.PullRequest:
		return clones, notConnected(n.Repo, n.Agent+" opens pull requests")
	default:
		return d.clonesFor(repo)
	}
}

// project returns a project that c may act on, and its task.
func (c Caller) project(v store.View, id string, role api.Role) (*store.Project, *store.Task, error) {
	if c.run == nil {
		if err := c.needForTasks(role); err != nil {
			return nil, nil, err
		}
	}
	p, err := liveProject(v, id)
	if err != nil {
		return nil, nil, err
	}
	t, err := c.task(v, p.Task, role)
	return p, t, err
}

func liveProject(v store.View, id string) (*store.Project, error) {
	p, err := v.Project(id)
	if err == nil && p.Removed {
		return nil, api.Problemf(http.StatusNotFound, "the project %s was removed: start a new one", id)
	}
	return p, missing(err, "project", id, "remit project list")
}

func describe(p *store.Project, t *store.Task) api.Project {
	shown := p.Project
	shown.Title, shown.State = t.Title, t.State
	// An attempt that ended unmeasured may have left work that is in no commit.
	uncommitted := !t.Unmeasured.IsZero() && t.State != api.Running && t.State != api.WaitingApproval
	exported := slices.AppendSeq(slices.Clone(p.Copied), maps.Values(p.Exports))
	shown.Unexported = uncommitted || p.Head != p.Base && !slices.Contains(exported, p.Head)
	shown.SideWork = slices.Clone(p.SideWork)
	for i, w := range shown.SideWork {
		shown.SideWork[i].Exported = slices.Contains(exported, w.Commit)
		shown.Unexported = shown.Unexported || !shown.SideWork[i].Exported
	}
	return shown
}

// Project returns one project.
func (d *Dispatcher) Project(ctx context.Context, c Caller, id string) (api.Project, error) {
	v := d.db.Read(ctx)
	p, t, err := c.project(v, id, api.Viewer)
	if err != nil {
		return api.Project{}, err
	}
	shown := describe(p, t)
	if err = checkFollowUp(v, p, t); api.StatusOf(err) != 0 {
		shown.NoFollowUp, err = err.Error(), nil
	}
	return shown, err
}

// Projects returns a page of projects. An agent gets those below its task.
func (d *Dispatcher) Projects(ctx context.Context, c Caller, f api.ProjectFilter) (api.Projects, error) {
	v, page, root := d.db.Read(ctx), api.Projects{Projects: []api.Project{}}, ""
	size, err := pageSize(f.Limit)
	if c.run != nil {
		root = c.run.task.Root
	} else {
		err = cmp.Or(c.needForTasks(api.Viewer), err)
	}
	if err != nil {
		return page, err
	}
	f.Limit = size + 1
	stored, err := v.Projects(root, c.submitter(), f)
	stored, page.Next = cutPage(stored, size, func(p *store.Project) string { return p.ID })
	for _, p := range stored {
		if t, err := c.task(v, p.Task, api.Viewer); err == nil {
			page.Projects = append(page.Projects, describe(p, t))
		} else if api.StatusOf(err) == 0 {
			return page, err
		}
	}
	return page, err
}

// ProjectDiff returns a project's work as a patch.
func (d *Dispatcher) ProjectDiff(ctx context.Context, c Caller, id string) ([]byte, error) {
	v := d.db.Read(ctx)
	p, _, err := c.project(v, id, api.Viewer)
	if err != nil {
		return nil, err
	}
	return v.AttachmentOrNil(p.Task, patchFile)
}

// changeProject lets change alter a project and its task, and returns what they then are.
func (d *Dispatcher) changeProject(ctx context.Context, c Caller, id string, change func(*store.Tx, *store.Project, *store.Task) error) (changed api.Project, err error) {
	defer d.nudgeRuns()
	err = d.db.Write(ctx, func(tx *store.Tx) error {
		p, t, err := c.project(tx.View, id, api.Operator)
		if err != nil {
			return err
		}
		if c.run != nil && t.ID == c.run.task.ID {
			return forbidden("an agent can only steer the projects below its task, not its own")
		}
		err = change(tx, p, t)
		changed = describe(p, t)
		return err
	})
	return changed, err
}

// FollowUp gives a project's session a further prompt, and fresh attempts.
func (d *Dispatcher) FollowUp(ctx context.Context, c Caller, id string, f api.FollowUp, key string) (api.Project, error) {
	return d.changeProject(ctx, c, id, func(tx *store.Tx, p *store.Project, t *store.Task) error {
		return changeOnce(tx, c, "follow-up "+id, key, f, func() error { return followUp(tx, c, p, t, f, f.Prompt) })
	})
}

func checkFollowUp(v store.View, p *store.Project, t *store.Task) error {
	if p.PullRequest != nil && p.PullRequest.State == api.PullRequestMerged {
		return conflict("the pull request of the project %s is merged: start another project", p.ID)
	}
	return checkAffordable(v, t)
}

// followUp takes the subject of its commit from the first line of about.
func followUp(tx *store.Tx, c Caller, p *store.Project, t *store.Task, f api.FollowUp, about string) error {
	id := t.Project
	var in input
	def, err := loadAgent(tx.View, t.Agent)
	if err = cmp.Or(checkText("prompt", f.Prompt, api.MaxComment), err, tx.LoadJSON(t.ID, inputFile, &in)); err != nil {
		return err
	}
	if c.run != nil && t.State == api.Cancelled && t.StoppedByPerson {
		return forbidden("a person stopped the project %s, and only a person can start it again: say so in your result", id)
	}
	if err := checkFollowUp(tx.View, p, t); err != nil {
		return err
	}
	if len(in.FollowUps) >= maxFollowUps {
		return conflict("the project %s has had its %d follow-ups: export it, and start another from that branch", id, maxFollowUps)
	}
	in.FollowUps = append(in.FollowUps, api.Comment{By: c.Name, Text: f.Prompt, Created: now()})
	if len(listFollowUps(in.FollowUps)) > maxFollowUpText {
		return conflict("the follow-ups of the project %s would be over %d KiB together: shorten this one, or export the project and start another from that branch", id, maxFollowUpText>>10)
	}
	in.Subject = titleOf(about)
	p.UpdateBase = f.UpdateBase || p.UpdateBase && !t.State.AtRest()
	if err := cmp.Or(tx.AttachJSON(t.ID, inputFile, in), tx.SaveProject(p)); err != nil {
		return err
	}
	t.MaxAttempts, t.FollowUpWaits = t.Attempts+def.MaxAttempts, true
	if t.State.AtRest() || t.Waiting {
		return move(tx, t, api.Queued, "a follow-up from "+c.Name)
	}
	return publish(tx, t)
}

// StopProject cancels a project's task. Its work stays, and a follow-up goes on with it.
func (d *Dispatcher) StopProject(ctx context.Context, c Caller, id string) (api.Project, error) {
	return d.changeProject(ctx, c, id, func(tx *store.Tx, _ *store.Project, t *store.Task) error {
		_, err := c.cancel(tx, t, "stopped")
		return err
	})
}

// publishProject saves p, and tells those who follow its task.
func publishProject(tx *store.Tx, p *store.Project, t *store.Task) error {
	if err := tx.SaveProject(p); err != nil {
		return err
	}
	return publish(tx, t)
}

// RemoveProject removes a project's clones and commits. Its task stays, with its records and diff.
func (d *Dispatcher) RemoveProject(ctx context.Context, c Caller, id string, force bool) error {
	const forceRemoval = "remit project remove --force"
	if err := c.need(api.Operator); err != nil {
		return err
	}
	_, err := d.changeProject(ctx, c, id, func(tx *store.Tx, p *store.Project, t *store.Task) error {
		side := slices.IndexFunc(describe(p, t).SideWork, func(w api.SideWork) bool { return !w.Exported })
		switch {
		case force:
		case !t.State.AtRest():
			return withCommand(forceRemoval, conflict("the project %s is %s: stop it first, or force the removal", id, t.State))
		case side >= 0:
			return withCommand(forceRemoval, conflict("the project %s has work beside its branch, on %s, that was never exported: export that, or force the removal", id, p.SideWork[side].Branch))
		case describe(p, t).Unexported:
			return withCommand(forceRemoval, conflict("the project %s has work that was never exported: export it, or force the removal", id))
		}
		p.Removed = true
		if _, err := c.cancel(tx, t, "its project was removed"); err != nil {
			return err
		}
		if err := tx.Detach(t.ID, bundleFile, sideFile, seedFile, patchFile, conversationFile); err != nil {
			return err
		}
		return publishProject(tx, p, t)
	})
	if err == nil {
		if err := d.removeClone(ctx, id); err != nil {
			d.log.Warn("cannot remove a clone yet", "project", id, "error", err.Error())
		}
	}
	return err
}
