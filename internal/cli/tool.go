package cli

import (
	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/agent/tools"
)

func toolCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "tool NAME",
		Short:  "Do the work of an agent's tool, inside its sandbox",
		Hidden: true,
		Args:   usage(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			status, _ := tools.Main([]string{cmd.Name(), args[0]})
			return exitStatus(status)
		},
	}
}
