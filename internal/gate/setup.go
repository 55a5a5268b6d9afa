package gate

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/sandbox"
	"github.com/remit/remit/internal/sandbox/home"
	"github.com/remit/remit/internal/sandbox/layout"
)

// Setup is what an agent session adds to the sandbox of one of its actions. It
// comes from remit or from the agent's owner, never from a model.
type Setup struct {
	// Env holds further variables, as NAME=value.
	Env []string
	// Mounts appear in [home.Dir], and Files where they say.
	Mounts []home.Mount
	Files  []home.File
	// Read, Protect and Hide hold further readable, read-only and hidden paths.
	Read, Protect, Hide []string
	// Hosts may be reached without a rule or an approval, unless the policy denies them.
	Hosts []string
	// Serves, if set, shares the action's /tmp and servers with its session, even if it has an approval or
	// further hosts. Once it is done, the action reaches only the hosts that the whole session does.
	Serves context.Context
	// Wrapper, if set, is a command of remit's own that gets the action's as its arguments.
	Wrapper []string
	// ReadOnly leaves nothing of the host writable but Mounts.
	ReadOnly bool
	// Timeout applies if it is below the policy's.
	Timeout time.Duration
	// Group, if set, names the actions that share a /tmp and a loopback, in place of the session's.
	Group string
	// Alone shares neither. So does Bare.
	Alone bool
	// Ports holds remit's own servers, such as the gateway, that appear on the sandbox's loopback.
	Ports *sandbox.Ports
	// Listening, if set, is called whenever the command starts to listen on a TCP port.
	Listening func()
	// Withhold holds secrets that no variable may contain.
	Withhold []string
	// Own names where a long-lived process of the session was configured. It is
	// confined, but meets neither the rules nor the policy's time limit.
	Own string
	// Bare leaves out the policy's hosts and limits, the workspace's caches, and the naming of blocked reads.
	Bare bool
	// ShowDotenv leaves .env files as they are, for a git of remit's own that keeps them out by itself.
	ShowDotenv bool
	// Guest is set for an interactive agent's own process.
	Guest *Guest
	// AskAboutHosts lets a connection to an unlisted host wait for a person's answer.
	AskAboutHosts bool
	// Lease, if set, must last for the command to run.
	Lease Lease

	// sharing is the gate's own, for one run.
	sharing *sharing
}

// Permit decides on an action that its caller carries out, and seeks approval
// where the rules ask. It returns no record for one that is plainly allowed,
// and otherwise one whose outcome is [record.Succeeded] if it may go ahead.
func (g *Gate) Permit(ctx context.Context, a action.Action, streams Streams) (*record.Record, error) {
	if d, err := g.withGrants().Check(a); err != nil || d.Effect == record.Allow {
		return nil, err
	}
	return g.pass(ctx, a, streams, func(g *Gate, rec *record.Record, _ map[string]string) error {
		rec.Outcome = record.Succeeded
		return save(g.dirs, rec)
	})
}

// decide is [Gate.Check] for an action that may reach the hosts of its setup.
func (g *Gate) decide(a action.Action, setup Setup) (record.Decision, error) {
	d, err := g.Check(a)
	if err != nil || len(setup.Hosts) == 0 || d.Effect == record.Deny {
		return d, err
	}
	if a.Needs, err = ResolveNeeds(action.Needs{Hosts: setup.Hosts}, a.Cwd); err != nil {
		return d, err
	}
	if wider, err := g.Check(a); err != nil || wider.Effect == record.Deny {
		return wider, err
	}
	d.Needs.Hosts = slices.Concat(d.Needs.Hosts, a.Needs.Hosts)
	return d, nil
}

// Block records that an action which its caller would carry out cannot reach its target.
func (g *Gate) Block(a action.Action, block record.Block) (*record.Record, error) {
	rec, err := g.begin(a, Setup{})
	if err != nil {
		return nil, err
	}
	rec.Outcome, rec.ExitCode, rec.Blocked = record.Blocked, 1, []record.Block{block}
	return rec, save(g.dirs, rec)
}

// Deny records that its caller will not carry out an action, whatever the rules say.
func (g *Gate) Deny(a action.Action, why record.Decision) (*record.Record, error) {
	rec, err := g.begin(a, Setup{Own: why.Source})
	if err != nil {
		return nil, err
	}
	why.Effect = record.Deny
	rec.Decision, rec.Outcome, rec.ExitCode = why, record.Denied, record.ExitNotPermitted
	// The usual advice, to change the policy, would not help.
	return rec, record.OpenLog(g.dirs.State).Save(rec)
}

func (s Setup) widen(req *layout.Request) {
	for _, path := range s.Read {
		req.Read = append(req.Read, layout.Entry{Path: path, Source: "the agent's session"})
	}
	if s.ShowDotenv {
		req.Dotenv.Roots = nil
	}
	for _, path := range s.Hide {
		req.Hide = append(req.Hide, layout.Ban{Pattern: path, Source: "the agent's session"})
	}
	req.Fixed, req.ReadOnly = append(req.Fixed, s.Protect...), s.ReadOnly
}

func (s Setup) applyTo(spec *sandbox.Spec) {
	plan := &spec.Home
	spec.Argv = slices.Concat(s.Wrapper, spec.Argv)
	plan.Mounts = s.Mounts
	for _, file := range s.Files {
		plan.Files = append(slices.DeleteFunc(plan.Files, func(own home.File) bool { return plan.Locate(own) == plan.Locate(file) }), file)
	}
	for _, variable := range s.Env {
		name, value, _ := strings.Cut(variable, "=")
		plan.SetVariable(name, value)
	}
	plan.Env = slices.DeleteFunc(plan.Env, home.Withheld)
	if s.Own != "" || s.Timeout > 0 && (spec.Limits.Timeout == 0 || s.Timeout < spec.Limits.Timeout) {
		spec.Limits.Timeout = s.Timeout
	}
	if s.Bare {
		spec.Limits, plan.Caches = sandbox.Limits{}, nil
	}
}
