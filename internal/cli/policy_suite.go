package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/gate/suite"
	"github.com/remit/remit/internal/policy"
)

type testReport struct {
	suite.Report
	// AssumedTrust says that the workspace's file was tested as if it were trusted.
	AssumedTrust bool `json:"assumed_trust"`
}

func policyTestCommand() *cobra.Command {
	var flags policyFlags
	cmd := &cobra.Command{
		Use:   "test",
		Short: "Check the tests in the policy files, running no command; exit 1 if any fails",
		Args:  usage(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			g, err := flags.open()
			if err != nil {
				return err
			}
			report := testReport{AssumedTrust: g.Policy.Untrusted() != nil}
			if report.AssumedTrust {
				flags.TrustWorkspace = true
				g, err = flags.open()
				if err != nil {
					return err
				}
			}
			report.Report, err = suite.Run(g)
			if err != nil {
				return err
			}
			if flags.asJSON {
				return failIf(report.Failed > 0, printJSON(cmd.OutOrStdout(), report))
			}
			report.print(cmd.OutOrStdout())
			return failIf(report.Failed > 0, nil)
		},
	}
	flags.register(cmd)
	return cmd
}

func (r testReport) print(out io.Writer) {
	if r.Tests == 0 {
		linef(out, `There are no tests. Add some to a policy file, as in tests: [{run: "git push", expect: deny}]`)
		return
	}
	for _, failure := range r.Failures {
		linef(out, "%s", failure)
	}
	linef(out, "%s: %d passed, %d failed.", counted(r.Tests, "test"), r.Tests-r.Failed, r.Failed)
	if r.AssumedTrust {
		linef(out, "%s is not trusted, and was tested as if it were. To put all of it in force, run remit policy trust.", policy.WorkspaceFile)
	}
}
