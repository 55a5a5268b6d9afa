package cli

import (
	"errors"
	"fmt"
	"math"
	"os"
	"os/signal"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/remit/remit/internal/integrate/start"
	"github.com/remit/remit/internal/sandbox"
)

type startFlags struct {
	gate   gateFlags
	asking askingFlags
	hosts  []string
	budget float64
}

func startCommand() *cobra.Command {
	var f startFlags
	cmd := &cobra.Command{
		Use:   "start " + strings.Join(start.Agents(), "|") + " [flags] [-- ARG...]",
		Short: "Run your interactive agent, wholly confined",
		Long: `Run your interactive agent, wholly confined.

The agent gets a sandbox with a copy of its settings, and your login stays
outside. Each of its commands and edits is judged and recorded by itself. remit
asks its own questions on the terminal, and at the end sums up what changed.`,
		DisableFlagsInUseLine: true,
		ValidArgs:             start.Agents(),
		RunE:                  f.run,
	}
	f.gate.register(cmd)
	f.gate.registerSession(cmd)
	f.asking.register(cmd)
	f.asking.registerNoPrompt(cmd)
	cmd.Flags().Float64Var(&f.budget, "max-budget-usd", 0, "stop the model's requests after this many `dollars` (default: no limit)")
	cmd.Flags().Var(needFlag{&f.hosts, neededHost}, "agent-host", "open a `host` to the agent itself, as for an MCP server (repeatable)")
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		return fmt.Errorf("%w: the agent's own arguments go after --; see remit start --help", err)
	})
	return cmd
}

func (f *startFlags) run(cmd *cobra.Command, args []string) error {
	switch {
	case len(args) == 0 || cmd.ArgsLenAtDash() == 0:
		return fmt.Errorf("no agent is named: use %s", cmd.UseLine())
	case cmd.Flags().Changed("max-budget-usd") && !(f.budget > 0 && f.budget < math.Inf(1)):
		return errors.New("--max-budget-usd is not above zero: give an amount such as 5, or leave it out")
	case f.asking.wait < 0:
		return errors.New("--wait is negative: give a time such as 10m")
	}
	if _, err := f.gate.openToDecide(); err != nil {
		return err
	}
	defer sandbox.KeepWarm(1)()
	summary, err := start.Run(cmd.Context(), start.Options{
		Agent: args[0], Args: args[1:], Gate: f.gate.Options, Hosts: f.hosts, MaxBudgetUSD: f.budget,
		Wait: f.asking.wait, NoPrompt: f.asking.noPrompt,
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Signals: sandbox.ForwardedSignals(),
	})
	if summary == nil {
		return err
	}
	signal.Reset()
	attended := term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stderr.Fd()))
	if attended {
		fmt.Fprint(os.Stderr, "\x18\x1b[0m\x1b(B\x0f") // The agent may have left text concealed.
	}
	summary.Print(os.Stderr)
	if attended && !f.asking.noPrompt {
		summary.OfferHeld(os.Stderr, os.Stdin)
	}
	if err != nil {
		return err
	}
	return exitStatus(summary.Own.ExitCode)
}

func startShellCommand() *cobra.Command {
	return &cobra.Command{
		Use:                start.ShellCommand + " AGENT SHELL ARG...",
		Short:              "Be the shell of an agent that remit start runs",
		Hidden:             true,
		DisableFlagParsing: true,
		Args:               usage(2, math.MaxInt),
		RunE: func(cmd *cobra.Command, args []string) error {
			status, err := start.Shell(cmd.Context(), args[0], args[1], args[2:])
			if err != nil {
				return err
			}
			return exitStatus(status)
		},
	}
}
