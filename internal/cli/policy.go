package cli

import "github.com/spf13/cobra"

func policyCommand() *cobra.Command {
	group := &cobra.Command{
		Use:   "policy",
		Short: "Write, test, inspect and trust policies",
	}
	refuseUnknown(group)
	return group
}
