package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/daemon/api"
)

func taskDiffCommand() *cobra.Command {
	var stat, checks bool
	cmd := withJSON(remoteCommand("diff ID", "Show what a task's attempts changed, as a patch", func(ctx context.Context, r remote) error {
		diff, err := r.Diff(ctx, r.args[0])
		if err != nil {
			return err
		}
		if checks {
			diff = api.Diff{FileList: diff.Checks}
		}
		out, files := bufio.NewWriter(r.out), slices.Values(diff.Files)
		switch {
		case r.asJSON:
			err = printDiffJSON(out, r.args[0], files, stat)
		case stat:
			printStat(out, files)
		default:
			printPatch(out, files, mayBeTerminal())
		}
		err = errors.Join(err, out.Flush())
		for _, line := range diff.Summary() {
			warn(fmt.Errorf("the diff leaves out %s", line))
		}
		if n := diff.Checks.Count(); n > 0 {
			warn(fmt.Errorf("the setup and the verification changed %s: --checks shows those", counted(n, "path")))
		}
		return err
	}))
	cmd.Flags().BoolVar(&checks, "checks", false, "show what the setup and the verification changed, in place of the agent's work")
	cmd.Flags().BoolVar(&stat, "stat", false, "count the lines instead of showing them")
	return cmd
}

func taskReportCommand() *cobra.Command {
	var run int
	cmd := withJSON(remoteCommand("report ID", "Show the report of a task's latest attempt", func(ctx context.Context, r remote) error {
		data, err := r.Report(ctx, r.args[0], run)
		if err != nil {
			return err
		}
		if r.asJSON {
			return printJSON(r.out, data)
		}
		var report agent.Report
		if err := json.Unmarshal(data, &report); err != nil {
			return fmt.Errorf("cannot read the report: %w: --json prints it as it is", err)
		}
		printResult(r.out, report.Result, report.Output)
		report.Summary(r.out)
		return nil
	}))
	cmd.Flags().Var(number{&run}, "run", "another run's `number`, from remit task show")
	return cmd
}

func taskRecordsCommand() *cobra.Command {
	return callCommand("records ID", "List the records of a task's actions, oldest first", record.Table, func(ctx context.Context, r remote) ([]*record.Record, error) {
		return allPages(func(after int64) (records []*record.Record, next int64, err error) {
			page, err := r.Records(ctx, r.args[0], after, api.MaxPage)
			for _, rec := range page.Records {
				records = append(records, rec.Filled())
			}
			return records, page.Next, err
		})
	})
}

func taskOutputCommand() *cobra.Command {
	return remoteCommand("output ID NAME", "Print a file that a task had to write", func(ctx context.Context, r remote) error {
		data, err := r.Output(ctx, r.args[0], r.args[1])
		if err != nil {
			return err
		}
		return printFile(r.out, data)
	})
}
