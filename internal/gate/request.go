package gate

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/gate/approval"
	"github.com/remit/remit/internal/gate/binding"
	"github.com/remit/remit/internal/policy/shell"
	"github.com/remit/remit/internal/sandbox/layout"
)

// PeekRequest returns the request that an ask about a would meet in the user's
// store, answered or not. It makes none, and spends no grant.
func (g *Gate) PeekRequest(a action.Action) (*approval.Request, error) {
	rec, err := g.begin(a, Setup{})
	if err != nil {
		return nil, err
	}
	asked, _, err := g.request(rec, Asking{})
	if err != nil {
		return nil, err
	}
	return g.Approvals().Peek(asked)
}

// request describes rec's action as it stands now, and returns the sums of the
// files that it is bound to.
func (g *Gate) request(rec *record.Record, asking Asking) (approval.Request, map[string]string, error) {
	req := approval.Request{
		Session: rec.Session, Workspace: g.Workspace, Key: rec.Action.Sum(), Action: rec.Action,
		Decision: rec.Decision, Why: asking.Why, Input: asking.Input, AdminOnly: rec.Decision.AdminOnly,
	}
	bound, err := g.bind(rec.Action, rec.Decision.Needs)
	if err != nil {
		return req, nil, err
	}
	req.Action.Digest = rec.Action.BoundSum(bound.Facts)
	req.Bound, req.Writes, req.Notes = bound.Facts, bound.Writes, bound.Notes
	switch tool := rec.Action.Tool; {
	case tool != nil && tool.Kind == "fetch":
		req.Writes = nil
	case tool != nil && tool.Kind == "edit":
		req.Writes = []string{tool.Subject}
	}
	for _, path := range slices.Concat(rec.Decision.Needs.Write, rec.Decision.Needs.Read) {
		if _, err := os.Stat(path); err != nil {
			req.Notes = append(req.Notes, path+" does not exist, so it grants nothing; to create it, ask for its folder")
		}
	}
	for _, scope := range approval.Scopes() {
		if !slices.Contains(g.Policy.Approvals.Scopes, string(scope)) {
			continue
		}
		if scope == approval.Always && rec.Action.Tool == nil && asking.Store == nil {
			req.Rules = g.Policy.AlwaysRules(rec.Action, g.shellEnv(rec.Action))
		}
		if scope != approval.Always || req.Rules != nil {
			req.Scopes = append(req.Scopes, scope)
		}
	}
	if len(req.Scopes) == 0 {
		return req, nil, fmt.Errorf("approvals.scopes leaves no scope in which %s can be approved: add once to it", rec.Decision.Rule)
	}
	if asking.Store == nil {
		req.Wider = g.widerGrant(rec)
	}
	hold := map[string]string{}
	for _, file := range bound.Files {
		hold[file.Path] = file.Sum
	}
	return req, hold, nil
}

func (g *Gate) bind(a action.Action, needs action.Needs) (binding.Binding, error) {
	// The session's own variables are left out, so that a grant serves remit run and an agent alike.
	whole := g.WithVars(nil)
	// What a narrowed gate's commands cannot change, others can.
	whole.Workspace = g.anchor
	spec, err := whole.spec(a, needs, Setup{})
	if err != nil {
		return binding.Binding{}, err
	}
	var parts []shell.Part
	if a.Tool == nil {
		if parts, err = g.Policy.Analyze(a, g.shellEnv(a)); err != nil {
			return binding.Binding{}, err
		}
	}
	in := func(kinds ...layout.Access) func(string) bool {
		return func(path string) bool { return slices.Contains(kinds, spec.Layout.At(path).Access) }
	}
	return binding.Bind(binding.Options{
		Workspace: g.Workspace, Parts: parts, Env: spec.Home.Env, Needs: needs,
		Writable: in(layout.Writable, layout.Protected), Hidden: in(layout.Hidden, layout.Masked, layout.Private),
	})
}

// approver returns the policy's command, else the caller's own approver.
func (g *Gate) approver(callers approval.Approver) (approval.Approver, error) {
	settings := g.Policy.Approvals
	if len(settings.Command) == 0 {
		return callers, nil
	}
	dirs := g.hostPath(action.Needs{})
	command := approval.Command{
		Argv: slices.Clone(settings.Command), Timeout: settings.Timeout, Admin: settings.CommandIsAdmins,
		Env: g.withPath(dirs),
	}
	if filepath.IsAbs(command.Argv[0]) {
		return command, nil
	}
	for _, dir := range dirs {
		if path, err := exec.LookPath(filepath.Join(dir, command.Argv[0])); err == nil {
			command.Argv[0] = path
			return command, nil
		}
	}
	return nil, fmt.Errorf("the approver %s is not on PATH outside the writable folders: give approvals.command its full path", command.Argv[0])
}

// approverFiles returns the files that the approver command names, which no sandbox may change.
func (g *Gate) approverFiles() []string {
	var files []string
	for i, arg := range g.Policy.Approvals.Command {
		if info, err := os.Stat(arg); filepath.IsAbs(arg) && (i == 0 || err == nil && info.Mode().IsRegular()) {
			files = append(files, arg)
		}
	}
	return files
}
