// Package agent runs a coding agent unattended, and reports what it did.
//
// [Run] starts a session. The agent's own process is confined and can change
// nothing; each of its tool calls goes through the gate, and its model requests
// through the gateway. A subagent is another session. When the agent stops,
// remit checks the result itself.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"go.opentelemetry.io/otel/trace"

	"github.com/remit/remit/internal/agent/definition"
	"github.com/remit/remit/internal/agent/envmask"
	"github.com/remit/remit/internal/agent/gateway"
	"github.com/remit/remit/internal/agent/tools"
	"github.com/remit/remit/internal/gate"
	"github.com/remit/remit/internal/sandbox/home"
)

// MaxPrompt bounds a prompt, in bytes.
const MaxPrompt = 1 << 20

// Options describes one run of an agent.
type Options struct {
	Agent  definition.Agent
	Prompt string
	// Gate is open on the agent's workspace and policy.
	Gate *gate.Gate
	// Resume is the ID of an earlier report, whose conversation goes on.
	Resume string
	// Conversation, from [Report.Conversation], goes on under a new ID and in any workspace.
	Conversation []byte
	Asking       gate.Asking
	Getenv       func(string) string
	// Progress, if set, gets the events of every session, one at a time.
	Progress func(Event)
	// Mask is applied to the events and the report. By default it is that of the workspace.
	Mask *envmask.Mask
	// Warn gets the failures that do not stop the run.
	Warn func(error)
	// Tracing is needed if [TracesWanted].
	Tracing Tracing

	// Tools and Files are for the top session, and not for its subagents.
	Tools []HostTool
	Files []home.File
	// Lease, if set, binds every sandbox of the tree.
	Lease gate.Lease
	// Budget, if set, also pays for every model request of the tree.
	Budget gateway.Budget
	// Postpones says that the caller waits out the provider's outages, so the top
	// session ends at one, with [Report.Outage].
	Postpones bool
	// VerifyIn, if set, returns the folder in which the top agent's work is verified, in place of the workspace.
	VerifyIn func(context.Context) (dir string, err error)
	// Unfinished, if set, is asked once, when the top agent first ends a turn without
	// error. If it is true the session completes there, and its work is not checked.
	Unfinished func() bool
}

// A tree is what a session shares with its subagents.
type tree struct {
	Options
	gateway *gateway.Gateway
	tracer  trace.Tracer
	// servers are the MCP servers, of which each session starts its own.
	servers []tools.ServerConfig
	// cli is the path of the Claude Code CLI, if one is needed.
	cli       string
	subagents atomic.Int32
	progress  sync.Mutex
}

// Run runs the agent to its end. An error means that it did not start;
// whatever happens afterwards is in the report. Cancelling ctx ends every process.
func Run(ctx context.Context, opts Options) (*Report, error) {
	t := &tree{Options: opts}
	if t.Progress == nil {
		t.Progress = func(Event) {}
	}
	if t.Mask == nil {
		t.Mask = envmask.New(opts.Gate.Workspace)
	}
	switch {
	case strings.TrimSpace(opts.Prompt) == "":
		return nil, errors.New("the prompt is empty: say what the agent should do")
	case len(opts.Prompt) > MaxPrompt:
		return nil, errors.New("the prompt is over 1 MiB: put its bulk in a file, and name that")
	case opts.Resume != "" && opts.Agent.Runtime == definition.RuntimeCommand:
		return nil, errors.New("runtime: command has no conversation to resume: leave out --resume")
	case len(opts.Conversation) > 0 && opts.Agent.Runtime == definition.RuntimeCommand:
		return nil, errors.New("runtime: command has no conversation to resume: start it anew")
	case len(opts.Conversation) > 0 && opts.Resume != "":
		return nil, errors.New("there are two conversations to resume: give one")
	}
	err := checkHostTools(opts.Tools)
	if err != nil {
		return nil, err
	}
	for _, server := range opts.Agent.MCPServers {
		config, err := configureServer(server, opts.Getenv)
		if err != nil {
			return nil, err
		}
		t.servers = append(t.servers, config)
	}
	if opts.Agent.Runtime == definition.RuntimeClaude {
		t.cli, err = findCLI(cmp.Or(opts.Agent.Claude, opts.Getenv("REMIT_CLAUDE")))
		if err != nil {
			return nil, err
		}
	}
	t.gateway, err = gateway.New(gateway.Config{
		Getenv: opts.Getenv, PricesFile: filepath.Join(opts.Gate.Dirs().Config, "prices.yaml"), Others: opts.Agent.RunsScript(),
	})
	if errors.Is(err, gateway.ErrNoCredential) && opts.Agent.Runtime == definition.RuntimeCommand {
		t.gateway, err = nil, nil // A script need not use a model.
	}
	if err != nil {
		return nil, err
	}
	if t.gateway != nil {
		defer t.gateway.Close()
	}
	ctx, stopTracing, err := t.startTracing(ctx)
	if err != nil {
		return nil, err
	}
	defer stopTracing()

	s, err := t.newSession(opts.Agent, opts.Gate, nil, cmp.Or(opts.Resume, newID()))
	if err != nil {
		return nil, fmt.Errorf("cannot start the session: %w", err)
	}
	return s.run(ctx, opts.Prompt), nil
}
