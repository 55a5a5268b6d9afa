package dispatch

import (
	"slices"

	"github.com/remit/remit/internal/agent/definition"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/store"
)

// mayStart says why a running agent may not give a plain task to another, or to itself.
func (r *run) mayStart(other definition.Agent) error {
	self, toProject := r.def, definition.DispatchTool("create_project")
	switch {
	case self.Role == definition.RoleReviewer:
		return forbidden("a reviewer starts no tasks: say what is needed in your result")
	case self.Role == definition.RoleWorker:
		return forbidden("a worker starts no tasks: for work on a repository's code, use %s", toProject)
	case self.Role == definition.RoleConductor && other.Role != definition.RoleWorker:
		return forbidden("a conductor gives tasks to workers only, and %s is a %s: for work on a repository's code, use %s", other.Name, other.Role, toProject)
	case other.Name == self.Name && r.task.Project != "":
		return forbidden("a new task would not be in your clone: do the work yourself, or use a subagent")
	}
	return nil
}

// projectAgent checks that a running agent may make a project, and returns the agent to work in it.
func (r *run) projectAgent(v store.View, n api.NewProject) (string, error) {
	if !slices.Contains(r.def.Repos, n.Repo) {
		return "", forbidden("%.200q is not among the repos of %s, which are %q: use one of those, or say that a person must add it", n.Repo, r.def.Name, r.def.Repos)
	}
	var coders []string
	for _, name := range r.def.Delegates {
		if def, err := loadAgent(v, name); err != nil && api.StatusOf(err) == 0 {
			return "", err
		} else if err == nil && def.Role == definition.RoleCoder {
			coders = append(coders, name)
		}
	}
	if n.Agent == "" && len(coders) == 1 {
		return coders[0], nil
	}
	if !slices.Contains(coders, n.Agent) {
		return "", forbidden("a project's agent must be a coder among the delegates of %s: name one of %q", r.def.Name, coders)
	}
	return n.Agent, nil
}
