package cli

import (
	"errors"
	"fmt"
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

// recordFlags say whose last run "last" is.
type recordFlags struct{ workspace string }

func (f *recordFlags) register(cmd *cobra.Command) {
	cmd.Flags().Var(once{&f.workspace}, "workspace", "the `folder` whose runs are meant, in place of the current workspace")
}

func (f *recordFlags) find(id string) (rec *record.Record, stateDir string, err error) {
	stateDir, err = recoveredState()
	if err != nil {
		return nil, "", err
	}
	if id != "last" {
		rec, err = record.OpenLog(stateDir).Get(id)
		return rec, stateDir, err
	}
	workspace, err := f.findWorkspace()
	if err == nil {
		rec, err = record.OpenLog(stateDir).Last(workspace)
	}
	return rec, stateDir, err
}

func (f *recordFlags) findWorkspace() (string, error) {
	if f.workspace == "" {
		return gate.FindWorkspace(os.Getenv)
	}
	workspace, err := filepath.Abs(f.workspace)
	// The records of a workspace outlive it.
	if resolved, err := filepath.EvalSymlinks(workspace); err == nil {
		workspace = resolved
	}
	return workspace, err
}

func logCommand() *cobra.Command {
	var (
		filter      record.Filter
		where       recordFlags
		all, asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "log",
		Short: "List this workspace's runs, oldest first",
		Args:  usage(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			var err error
			// A session says for itself which runs are meant.
			if where.workspace != "" || !all && filter.Session == "" {
				filter.Workspace, err = where.findWorkspace()
				if err != nil {
					return fmt.Errorf("%w; --all lists the runs of every workspace", err)
				}
			}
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
	where.register(cmd)
	cmd.Flags().BoolVar(&all, "all", false, "the runs of every workspace")
	cmd.MarkFlagsMutuallyExclusive("all", "workspace")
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
	records, warnings, err := record.OpenLog(stateDir).List(filter)
	for _, warning := range warnings {
		warn(warning)
	}
	return records, err
}

func showCommand() *cobra.Command {
	var asJSON bool
	var where recordFlags
	cmd := &cobra.Command{
		Use:   "show ID",
		Short: `Show a record; the ID may be shortened, or be "last"`,
		Args:  usage(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			rec, _, err := where.find(args[0])
			if err != nil {
				return err
			}
			if !asJSON {
				return printText(cmd, func(w io.Writer) { record.Show(w, rec) })
			}
			return printJSON(cmd.OutOrStdout(), rec.Filled())
		},
	}
	where.register(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
