package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/agent/definition"
	"github.com/remit/remit/internal/base/release"
	"github.com/remit/remit/internal/gate"
	"github.com/remit/remit/internal/sandbox"
)

// MCPConfig is what the flags of remit mcp come to. It is mcpserver.Config,
// which this package cannot import: its exporter of traces would slow the start of every command.
type MCPConfig struct {
	Open    func() (*gate.Gate, error)
	Agent   definition.Agent
	Version string
	Getenv  func(string) string
	Warn    func(error)
}

type mcpFlags struct {
	gate  gateFlags
	agent agentFlags
}

// mcpCommand becomes remitd, which calls [ServeMCP].
func mcpCommand() *cobra.Command {
	return new(mcpFlags).command(func(*cobra.Command, []string) error {
		if sandbox.ErrUnsupported != nil {
			return sandbox.ErrUnsupported
		}
		return execRemitd("remit mcp")
	})
}

// ServeMCP reads the flags of remit mcp from args, calls serve, and returns the exit status.
func ServeMCP(args []string, serve func(context.Context, MCPConfig) error) int {
	var f mcpFlags
	cmd := f.command(func(cmd *cobra.Command, _ []string) error {
		config, err := f.config()
		if err != nil {
			return err
		}
		ctx, stop := untilEnded(cmd.Context())
		defer stop()
		defer sandbox.KeepWarm(1)()
		return serve(ctx, config)
	})
	return execute(cmd, args)
}

func (f *mcpFlags) command(run func(*cobra.Command, []string) error) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mcp [flags]",
		Short: "Offer run, check and agent to an MCP client, on standard input and output",
		Long: `Offer run, check and agent to an MCP client, on standard input and output.

The workspace, the policy and the agent are fixed here, and no call can widen
them. A dispatcher's tools are offered too, if one is running or $REMIT_URL
names one. The program remitd must lie beside remit, but no daemon has to run.`,
		DisableFlagsInUseLine: true,
		Args:                  usage(0, 0),
		RunE:                  run,
	}
	f.gate.register(cmd)
	f.gate.registerSession(cmd)
	cmd.Flags().Var(once{&f.agent.file}, "agent", "the agent `file` behind the agent tool, which a call can only narrow")
	return cmd
}

func (f *mcpFlags) config() (MCPConfig, error) {
	agent, err := f.agent.definition()
	if err != nil {
		return MCPConfig{}, err
	}
	if agent.Policy != "" {
		return MCPConfig{}, errors.New(f.agent.file + " names a policy, but all the tools share one: remove it there, and give it as --policy")
	}
	first, err := f.gate.openToDecide()
	if err != nil {
		return MCPConfig{}, err
	}
	if _, err := first.Session(); err != nil {
		return MCPConfig{}, err
	}
	// Found anew, the workspace would follow a .git that a command makes or removes.
	fixed := f.gate
	fixed.Workspace = first.Workspace
	open := func() (*gate.Gate, error) {
		flags := fixed
		g, err := flags.openToDecide()
		if err == nil && g.Workspace != first.Workspace {
			return nil, fmt.Errorf("the workspace %s now leads to %s: restart remit mcp", first.Workspace, g.Workspace)
		}
		return g, err
	}
	agent.Workspace = cmp.Or(agent.Workspace, first.Workspace)
	return MCPConfig{Open: open, Agent: agent, Version: release.Version(), Getenv: os.Getenv, Warn: warn}, nil
}
