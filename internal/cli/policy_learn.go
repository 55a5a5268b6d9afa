package cli

import (
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/gate"
	"github.com/remit/remit/internal/gate/learn"
)

// maxLearned is how many of a workspace's newest records a draft is made from.
const maxLearned = 2000

func policyLearnCommand() *cobra.Command {
	var flags policyFlags
	cmd := &cobra.Command{
		Use:   "learn",
		Short: "Print the rules and sandbox entries that this workspace's records and grants suggest",
		Args:  usage(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			flags.TrustWorkspace = true // The draft adds to the policy as it is written, without grants.
			g, err := flags.open()
			if err != nil {
				return err
			}
			records, badRecords, err := record.OpenLog(g.Dirs().State).List(record.Filter{Workspace: g.Workspace, Last: maxLearned})
			if err != nil {
				return err
			}
			requests, badRequests, err := gate.OpenApprovals(g.Dirs(), homeDir()).List()
			if err != nil {
				return err
			}
			for _, warning := range slices.Concat(badRecords, badRequests) {
				warn(warning)
			}
			draft, err := learn.Draft(g, records, requests)
			if err != nil {
				return err
			}
			if flags.asJSON {
				return printJSON(cmd.OutOrStdout(), draft)
			}
			_, err = io.WriteString(cmd.OutOrStdout(), draft.Policy)
			return err
		},
	}
	flags.register(cmd)
	return cmd
}
