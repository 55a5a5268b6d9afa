package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/agent/tools"
)

func toolCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "tool NAME",
		Short:  "Do the work of an agent's Write, Edit or WebFetch call, inside its sandbox",
		Hidden: true,
		Args:   usage(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := tools.Serve(cmd.Context(), args[0], os.Stdin, os.Stdout); err != nil {
				fmt.Fprintln(os.Stderr, err) // The reader is a model, and this is the tool's failure, not remit's.
				return exitStatus(1)
			}
			return nil
		},
	}
}
