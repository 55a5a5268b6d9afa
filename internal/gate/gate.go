// Package gate is the one path by which remit runs anything:
//
//	action → rules → approval → sandbox → record
//
// [Open] a gate for a workspace, then [Gate.Check] an action or [Gate.Run] it.
package gate

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"
	"time"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/state"
	"github.com/remit/remit/internal/policy"
	"github.com/remit/remit/internal/policy/importer"
	"github.com/remit/remit/internal/policy/shell"
	"github.com/remit/remit/internal/policy/source"
	"github.com/remit/remit/internal/sandbox"
	"github.com/remit/remit/internal/sandbox/home"
)

// Options says which workspace and policy a gate has. Relative paths start at the current directory.
type Options struct {
	// Workspace defaults to the enclosing git work tree, else the current directory.
	Workspace string
	// AtRoot starts commands at the top of the workspace, even if the current directory lies inside it.
	AtRoot bool
	// PolicyFile is a layer on top of the user's policy.
	PolicyFile string
	// TrustWorkspace treats the workspace's file as trusted, to test or lint it.
	TrustWorkspace bool
	// Origin, if set, is the folder whose policy file applies, and is trusted or not, in place of the workspace's.
	Origin string
	// CacheKey, if set, names the caches, which every workspace with that key shares.
	CacheKey string
	// Session defaults to the one that the workspace's runs share.
	Session string
	// Environ is the user's environment, as from [os.Environ].
	Environ []string
	// InitDirs, if set, are searched for the sandbox's init. Otherwise it lies beside the running program.
	InitDirs []string
	// MaxLandlock is [sandbox.Spec.MaxLandlock].
	MaxLandlock int
}

// A Gate decides on the actions in one workspace, and runs them.
type Gate struct {
	// Workspace is absolute and free of symbolic links.
	Workspace string
	// Dir is where an action runs unless it names a directory.
	Dir    string
	Policy *policy.Policy

	opts   Options
	getenv func(string) string
	dirs   state.Dirs
	homes  []string
	// vars are set in every sandbox, and known to the rules.
	vars map[string]string
	// anchor is the folder at which the policy's relative paths start. It is Workspace, or holds it after [Gate.Within].
	anchor string
	// rootSession is set by [Gate.InSubsession].
	rootSession string
	// origin is the gate of the workspace of which this one is a worktree.
	origin   *Gate
	observer Observer
	tools    importer.ToolLimits
	access   []policy.AccessGrant
}

// Open finds the workspace and loads the policy. It changes nothing.
// With a [PolicyError] it also returns the gate, whose policy is not to be used.
func Open(opts Options) (*Gate, error) {
	g := &Gate{opts: opts, getenv: state.Getenv(opts.Environ)}
	var err error
	if g.dirs, err = state.Find(g.getenv); err != nil {
		return nil, err
	}
	g.homes = home.Real(g.getenv)
	if g.Workspace, g.Dir, err = findWorkspace(opts.Workspace, g.homes); err != nil {
		return nil, err
	}
	g.anchor = g.Workspace
	if opts.AtRoot {
		g.Dir = g.Workspace
	}
	if err := g.loadPolicy(); err != nil {
		return g, &PolicyError{err}
	}
	return g, nil
}

// A PolicyError says that a policy file is invalid or cannot be read.
type PolicyError struct{ Err error }

func (e *PolicyError) Error() string { return e.Err.Error() }
func (e *PolicyError) Unwrap() error { return e.Err }

func (g *Gate) loadPolicy() (err error) {
	g.Policy, err = policy.Load(policy.Options{
		Workspace: g.anchor, Origin: cmp.Or(g.opts.Origin, g.top().anchor), Home: g.getenv("HOME"), UserFile: g.dirs.PolicyFile(), File: g.opts.PolicyFile,
		AdminFile: policy.AdminFile, StateDir: g.dirs.State, CacheDir: g.dirs.Cache,
		TrustWorkspace: g.opts.TrustWorkspace, Getenv: g.getenv,
	})
	if err != nil {
		return err
	}
	if g.narrowed() {
		g.Policy = g.Policy.Within(g.Workspace)
	}
	g.Policy = g.withGrants().Policy
	return nil
}

// Check returns the rules' decision on a, and runs nothing.
func (g *Gate) Check(a action.Action) (record.Decision, error) {
	a = g.place(a)
	d, err := g.Policy.Decide(a, g.shellEnv(a))
	if err != nil {
		return d, err
	}
	return g.limit(a, d)
}

// Home returns HOME inside the sandbox.
func (g *Gate) Home() string { return home.Path(g.getenv, g.homes) }

func (g *Gate) shellEnv(a action.Action) shell.Env {
	return shell.Env{Dir: a.Cwd, Home: g.Home(), Vars: g.vars, Path: cmp.Or(g.getenv("PATH"), home.DefaultPath)}
}

func (g *Gate) place(a action.Action) action.Action {
	if a.Cwd == "" {
		a.Cwd = g.Dir
	}
	a.Digest = a.Sum()
	return a
}

// Run takes a through the gate, and returns once all its output is written.
// Whatever becomes of the command is in the record. An error other than a
// [StreamError] means that the record, if there is one, is not in the log.
func (g *Gate) Run(ctx context.Context, a action.Action, streams Streams) (*record.Record, error) {
	return g.pass(ctx, a, streams, func(g *Gate, rec *record.Record, hold map[string]string) error {
		if !streams.Setup.Bare {
			defer g.tendCaches()
		}
		defer g.observe(rec.Action, &streams)()
		var pipes pipes
		err := pipes.connect(&streams)
		if err == nil {
			err = g.confine(ctx, rec, hold, streams)
		} else {
			conclude(rec, sandbox.Result{}, err)
			err = save(g.dirs, rec)
		}
		return cmp.Or(err, pipes.close())
	})
}

// pass decides on a, seeks any approval, and calls carryOut if a is permitted.
func (g *Gate) pass(ctx context.Context, a action.Action, streams Streams, carryOut func(*Gate, *record.Record, map[string]string) error) (*record.Record, error) {
	g = g.withGrants() // It is a copy, as waiting for an answer reloads the policy, which other runs may be using.
	rec, err := g.begin(a, streams.Setup)
	if err != nil {
		return nil, err
	}
	hold, err := g.permit(ctx, rec, streams)
	if err != nil {
		conclude(rec, sandbox.Result{}, err)
	}
	if rec.Outcome == "" {
		awaitLease(ctx, rec, streams)
	}
	if rec.Outcome != "" {
		return rec, save(g.dirs, rec, g.flags()...)
	}
	return rec, carryOut(g, rec, hold)
}

// OwnRule is the rule of an action with [Setup.Own], which meets no other.
const OwnRule = "configured"

// begin returns the record of a as far as the rules' decision.
func (g *Gate) begin(a action.Action, setup Setup) (*record.Record, error) {
	if sandbox.ErrUnsupported != nil {
		return nil, sandbox.ErrUnsupported
	}
	session, err := g.Session()
	if err != nil {
		return nil, err
	}
	if err := Recover(g.dirs); err != nil {
		return nil, err
	}
	a = g.place(a)
	decision := record.Decision{Effect: record.Allow, Rule: OwnRule, Source: setup.Own, Reason: "it is part of the agent's session", Needs: a.Needs}
	if setup.Own == "" {
		if decision, err = g.decide(a, setup); err != nil {
			return nil, err
		}
	}
	return &record.Record{
		Version: record.Version, ID: record.NewID(), Session: session, RootSession: g.rootSession, Workspace: g.Workspace, Started: time.Now(),
		Action: a, Decision: decision, AccessGrants: g.Policy.Grants, Isolation: record.Isolation{Level: "none"},
	}, nil
}

// flags returns the flags of remit run that open this same gate.
func (g *Gate) flags() []string {
	var flags []string
	policyFile := g.opts.PolicyFile
	if source.IsURL(policyFile) && strings.ContainsAny(policyFile, "@?") {
		policyFile = "URL" // It may hold a secret.
	} else if policyFile != "" && !source.IsURL(policyFile) {
		policyFile, _ = filepath.Abs(policyFile) // Loading the policy has done this already.
	}
	workspace := ""
	if g.opts.Workspace != "" {
		workspace = g.Workspace
	}
	for _, flag := range [][2]string{{"--workspace", workspace}, {"--policy", policyFile}, {"--session", g.opts.Session}} {
		if flag[1] != "" {
			flags = append(flags, flag[:]...)
		}
	}
	return flags
}

// save adds the advice to a finished record, and logs it.
func save(dirs state.Dirs, rec *record.Record, flags ...string) error {
	switch rec.Outcome {
	case record.Blocked, record.Denied, record.Refused, record.ApprovalUnavailable:
		rec.Attempts = dirs.CountAttempt(rec.Session, rec.Action.Digest)
	default:
		dirs.ResetAttempts(rec.Session, rec.Action.Digest)
	}
	rec.Next = record.Advise(rec, flags...)
	return record.OpenLog(dirs.State).Save(rec)
}
