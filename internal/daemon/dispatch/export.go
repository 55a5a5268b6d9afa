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
	def, err := loadAgent(v, t.Agent) // Work outlasts its agent.
	if isOutage(err) {
		return api.Project{}, err
	}
	clones := d.clones
	clones.Author = def.CommitAuthor
	pushed, err := clones.Export(ctx, p.ID, sourceOf(p), commits, seedOf(v, p), branch, p.Exports[branch])
	if err != nil {
		return api.Project{}, conflict("%v", err)
	}
	made := &api.Export{Branch: branch, Commit: pushed, By: c.Name, Created: now()}
	changed, err := d.changeProject(context.WithoutCancel(ctx), c, id, func(tx *store.Tx, p *store.Project, t *store.Task) error {
		if p.Exports == nil {
			p.Exports = map[string]string{}
		}
		p.Exports[branch] = pushed
		if pushed != commits.Head && !slices.Contains(p.Copied, commits.Head) {
			p.Copied = append(p.Copied, commits.Head)
		}
		if n.Side == "" {
			p.Export = made
		}
		return publishProject(tx, p, t)
	})
	changed.Export = made // The reply tells of this one, even if it was of side work.
	return changed, err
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
