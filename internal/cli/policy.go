package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/remit/remit/docs"
	"github.com/remit/remit/internal/gate"
	"github.com/remit/remit/internal/safetext"
)

func policyCommand() *cobra.Command {
	group := &cobra.Command{
		Use:   "policy",
		Short: "Write, test, inspect and trust policies",
	}
	group.AddCommand(policyInitCommand(), policyTestCommand(), policyLintCommand(), policyShowCommand())
	group.AddCommand(policyTrustCommand(), policySchemaCommand(), importCommand())
	refuseUnknown(group)
	return group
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
	g, err := f.open()
	if g == nil {
		return nil, err
	}
	return g, nil
}

// sayf prints one line, which may hold text from a policy file.
func sayf(out io.Writer, format string, args ...any) {
	fmt.Fprintln(out, safetext.Line(fmt.Sprintf(format, args...)))
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// failIf gives status 1 to a check that ran and found fault.
func failIf(fault bool, err error) error {
	if fault && err == nil {
		return exitStatus(1)
	}
	return err
}
