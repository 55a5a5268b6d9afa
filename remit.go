// Package remit runs commands for a program that does not trust them, such as
// an agent's harness. It decides whether a command may run, confines it, and
// says what happened:
//
//	command → rules → approval → sandbox → record
//
// This is the path that the remit command takes, with the same policy files,
// grants and log. So `remit show`, `remit approve` and `remit undo` work on what
// your program runs.
//
// # Running a command
//
// [Open] a [Gate] for the folder that commands may change, the workspace. Then
// describe a command in a [Cmd], as you would for os/exec, and call [Gate.Run].
// With no policy, a command can write to the workspace, a private /tmp and a
// private home. It cannot read your real home or reach the network.
//
// [Gate.Start] runs a command in the background. [Gate.Check] gives the rules'
// decision, and runs nothing.
//
// # Reading the record
//
// A command that fails, is denied or is blocked is not an error: it leaves a
// [Record], whose [Outcome] says which. Blocked lists what the sandbox stopped,
// which can be so even for a command that succeeded, and Changes lists the files
// that differ afterwards. [Summary] words a record for a person, and [ForModel]
// for a language model.
//
// [Gate.Diff] shows a run's changes as patches, and [Gate.Undo] puts them back.
//
// # Asking a person
//
// The rules allow, deny or ask. By default they ask about a command that has
// [Needs] beyond the sandbox. An ask becomes a [Request], which goes to the
// [Approver] in [Options]. With nobody to answer, the command does not run and
// the outcome is [ApprovalUnavailable]. A person can then grant the request with
// `remit approve`, and the same command will run.
//
// # Requirements
//
// Commands run on Linux only, and `remit doctor` says whether a machine is fit.
// Elsewhere, Check works and Run returns [ErrUnsupported].
//
// Each sandbox's first process is the program remit-init, which must be of the
// release that your program imports. It is looked for beside your program, and
// then on PATH, but never in a folder that the gate's commands can write:
//
//	go install github.com/remit/remit/cmd/remit-init@VERSION
//
// Where AppArmor restricts user namespaces, as on Ubuntu 24.04, your program
// needs a profile of its own. A record's Error then gives the command that installs it.
package remit

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/remit/remit/internal/gate"
	"github.com/remit/remit/internal/policy/source"
	"github.com/remit/remit/internal/sandbox"
)

// Options adjusts a [Gate]. The zero value gives what `remit run --no-prompt` does.
type Options struct {
	// PolicyFile is a path or URL of a policy on top of the administrator's,
	// the user's and the workspace's.
	PolicyFile string
	// Session names the runs that share the grants of [ScopeSession].
	// It defaults to the workspace's own session.
	Session string
	// Env replaces [os.Environ] as the user's environment. It locates the user's
	// policy and remit's state. A command sees only what the policy passes on.
	Env []string
	// Approver is asked where the rules ask, unless the policy names an approver command.
	Approver Approver
	// Wait is how long a request waits for `remit approve` if no approver answers it.
	Wait time.Duration
}

// A Gate decides on the commands in one workspace, and runs them. It reads the
// policy anew for each command, holds nothing that needs closing, and is safe
// for concurrent use.
type Gate struct {
	opts     gate.Options
	asking   gate.Asking
	stateDir string
	warnings []string
}

var (
	// ErrUnsupported is returned where commands cannot be confined, as on macOS.
	ErrUnsupported = errors.ErrUnsupported
	// ErrInvalidCmd is wrapped by the error for a [Cmd] that cannot be run as it is given.
	ErrInvalidCmd = errors.New("invalid command")
)

// A PolicyError says that a policy file is invalid or cannot be read. Its text
// names the file and the line.
type PolicyError = gate.PolicyError

// A StreamError is the failure of a [Cmd]'s reader or writer. Stream is "stdin",
// "stdout" or "stderr", and Err is what it returned.
type StreamError = gate.StreamError

// Open returns the gate for a workspace, and changes nothing. An empty workspace
// means the enclosing git work tree, else the current directory. opts may be nil.
func Open(workspace string, opts *Options) (*Gate, error) {
	if opts == nil {
		opts = new(Options)
	}
	g := &Gate{
		opts:   gate.Options{Workspace: workspace, AtRoot: true, PolicyFile: opts.PolicyFile, Session: opts.Session, Environ: slices.Clone(opts.Env)},
		asking: gate.Asking{Wait: opts.Wait},
	}
	g.opts.InitDirs = append([]string{filepath.Dir(sandbox.DefaultInit())}, filepath.SplitList(os.Getenv("PATH"))...)
	if opts.Env == nil {
		g.opts.Environ = os.Environ()
	}
	if opts.Approver != nil {
		g.asking.Approver = userApprover{opts.Approver}
	}
	inner, err := gate.Open(g.opts)
	if err != nil {
		return nil, err
	}
	g.warnings = inner.Policy.Warnings()
	// The paths must keep their meaning if the program changes its directory.
	g.opts.Workspace, g.stateDir = inner.Workspace, inner.Dirs().State
	if opts.PolicyFile != "" && !source.IsURL(opts.PolicyFile) {
		g.opts.PolicyFile, err = filepath.Abs(opts.PolicyFile)
		if err != nil {
			return nil, err
		}
	}
	return g, nil
}

// Workspace returns the workspace's absolute path, free of symbolic links.
func (g *Gate) Workspace() string { return g.opts.Workspace }

// Warnings describes the deny and ask rules that stop less than they appear to, as of [Open]. Show them to the person.
func (g *Gate) Warnings() []string { return slices.Clone(g.warnings) }

// Check returns the rules' decision on cmd. It runs nothing and asks nobody.
func (g *Gate) Check(cmd *Cmd) (Decision, error) {
	inner, a, err := g.prepare(cmd)
	if err != nil {
		return Decision{}, err
	}
	return inner.Check(a)
}

// Run takes cmd through the gate, and returns once the command and all its
// children are gone and its output is written. Ending ctx ends the command, with
// the outcome [Interrupted].
//
// Whatever becomes of the command is in the record, even that it could not
// start. An error with no record means that nothing ran. An error with a record
// is a [StreamError], or says that the record could not be saved.
func (g *Gate) Run(ctx context.Context, cmd *Cmd) (*Record, error) {
	p, err := g.Start(ctx, cmd)
	if err != nil {
		return nil, err
	}
	return p.Wait()
}

// Start is [Gate.Run] in the background. It returns before the command is
// permitted, so a denial too comes from [Process.Wait].
func (g *Gate) Start(ctx context.Context, cmd *Cmd) (*Process, error) {
	if sandbox.ErrUnsupported != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnsupported, sandbox.ErrUnsupported)
	}
	inner, a, err := g.prepare(cmd)
	if err != nil {
		return nil, err
	}
	streams := gate.Streams{Stdin: cmd.Stdin, Stdout: cmd.Stdout, Stderr: cmd.Stderr, Asking: g.asking}
	streams.Why, streams.Setup.Timeout = cmd.Why, cmd.Timeout
	return &Process{inner.Start(ctx, a, streams)}, nil
}

// A Process is a command that [Gate.Start] began.
type Process struct{ inner *gate.Process }

// Wait returns what [Gate.Run] would. It may be called more than once.
func (p *Process) Wait() (*Record, error) {
	<-p.inner.Done
	return p.inner.Record, p.inner.Err
}

// Done is closed once Wait would not block.
func (p *Process) Done() <-chan struct{} { return p.inner.Done }

// Stop ends the command as the end of its context would. It does not wait.
func (p *Process) Stop() { p.inner.Stop() }
