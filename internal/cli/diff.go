package cli

import (
	"fmt"
	"io"
	"iter"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/safetext"
	"github.com/remit/remit/internal/gate/undo"
)

func diffCommand() *cobra.Command {
	var asJSON, stat, held bool
	var where recordFlags
	cmd := &cobra.Command{
		Use:   "diff ID",
		Short: `Show what a run changed, as a patch; the ID may be "last"`,
		Args:  usage(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			rec, stateDir, err := where.find(args[0])
			if err != nil {
				return err
			}
			run, err := openChanges(stateDir, rec, held)
			if err != nil {
				return err
			}
			defer run.Close()
			switch {
			case asJSON:
				return printDiffJSON(cmd.OutOrStdout(), rec.ID, run.Diff(), stat)
			case stat:
				return printText(cmd, func(w io.Writer) { printStat(w, run.Diff()) })
			}
			return printText(cmd, func(w io.Writer) { printPatch(w, run.Diff(), mayBeTerminal()) })
		},
	}
	where.register(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().BoolVar(&held, "held", false, "show the changes to protected paths that were held")
	cmd.Flags().BoolVar(&stat, "stat", false, "count the lines instead of showing them")
	return cmd
}

func openChanges(stateDir string, rec *record.Record, held bool) (*undo.Run, error) {
	if held {
		return undo.OpenHeld(stateDir, rec)
	}
	return undo.Open(stateDir, rec)
}

func printDiffJSON(w io.Writer, id string, diffs iter.Seq[undo.FileDiff], stat bool) error {
	files := []undo.FileDiff{}
	for d := range diffs {
		if stat {
			d.Patch = ""
		}
		files = append(files, d)
	}
	return printJSON(w, struct {
		Version int             `json:"version"`
		ID      string          `json:"id"`
		Files   []undo.FileDiff `json:"files"`
	}{1, id, files})
}

func printStat(w io.Writer, diffs iter.Seq[undo.FileDiff]) {
	var paths, added, removed int
	for d := range diffs {
		detail := d.Note
		if d.Patch != "" {
			detail = fmt.Sprintf("+%d -%d", d.Added, d.Removed)
		}
		fmt.Fprintf(w, "%-8s %s | %s\n", d.Change, safetext.Line(d.Path), safetext.Line(detail))
		paths, added, removed = paths+1, added+d.Added, removed+d.Removed
	}
	fmt.Fprintf(w, "%s, +%d -%d\n", counted(paths, "path"), added, removed)
}

// printPatch writes notes as lines that git apply passes over.
func printPatch(w io.Writer, diffs iter.Seq[undo.FileDiff], terminal bool) {
	for d := range diffs {
		if d.Note != "" {
			fmt.Fprintf(w, "# %s %s: %s\n", d.Change, safetext.Line(d.Path), safetext.Line(d.Note))
		}
		if terminal {
			printEscaped(w, d.Patch)
		} else {
			fmt.Fprint(w, d.Patch)
		}
	}
}
