package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/integrate/hook"
	"github.com/remit/remit/internal/policy/source"
	"github.com/remit/remit/internal/sandbox"
)

// hookBlocks is the one failing status that makes Claude Code stop a call.
const hookBlocks = exitStatus(2)

// hookTimeout is how long the call may take to arrive.
const hookTimeout = 10 * time.Second

func block(err error) error {
	warn(fmt.Errorf("the call is blocked: %w", err))
	return hookBlocks
}

func hookCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "hook",
		Short: "Decide on an interactive agent's tool calls",
		Args:  cobra.ArbitraryArgs,
		RunE: func(*cobra.Command, []string) error {
			return block(errors.New("the agent is missing or unknown: use remit hook claude"))
		},
	}
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return block(fmt.Errorf("%w: see %s --help", err, cmd.CommandPath()))
	})
	cmd.AddCommand(hookClaudeCommand(), hookRunCommand())
	return cmd
}

func hookClaudeCommand() *cobra.Command {
	var f gateFlags
	cmd := &cobra.Command{
		Use:   "claude",
		Short: "Decide on the Claude Code tool call on standard input",
		Long: `Decide on the Claude Code tool call on standard input.

This is a PreToolUse hook, which remit setup claude installs. It prints allow,
ask or deny with the rule, and rewrites a shell command to run in the sandbox.
Any failure exits with 2, which blocks the call.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := usage(0, 0)(cmd, args); err != nil {
				return block(err)
			}
			answer, err := guarded(cmd.Context(), f.decideCall)
			if err == nil {
				err = answer.Write(os.Stdout)
			}
			if err != nil {
				return block(err)
			}
			return nil
		},
	}
	f.register(cmd)
	f.registerSession(cmd)
	return cmd
}

// guarded turns a panic or a signal into an error, as either would end remit
// in a way that Claude Code may take for consent.
func guarded(ctx context.Context, decide func(context.Context) (hook.Answer, error)) (hook.Answer, error) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGABRT, syscall.SIGSEGV, syscall.SIGTERM)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // A write to a closed pipe then just fails.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var answer hook.Answer
	done := make(chan error, 1)
	go func() {
		var err error
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("remit has a fault (%v): please report it", cause)
			}
			done <- err
		}()
		answer, err = decide(ctx)
	}()
	select {
	case err := <-done:
		return answer, err
	case sig := <-signals:
		cancel()
		// An approver command must not outlive the hook.
		select {
		case <-done: //nolint:errcheck // The signal is the cause.
		case <-time.After(200 * time.Millisecond):
		}
		return hook.Answer{}, fmt.Errorf("the hook got the signal %q: repeat the call", sig)
	}
}

func (f *gateFlags) decideCall(ctx context.Context) (hook.Answer, error) {
	late := time.AfterFunc(hookTimeout, func() {
		_ = block(fmt.Errorf("the input did not end within %s: send one call, and close it", hookTimeout))
		os.Exit(int(hookBlocks))
	})
	call, err := hook.ReadCall(os.Stdin)
	late.Stop()
	if err != nil {
		return hook.Answer{}, err
	}
	for _, path := range []*string{&f.Workspace, &f.PolicyFile} {
		if *path != "" && !source.IsURL(*path) {
			*path, err = filepath.Abs(*path)
			if err != nil {
				return hook.Answer{}, err
			}
		}
	}
	// The hook starts wherever the shell has moved to, which may be another repository.
	if err := os.Chdir(cmp.Or(f.Workspace, os.Getenv("CLAUDE_PROJECT_DIR"), call.Cwd)); err != nil {
		return hook.Answer{}, fmt.Errorf("cannot enter the project: %w: name it with --workspace", err)
	}
	f.extraEnv = []string{hook.ShellVariable}
	h := new(hook.Hook)
	h.Remit, err = os.Executable()
	if err != nil {
		return hook.Answer{}, err
	}
	h.Gate, err = f.openQuietly()
	if err != nil {
		return hook.Answer{}, err
	}
	h.Options = f.Options
	return h.Decide(ctx, call)
}

func hookRunCommand() *cobra.Command {
	return &cobra.Command{
		Use:                "run [TICKET] SCRIPT",
		Short:              "Run the shell command of a call that the hook has judged",
		Hidden:             true,
		DisableFlagParsing: true,
		Args:               usage(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			sh := hook.Shell{Environ: os.Environ(), Output: os.Stdout, Errors: os.Stderr, Signals: sandbox.ForwardedSignals()}
			out, _ := os.Stdout.Stat()
			if errs, _ := os.Stderr.Stat(); os.SameFile(out, errs) {
				sh.Errors = nil // One pipe keeps the two in order.
			}
			if len(args) == 1 {
				args = []string{"", args[0]}
			}
			status, err := hook.Run(cmd.Context(), args[0], args[1], sh)
			if err != nil {
				return err
			}
			return exitStatus(status)
		},
	}
}
