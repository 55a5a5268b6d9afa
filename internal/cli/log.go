package cli

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/state"
	"github.com/remit/remit/internal/gate"
)

// recoveredState returns the state folder, once the runs whose remit was killed are in its log.
func recoveredState() (string, error) {
	dirs, err := state.Find(os.Getenv)
	if err != nil {
		return "", err
	}
	if err := gate.Recover(dirs); err != nil {
		warn(err)
	}
	return dirs.State, nil
}

func findRecord(id string) (rec *record.Record, stateDir string, err error) {
	if stateDir, err = recoveredState(); err == nil {
		rec, err = record.OpenLog(stateDir).Get(id)
	}
	return rec, stateDir, err
}

// printText reports a failure to write, as on a full disk, which show need not check.
func printText(cmd *cobra.Command, show func(io.Writer)) error {
	out := bufio.NewWriter(cmd.OutOrStdout())
	show(out)
	return out.Flush()
}

func logCommand() *cobra.Command {
	var (
		filter record.Filter
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "log",
		Short: "List the records, oldest first",
		Args:  usage(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			records, err := listRecords(filter)
			if err != nil {
				return err
			}
			if !asJSON {
				return printText(cmd, func(w io.Writer) { record.Table(w, records) })
			}
			list := make([]*record.Record, len(records))
			for i, rec := range records {
				list[i] = rec.Filled()
			}
			return printJSON(cmd.OutOrStdout(), list)
		},
	}
	cmd.Flags().Var(once{&filter.Workspace}, "workspace", "only the runs in this `folder`")
	cmd.Flags().Var(once{&filter.Session}, "session", "only the runs of the session with this `name`")
	cmd.Flags().IntVarP(&filter.Last, "last", "n", 0, "only the newest `count` records")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	return cmd
}

func listRecords(filter record.Filter) ([]*record.Record, error) {
	if filter.Last < 0 {
		return nil, errors.New("--last is negative: give the number of records to show")
	}
	stateDir, err := recoveredState()
	if err != nil {
		return nil, err
	}
	if filter.Workspace != "" {
		if filter.Workspace, err = filepath.Abs(filter.Workspace); err != nil {
			return nil, err
		}
		// The records of a workspace outlive it.
		if resolved, err := filepath.EvalSymlinks(filter.Workspace); err == nil {
			filter.Workspace = resolved
		}
	}
	records, warnings, err := record.OpenLog(stateDir).List(filter)
	for _, warning := range warnings {
		warn(warning)
	}
	return records, err
}

func showCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "show ID",
		Short: `Show a record; the ID may be shortened, or be "last"`,
		Args:  usage(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			rec, _, err := findRecord(args[0])
			if err != nil {
				return err
			}
			if !asJSON {
				return printText(cmd, func(w io.Writer) { record.Show(w, rec) })
			}
			return printJSON(cmd.OutOrStdout(), rec.Filled())
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
