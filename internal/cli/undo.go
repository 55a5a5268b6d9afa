package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/safetext"
	"github.com/remit/remit/internal/gate/undo"
)

// maxListedPaths is how many paths undo names. --json has them all.
const maxListedPaths = 20

// undoFlags are those of undo and redo.
type undoFlags struct {
	undo.Options
	recordFlags
	asJSON bool
}

func (f *undoFlags) register(cmd *cobra.Command) {
	f.recordFlags.register(cmd)
	cmd.Flags().BoolVar(&f.DryRun, "dry-run", false, "check every path, and change none")
	cmd.Flags().BoolVar(&f.SkipChanged, "skip-changed", false, "leave the paths that have changed since or were not saved, and go on with the rest")
	cmd.Flags().BoolVar(&f.asJSON, "json", false, "print JSON")
}

func undoCommand() *cobra.Command {
	var flags undoFlags
	var since string
	cmd := &cobra.Command{
		Use:   "undo (ID | --since ID)",
		Short: `Put back what a run changed; "last" is this workspace's last run`,
		Args: func(cmd *cobra.Command, args []string) error {
			if since != "" {
				return usage(0, 0)(cmd, args)
			}
			return usage(1, 1)(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			id := since
			if id == "" {
				id = args[0]
			}
			rec, stateDir, err := flags.find(id)
			if err != nil {
				return err
			}
			recs := []*record.Record{rec}
			if since != "" {
				recs, err = undo.Since(stateDir, rec)
				if err != nil {
					return err
				}
			}
			suggestEarlier := id == "last" && since == "" && !flags.asJSON && !undo.InForce(stateDir, rec)
			if err := flags.carryOut(cmd, undoing, stateDir, rec, recs); err != nil || !suggestEarlier {
				return err
			}
			return nameEarlierRun(cmd, stateDir, rec.Workspace)
		},
	}
	flags.register(cmd)
	cmd.Flags().Var(once{&since}, "since", "put back the run with this `ID` and the later ones of its session")
	return cmd
}

// nameEarlierRun is for a last run with nothing to put back, which an agent's usually is.
func nameEarlierRun(cmd *cobra.Command, stateDir, workspace string) error {
	inForce := func(rec *record.Record) bool { return undo.InForce(stateDir, rec) }
	found, _, err := record.OpenLog(stateDir).List(record.Filter{Workspace: workspace, Keep: inForce, Since: time.Now().Add(-24 * time.Hour), Last: 1})
	if err != nil || len(found) == 0 {
		return err
	}
	return printText(cmd, func(w io.Writer) {
		fmt.Fprintf(w, "The last run whose changes stand is %s: %s\n", found[0].ID, record.Command(found[0]))
	})
}

func redoCommand() *cobra.Command {
	var flags undoFlags
	cmd := &cobra.Command{
		Use:   "redo ID",
		Short: `Take back the undo of a run; the ID may be "last"`,
		Args:  usage(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			rec, stateDir, err := flags.find(args[0])
			if err != nil {
				return err
			}
			recs, err := undo.UndoneWith(stateDir, rec)
			if err != nil {
				return err
			}
			return flags.carryOut(cmd, redoing, stateDir, rec, recs)
		},
	}
	flags.register(cmd)
	return cmd
}

// A direction is undo or redo, with the words for it.
type direction struct {
	do                        func(*undo.Run, undo.Options) ([]undo.Result, error)
	name, opposite            string
	done, participle, already string
}

var (
	undoing = direction{(*undo.Run).Undo, "undo", "redo", "Put back", "put back", "as it was before the run"}
	redoing = direction{(*undo.Run).Redo, "redo", "undo", "Brought back", "brought back", "as the run left it"}
)

func (f *undoFlags) carryOut(cmd *cobra.Command, way direction, stateDir string, named *record.Record, recs []*record.Record) error {
	run, err := undo.Open(stateDir, recs...)
	if err != nil {
		return err
	}
	defer run.Close()
	results, err := way.do(run, f.Options)
	if err != nil {
		return err
	}
	incomplete := way.explainLeft(results, f.Options)
	if !f.asJSON {
		return errors.Join(incomplete, printText(cmd, func(w io.Writer) { way.print(w, recs, results, f.DryRun) }))
	}
	var ids []string
	for _, rec := range recs {
		ids = append(ids, rec.ID)
	}
	return errors.Join(incomplete, printJSON(cmd.OutOrStdout(), struct {
		Version   int           `json:"version"`
		ID        string        `json:"id"`
		Runs      []string      `json:"runs"`
		Workspace string        `json:"workspace"`
		DryRun    bool          `json:"dry_run"`
		Complete  bool          `json:"complete"`
		Paths     []undo.Result `json:"paths"`
	}{1, named.ID, ids, recs[0].Workspace, f.DryRun, incomplete == nil, results}))
}

func (way direction) print(w io.Writer, recs []*record.Record, results []undo.Result, dryRun bool) {
	for _, rec := range recs {
		fmt.Fprintf(w, "Run %s in %s: %s\n", rec.ID, safetext.Line(rec.Action.Cwd), record.Command(rec))
	}
	count := map[undo.Status]int{}
	var listed []undo.Result
	for _, r := range results {
		count[r.Status]++
		switch {
		case r.Status.Left() || r.Reason != "" && !record.InGit(r.Path):
			fmt.Fprintf(os.Stderr, "remit: left %s: %s\n", safetext.Line(r.Path), safetext.Line(r.Reason))
		case r.Status == undo.Restored, dryRun && r.Status == undo.Pending:
			listed = append(listed, r)
		}
	}
	total := len(listed)
	if !dryRun {
		listed = slices.DeleteFunc(listed, func(r undo.Result) bool { return total > maxListedPaths && record.InGit(r.Path) })
		listed = listed[:min(len(listed), maxListedPaths)]
	}
	for _, r := range listed {
		fmt.Fprintf(w, "%-8s %s\n", r.Change, safetext.Line(r.Path))
	}
	if total > len(listed) {
		fmt.Fprintf(w, "and %d more\n", total-len(listed))
	}
	switch {
	case len(results) == 0:
		fmt.Fprintln(w, "The run changed nothing.")
	case count[undo.Already]+count[undo.Kept] == len(results):
		fmt.Fprintf(w, "Everything is already %s.\n", way.already)
	case dryRun:
		fmt.Fprintf(w, "%s can be %s.\n", counted(total, "path"), way.participle)
	case total > 0 && len(recs) > 1 && way.name == redoing.name:
		fmt.Fprintf(w, "%s %s. remit undo --since %s takes that back.\n", way.done, counted(total, "path"), recs[0].ID)
	case total > 0:
		fmt.Fprintf(w, "%s %s. remit %s %s takes that back.\n", way.done, counted(total, "path"), way.opposite, recs[0].ID)
	}
}

// explainLeft returns nil if no path is left, or would be.
func (way direction) explainLeft(results []undo.Result, opts undo.Options) error {
	left := slices.DeleteFunc(slices.Clone(results), func(r undo.Result) bool { return !r.Status.Left() })
	has := func(s undo.Status) bool {
		return slices.ContainsFunc(results, func(r undo.Result) bool { return r.Status == s })
	}
	const goOn = "add --skip-changed to leave those and go on with the rest"
	switch {
	case len(left) == 0:
		return nil
	case opts.SkipChanged || has(undo.Restored):
		return fmt.Errorf("the %s is partial: %s cannot be %s", way.name, counted(len(left), "path"), way.participle)
	case has(undo.Failed):
		return fmt.Errorf("nothing was %s, because one path could not be: mend that, and run it again", way.participle)
	case has(undo.Changed):
		return fmt.Errorf("nothing was %s, because of changes that are not the run's: %s", way.participle, goOn)
	}
	return fmt.Errorf("nothing was %s, because some paths were not saved: %s", way.participle, goOn)
}
