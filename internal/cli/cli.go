// Package cli is the remit command: its flags, and how results are shown.
// Call [Main], or from remitd [ServeMCP] or [RunAgent].
//
// A command and its flags are in the file of its name. Those that call the
// dispatcher are built by the helpers in remote.go, and others' text reaches a terminal through those in print.go.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/release"
	"github.com/remit/remit/internal/base/safetext"
	"github.com/remit/remit/internal/sandbox"
)

// An exitStatus ends the program with that status, and prints nothing.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// Main runs the command line in args and returns the exit status.
func Main(args []string) int {
	root := &cobra.Command{
		Use:   "remit",
		Short: "Decide who may run a command, confine it, and say what happened",
		Example: `  remit doctor             # can this machine confine commands?
  remit run -- npm test    # one command
  remit start claude       # your interactive agent
  remit undo last          # put back what the last run changed`,
		Version: release.Version(),
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w: see %s --help", err, cmd.CommandPath())
	})
	addCommands(root, args)
	refuseUnknown(root)
	return execute(root, args)
}

// execute runs cmd, shows any error, and returns the exit status.
func execute(cmd *cobra.Command, args []string) int {
	cmd.SilenceErrors, cmd.SilenceUsage = true, true
	cmd.SetArgs(args)
	err := cmd.Execute()
	if status, ok := errors.AsType[exitStatus](err); ok || err == nil {
		return int(status)
	}
	warn(err)
	return record.ExitError
}

// addCommands gives root its commands, grouped by job for its help.
func addCommands(root *cobra.Command, args []string) {
	// One that runs for each action of an agent comes alone, which is quicker.
	frequent := map[string]func() *cobra.Command{"run": runCommand, "check": checkCommand, "tool": toolCommand, "hook": hookCommand}
	if len(args) > 0 && frequent[args[0]] != nil {
		root.AddCommand(frequent[args[0]]())
		return
	}
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	cobra.EnableCommandSorting = false
	group("Run commands and agents", startCommand(), startShellCommand(), runCommand(), agentCommand(nil), toolCommand())
	group("See and take back what ran", logCommand(), showCommand(), diffCommand(), undoCommand(), redoCommand())
	group("Decide what may run", checkCommand(), policyCommand(), approvalsCommand(), approveCommand(), allowCommand(), refuseCommand(), revokeCommand())
	group("Connect an agent that runs outside", setupCommand(), hookCommand(), mcpCommand(), skillCommand())
	group("Use the dispatcher, remitd", dispatcherCommands()...)
	const machine = "Look after this machine"
	group(machine, doctorCommand(), pruneCommand())
	root.SetHelpCommandGroupID(machine)
	root.SetCompletionCommandGroupID(machine)
}

func groupCommand(use, short string, commands ...*cobra.Command) *cobra.Command {
	group := &cobra.Command{Use: use, Short: short}
	group.AddCommand(commands...)
	refuseUnknown(group)
	return group
}

// refuseUnknown makes a command that only groups others say so in one line.
func refuseUnknown(group *cobra.Command) {
	group.Args = cobra.ArbitraryArgs
	group.SuggestionsMinimumDistance = 2
	group.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return cmd.Help()
		}
		if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
			return fmt.Errorf("unknown command %q: did you mean %s %s?", args[0], cmd.CommandPath(), near[0])
		}
		return fmt.Errorf("unknown command %q: see %s --help", args[0], cmd.CommandPath())
	}
}

// usage checks the number of a command's arguments.
func usage(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) > most && most > 0 {
			return fmt.Errorf("wrong number of arguments: use %s, and quote any that holds spaces", cmd.UseLine())
		}
		if len(args) < least || len(args) > most {
			return fmt.Errorf("wrong number of arguments: use %s", cmd.UseLine())
		}
		return nil
	}
}

func warn(err error) {
	fmt.Fprintln(os.Stderr, "remit:", safetext.Line(strings.ReplaceAll(err.Error(), "\n", "; ")))
}

// untilEnded cancels a context on the first ending signal. A closed output
// must not kill remit either, as it still has processes to end and files to write or remove.
func untilEnded(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	signals := make(chan os.Signal, 1)
	for _, sig := range append(sandbox.Ending(), syscall.SIGPIPE) {
		if !signal.Ignored(sig) {
			signal.Notify(signals, sig)
		}
	}
	go func() {
		for sig := range signals {
			if sig != syscall.SIGPIPE {
				cancel()
			}
		}
	}()
	return ctx, cancel
}
