package cli

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/gate"
	"github.com/remit/remit/internal/record"
	"github.com/remit/remit/internal/state"
)

// openLog first adds the runs whose remit was killed.
func openLog() (*record.Log, error) {
	dirs, err := state.Find(os.Getenv)
	if err != nil {
		return nil, err
	}
	if err := gate.Recover(dirs); err != nil {
		warn(err)
	}
	return record.OpenLog(dirs.State), nil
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
				record.Table(cmd.OutOrStdout(), records)
				return nil
			}
			list := make([]json.RawMessage, len(records))
			for i, rec := range records {
				if list[i], err = record.Marshal(rec); err != nil {
					return err
				}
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
	log, err := openLog()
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
	records, warnings, err := log.List(filter)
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
			log, err := openLog()
			if err != nil {
				return err
			}
			rec, err := log.Get(args[0])
			if err != nil {
				return err
			}
			if !asJSON {
				record.Show(cmd.OutOrStdout(), rec)
				return nil
			}
			data, err := record.Marshal(rec)
			if err == nil {
				_, err = cmd.OutOrStdout().Write(data)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
