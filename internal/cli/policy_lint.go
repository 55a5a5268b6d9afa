package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/policy/lint"
)

func policyLintCommand() *cobra.Command {
	var flags policyFlags
	cmd := &cobra.Command{
		Use:   "lint",
		Short: "Find rules that are shadowed, never match or allow too much; exit 1 if any",
		Args:  usage(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			flags.TrustWorkspace = true
			g, err := flags.openQuietly()
			if err != nil {
				return err
			}
			out, findings := cmd.OutOrStdout(), lint.Check(g.Policy)
			if flags.asJSON {
				report := struct {
					Findings []lint.Finding `json:"findings"`
				}{findings}
				return failIf(len(findings) > 0, printJSON(out, report))
			}
			for _, f := range findings {
				linef(out, "%s: %s: %s; %s", f.Source, f.Kind, f.Problem, f.Remedy)
			}
			fmt.Fprintf(out, "%s in %s.\n", counted(len(findings), "finding"), counted(len(g.Policy.Layers), "policy file"))
			return failIf(len(findings) > 0, nil)
		},
	}
	flags.register(cmd)
	return cmd
}
