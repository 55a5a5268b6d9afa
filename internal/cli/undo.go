package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/base/safetext"
	"github.com/remit/remit/internal/gate/undo"
)

func openKept(id string) (run *undo.Run, fullID string, err error) {
	rec, stateDir, err := findRecord(id)
	if err != nil {
		return nil, "", err
	}
	run, err = undo.Open(stateDir, rec)
	return run, rec.ID, err
}

func undoCommand() *cobra.Command {
	var (
		opts   undo.Options
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "undo ID",
		Short: "Put back what a run changed",
		Args:  usage(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			run, id, err := openKept(args[0])
			if err != nil {
				return err
			}
			defer run.Close()
			results, err := run.Undo(opts)
			if err != nil {
				return err
			}
			incomplete := explainLeft(results, opts)
			if !asJSON {
				return errors.Join(incomplete, printText(cmd, func(w io.Writer) { printResults(w, results, opts.DryRun) }))
			}
			return errors.Join(incomplete, printJSON(cmd.OutOrStdout(), struct {
				Version  int           `json:"version"`
				ID       string        `json:"id"`
				DryRun   bool          `json:"dry_run"`
				Complete bool          `json:"complete"`
				Paths    []undo.Result `json:"paths"`
			}{1, id, opts.DryRun, incomplete == nil, results}))
		},
	}
	cmd.Flags().BoolVar(&opts.DryRun, "dry-run", false, "check every path, and change none")
	cmd.Flags().BoolVar(&opts.SkipChanged, "skip-changed", false, "leave the paths that changed since the run, and put back the rest")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func printResults(w io.Writer, results []undo.Result, dryRun bool) {
	count := map[undo.Status]int{}
	for _, r := range results {
		count[r.Status]++
		switch {
		case r.Reason != "":
			fmt.Fprintf(os.Stderr, "remit: left %s: %s\n", safetext.Line(r.Path), safetext.Line(r.Reason))
		case dryRun && r.Status == undo.Pending:
			fmt.Fprintf(w, "%-8s %s\n", r.Change, safetext.Line(r.Path))
		}
	}
	switch {
	case len(results) == 0:
		fmt.Fprintln(w, "The run changed nothing.")
	case count[undo.Already] == len(results):
		fmt.Fprintln(w, "Everything is already as it was before the run.")
	case dryRun:
		fmt.Fprintf(w, "%s can be put back.\n", counted(count[undo.Pending], "path"))
	case count[undo.Restored] > 0:
		fmt.Fprintf(w, "Put back %s.\n", counted(count[undo.Restored], "path"))
	}
}

// explainLeft returns nil if the undo is complete, or would be.
func explainLeft(results []undo.Result, opts undo.Options) error {
	left := slices.DeleteFunc(slices.Clone(results), func(r undo.Result) bool { return !r.Status.Left() })
	has := func(s undo.Status) bool {
		return slices.ContainsFunc(left, func(r undo.Result) bool { return r.Status == s })
	}
	switch {
	case len(left) == 0:
		return nil
	case has(undo.Failed):
		return errors.New("the undo stopped at a path that it could not put back: mend that, and run it again")
	case has(undo.Changed) && !opts.SkipChanged:
		return errors.New("nothing was put back, because of changes since the run: add --skip-changed to leave those and put back the rest")
	}
	return fmt.Errorf("the undo is partial: %s cannot be put back", counted(len(left), "path"))
}
