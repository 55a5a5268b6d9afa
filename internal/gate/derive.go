package gate

import (
	"path/filepath"

	"github.com/remit/remit/internal/state"
)

// Dirs returns remit's folders.
func (g *Gate) Dirs() state.Dirs { return g.dirs }

// Session returns the name of the session that the gate's next action joins.
func (g *Gate) Session() (string, error) {
	if err := g.dirs.Ensure(); err != nil {
		return "", err
	}
	return g.dirs.Session(g.Workspace, g.opts.Session)
}

// InSession returns the same gate for another session, and so for other grants.
func (g *Gate) InSession(name string) *Gate {
	other := *g
	other.opts.Session = name
	return &other
}

// InWorktree returns the gate for a worktree of the workspace. The same policy
// files apply there, and what they hide in the workspace stays hidden.
func (g *Gate) InWorktree(dir string) (_ *Gate, err error) {
	other := *g
	if other.Workspace, err = filepath.EvalSymlinks(dir); err != nil {
		return nil, err
	}
	other.Dir, other.opts.Workspace, other.origin = other.Workspace, other.Workspace, g
	return &other, other.loadPolicy()
}

func (g *Gate) top() *Gate {
	for g.origin != nil {
		g = g.origin
	}
	return g
}
