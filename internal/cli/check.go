package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/safetext"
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
			g, err := gateFlags.openToDecide()
			if err != nil {
				return err
			}
			d, err := g.Check(a)
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), d)
			}
			_, err = io.WriteString(cmd.OutOrStdout(), explainDecision(d))
			return err
		},
	}
	gateFlags.register(cmd)
	actionFlags.register(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// explainDecision gives the verdict, then each part with the rule that decided it.
func explainDecision(d record.Decision) string {
	var b strings.Builder
	line := func(indent, format string, args ...any) {
		b.WriteString(indent + safetext.Line(strings.TrimSpace(fmt.Sprintf(format, args...))) + "\n")
	}
	line("", "%s: %s (%s) %s", d.Effect, d.Rule, d.Source, d.Reason)
	for _, part := range d.Parts {
		line("  ", "%-5s  %-7s  %s", part.Effect, part.Kind, part.Text)
		line("                  ", "by %s (%s) %s", part.Rule, part.Source, part.Reason)
	}
	if len(d.Parts) == record.MaxParts {
		line("  ", "at most %d parts are listed; all are judged", record.MaxParts)
	}
	return b.String()
}
