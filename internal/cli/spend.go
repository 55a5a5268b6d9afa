package cli

import (
	"cmp"
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/daemon/api"
)

func spendCommand() *cobra.Command {
	var days int
	cmd := callCommand("spend", "Show what the dispatcher's agents cost, by day in UTC", printSpend, func(ctx context.Context, r remote) ([]api.Spend, error) {
		spending, err := r.Spending(ctx, cmp.Or(days, 30))
		return listed(spending.Spend), err
	})
	cmd.Flags().Var(number{&days}, "days", "the `number` of days (default 30)")
	return cmd
}

func printSpend(w io.Writer, spend []api.Spend) {
	total := api.Spend{Day: "total"}
	for _, s := range spend {
		total.CostUSD += s.CostUSD
	}
	printTable(w, "DAY\tAGENT\tCOST", append(spend, total), func(s api.Spend) []string {
		return []string{s.Day, s.Agent, dollars(s.CostUSD)}
	})
}
