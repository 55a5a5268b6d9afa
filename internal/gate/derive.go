package gate

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/state"
	"github.com/remit/remit/internal/policy"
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
	return other.withGrants()
}

// InSubsession is [Gate.InSession] for work that an undo takes together with that of g's named session.
func (g *Gate) InSubsession(name string) *Gate {
	other := g.InSession(name)
	other.rootSession = cmp.Or(g.rootSession, g.opts.Session)
	return other
}

// WithAccess returns the same gate with further access grants, which no store holds.
func (g *Gate) WithAccess(grants []policy.AccessGrant) *Gate {
	other := *g
	other.access = grants
	return other.withGrants()
}

// WithVars returns the same gate, whose sandboxes have vars and whose rules know of them.
func (g *Gate) WithVars(vars map[string]string) *Gate {
	other := *g
	other.vars = vars
	return &other
}

// InWorktree returns the gate for a worktree of the workspace. The same policy
// files apply there, and what they hide in the workspace stays hidden.
func (g *Gate) InWorktree(dir string) (_ *Gate, err error) {
	if g.narrowed() {
		// The policy's paths would mean other files there.
		return nil, fmt.Errorf("a task that is narrowed to %s cannot use a worktree: give it the whole workspace, %s", g.Workspace, g.anchor)
	}
	other := *g
	if other.Workspace, err = filepath.EvalSymlinks(dir); err != nil {
		return nil, err
	}
	other.Dir, other.anchor, other.opts.Workspace, other.origin = other.Workspace, other.Workspace, other.Workspace, g
	return &other, other.loadPolicy()
}

// Within returns the gate whose workspace is dir, a folder in this one's. A
// relative dir starts at the workspace. The policy means the same files as
// before, and the rest of the workspace can be read but not changed.
func (g *Gate) Within(dir string) (*Gate, error) {
	resolved, err := g.Folder(dir)
	if err != nil {
		return nil, err
	}
	if resolved == g.Workspace {
		return g, nil
	}
	other := *g
	other.Workspace, other.Dir, other.Policy = resolved, resolved, g.Policy.Within(resolved)
	// The layout refuses a folder that is hidden or protected, now and for each run.
	if _, _, err := other.Reach(action.Action{}); err != nil {
		return nil, err
	}
	return &other, nil
}

func (g *Gate) narrowed() bool { return g.Workspace != g.anchor }

func (g *Gate) top() *Gate {
	for g.origin != nil {
		g = g.origin
	}
	return g
}
