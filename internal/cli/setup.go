package cli

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/integrate/setup"
	"github.com/remit/remit/internal/integrate/setup/trial"
)

func setupCommand() *cobra.Command {
	var undo, dryRun, noTrial bool
	cmd := &cobra.Command{
		Use:       "setup " + strings.Join(setup.Agents(), "|"),
		Short:     "Make an agent run its commands through remit, in your own settings",
		Args:      usage(1, 1),
		ValidArgs: setup.Agents(),
		RunE: func(cmd *cobra.Command, args []string) error {
			plan, err := planSetup(args[0], undo)
			if err != nil {
				return err
			}
			for _, change := range plan.Changes {
				printEscaped(cmd.OutOrStdout(), strings.ReplaceAll(string(change.Diff()), "\r\n", "\n"))
			}
			if !dryRun {
				if err := plan.Apply(); err != nil {
					return err
				}
			}
			for _, kept := range plan.Kept {
				linef(cmd.ErrOrStderr(), "remit: left %s, which has changed since the setup: check it by hand", kept)
			}
			if !undo && !dryRun {
				confirmed, err := verifySetup(cmd, args[0], noTrial)
				if !confirmed {
					return err
				}
			}
			fmt.Fprintln(cmd.ErrOrStderr(), "remit:", setupSummary(args[0], len(plan.Changes) > 0, undo, dryRun))
			return nil
		},
	}
	cmd.Flags().BoolVar(&undo, "undo", false, "restore the earlier settings, and keep your later edits")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show the change, and write nothing")
	cmd.Flags().BoolVar(&noTrial, "no-trial", false, "do not run the agent to confirm the setup")
	cmd.AddCommand(&cobra.Command{
		Use:    "trial",
		Hidden: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			return trial.Inside(cmd.Context(), args, cmd.OutOrStdout())
		},
	})
	return cmd
}

// verifySetup does not fail for want of a trial, as people set remit up before the agent is installed, and in images.
func verifySetup(cmd *cobra.Command, agent string, noTrial bool) (confirmed bool, err error) {
	// An interrupted trial still removes its files.
	ctx, stop := untilEnded(cmd.Context())
	defer stop()
	if noTrial {
		err = cmp.Or[error](setup.Inspect(agent, os.Getenv), &trial.SkippedError{Reason: "--no-trial was given"})
	} else {
		err = setup.Verify(ctx, agent, os.Getenv)
	}
	if err != nil && !setup.Skipped(err) {
		return false, fmt.Errorf("the settings are written, but do not work: %w. Correct that and run this again, or go back with remit setup %s --undo", err, agent)
	}
	dir, _ := os.Getwd() // Without one there is no project.
	file := setup.HooksDisabledBy(dir)
	if file != "" && agent == "claude" {
		linef(cmd.ErrOrStderr(), "remit: %s sets disableAllHooks, so nothing is confined in this project: remove that setting", file)
	}
	if err != nil {
		linef(cmd.ErrOrStderr(), "remit: the settings are in place; to go back: remit setup %s --undo", agent)
		linef(cmd.ErrOrStderr(), "remit: NOT CONFIRMED, as %v. Take %s to be unconfined until remit doctor, run where you use it, says ok for it", err, agent)
		return false, nil
	}
	linef(cmd.ErrOrStderr(), "remit: confirmed: %s ran a scripted model's command through remit", agent)
	return true, nil
}

func planSetup(agent string, undo bool) (*setup.Plan, error) {
	if undo {
		return setup.Undo(agent, os.Getenv)
	}
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("cannot find remit's own path: %w", err)
	}
	// Without the server, the agent would be left with no way to run a command.
	if _, err := os.Stat(filepath.Join(filepath.Dir(self), "remitd")); err != nil {
		return nil, fmt.Errorf("remit mcp is served by the program remitd: %w: install it beside remit (no daemon has to run)", err)
	}
	return setup.Install(agent, installedPath(self), os.Getenv)
}

// installedPath prefers remit's name on the PATH, since a link there outlasts
// the version that it leads to.
func installedPath(self string) string {
	if onPath, err := exec.LookPath("remit"); err == nil && filepath.IsAbs(onPath) {
		if target, err := filepath.EvalSymlinks(onPath); err == nil && target == self {
			return onPath
		}
	}
	return self
}

func setupSummary(agent string, changed, undo, dryRun bool) string {
	switch {
	case !changed && undo:
		return "nothing to undo for " + agent
	case !changed:
		return agent + " is set up already"
	case dryRun:
		return "nothing was written: leave out --dry-run to make this change"
	case undo:
		return "the setup is undone: start " + agent + " again"
	}
	return fmt.Sprintf("start %s again to use remit; to go back: remit setup %[1]s --undo", agent)
}
