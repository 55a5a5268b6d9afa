package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/remit/remit/docs"
	"github.com/remit/remit/internal/gate"
)

func policyCommand() *cobra.Command {
	return groupCommand("policy", "Write, test, inspect and trust policies",
		policyInitCommand(), policyTestCommand(), policyLintCommand(), policyShowCommand(),
		policyTrustCommand(), policySchemaCommand(), policyImportCommand(), policyLearnCommand())
}

func policySchemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of a policy file, for editors",
		Args:  usage(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := io.WriteString(cmd.OutOrStdout(), docs.PolicySchema)
			return err
		},
	}
}

// policyFlags are shared by the commands that read the policy in force.
type policyFlags struct {
	gateFlags
	asJSON bool
}

func (f *policyFlags) register(cmd *cobra.Command) {
	f.gateFlags.register(cmd)
	cmd.Flags().BoolVar(&f.asJSON, "json", false, "print JSON")
}

// openDespitePolicy is for commands that need only the workspace, and so must
// work while a policy file is invalid. The gate's Policy may be nil.
func (f *gateFlags) openDespitePolicy() (*gate.Gate, error) {
	g, err := f.openQuietly()
	if g == nil {
		return nil, err
	}
	return g, nil
}

// failIf gives status 1 to a check that ran and found fault.
func failIf(fault bool, err error) error {
	if fault && err == nil {
		return exitStatus(1)
	}
	return err
}
