package dispatch

import (
	"cmp"
	"context"
	"slices"

	"github.com/remit/remit/internal/base/repourl"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/project"
	"github.com/remit/remit/internal/daemon/store"
)

// Export makes a project's work a branch in its source. Only a person can.
func (d *Dispatcher) Export(ctx context.Context, c Caller, id string, n api.NewExport) (api.Project, error) {
	v := d.db.Read(ctx)
	p, t, err := c.project(v, id, api.Operator)
	if err = cmp.Or(c.need(api.Operator), err); err != nil {
		return api.Project{}, err
	}
	if t.State != api.Done && !n.Force && n.Side == "" {
		return api.Project{}, withCommand("remit project export --force", conflict("the project %s is %s, not done: wait for it, approve it, or force the export", id, t.State))
	}
	if lease, err := v.Lease(t.ID); err != nil {
		return api.Project{}, err
	} else if lease != nil && lease.Stopped {
		return api.Project{}, conflict("the project %s is still stopping, and its work is not saved yet: try again in a moment", id)
	}
	commits, branch, err := chooseExport(v, p, n)
	if err != nil {
		return api.Project{}, err
	}
	made, err := d.push(ctx, p, commits, api.Export{Branch: branch, By: c.Name})
	if err != nil {
		return api.Project{}, err
	}
	changed, err := d.Project(ctx, c, id)
	changed.Export = &made // The reply tells of this one, even if it was of side work.
	return changed, err
}

// push makes the export of commits that made describes, and records it.
func (d *Dispatcher) push(ctx context.Context, p *store.Project, commits project.Commits, made api.Export) (api.Export, error) {
	v := d.db.Read(ctx)
	def, err := loadAgent(v, p.Agent) // Work outlasts its agent.
	if isOutage(err) {
		return made, err
	}
	repo, err := connected(v, p.Repo)
	if err != nil {
		return made, err
	}
	clones, err := d.clonesFor(repo)
	if err != nil {
		return made, err
	}
	clones.Author = def.CommitAuthor
	if made.Commit, err = clones.Export(ctx, p.ID, sourceOf(p), commits, seedOf(v, p), made.Branch, p.Exports[made.Branch]); err != nil {
		return made, conflict("%v", err)
	}
	if last := p.Export; last != nil && last.Branch == made.Branch && last.Commit == made.Commit {
		return *last, nil
	}
	made.Created = now()
	isSide := commits.Head != p.Head
	return made, d.db.Write(context.WithoutCancel(ctx), func(tx *store.Tx) error {
		p, err := liveProject(tx.View, p.ID)
		if err != nil {
			return err
		}
		t, err := tx.Task(p.Task)
		if err != nil {
			return err
		}
		if p.Exports == nil {
			p.Exports = map[string]string{}
		}
		p.Exports[made.Branch] = made.Commit
		if made.Commit != commits.Head && !slices.Contains(p.Copied, commits.Head) {
			p.Copied = append(p.Copied, commits.Head)
		}
		if !isSide {
			p.Export = &made
		}
		if !isSide && p.PullRequest != nil && !p.PullRequest.Unsettled() {
			p.PullRequest.Waiting, p.Sync.At = "", now() // The work has found another way out.
		}
		return publishProject(tx, p, t)
	})
}

// chooseExport returns the commits that n asks for, and the branch that they go to.
func chooseExport(v store.View, p *store.Project, n api.NewExport) (commits project.Commits, branch string, err error) {
	if commits, err = commitsOf(v, p); err != nil {
		return commits, "", err
	}
	branch = p.OwnBranch
	side := slices.IndexFunc(p.SideWork, func(w api.SideWork) bool { return w.Branch == n.Side })
	switch {
	case side >= 0:
		commits.Head, commits.Bundle = p.SideWork[side].Commit, commits.SideBundle
		branch += "-" + n.Side
	case n.Side != "":
		return commits, "", withCommand("remit project show", invalid("the project %s has no side work on %.100q: choose a branch that it lists", p.ID, n.Side))
	case p.Head == p.Base:
		return commits, "", conflict("the project %s has changed nothing on its branch, so there is nothing to export", p.ID)
	case p.Export != nil:
		branch = p.Export.Branch
	}
	branch = cmp.Or(n.Branch, branch)
	if err := repourl.CheckBranch(branch); err != nil {
		return commits, "", invalid("branch: %v", err)
	}
	return commits, branch, nil
}
