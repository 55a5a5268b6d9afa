package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/safetext"
)

func checkCommand() *cobra.Command {
	var (
		gateFlags   gateFlags
		actionFlags actionFlags
		asJSON      bool
	)
	cmd := &cobra.Command{
		Use:                   "check [flags] (-- PROGRAM ARG... | -c SCRIPT)",
		Short:                 "Print the policy's decision on a command, and run nothing",
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			a, err := actionFlags.action(cmd, args)
			if err != nil {
				return err
			}
			g, err := gateFlags.open()
			if err != nil {
				return err
			}
			d := g.Check(a)
			if asJSON {
				return printJSON(cmd.OutOrStdout(), d)
			}
			fmt.Fprintln(cmd.OutOrStdout(), safetext.Line(fmt.Sprintf("%s: %s (%s) %s", d.Effect, d.Rule, d.Source, d.Reason)))
			return nil
		},
	}
	gateFlags.register(cmd)
	actionFlags.register(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
