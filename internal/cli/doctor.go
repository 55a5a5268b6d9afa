package cli

import (
	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/integrate/doctor"
)

func doctorCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Try the sandbox on this machine, and name the fix for what is missing",
		Args:  usage(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			// An interrupted doctor still removes its fixture.
			ctx, stop := untilEnded(cmd.Context())
			defer stop()
			report := doctor.Examine(ctx)
			if !asJSON {
				report.Print(cmd.OutOrStdout())
			} else if err := printJSON(cmd.OutOrStdout(), report); err != nil {
				return err
			}
			if !report.OK {
				return exitStatus(record.ExitError)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.AddCommand(&cobra.Command{
		Use:    "probe",
		Hidden: true,
		RunE:   func(cmd *cobra.Command, args []string) error { return doctor.Probe(args, cmd.OutOrStdout()) },
	})
	return cmd
}
