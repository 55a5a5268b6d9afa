package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/daemon/api"
)

func webhookCommand() *cobra.Command {
	return groupCommand("webhook", "Have the dispatcher tell a URL when a task ends or needs a person",
		webhookCreateCommand(),
		callCommand("list", "List the webhooks, without their secrets", printWebhooks, func(ctx context.Context, r remote) ([]api.Webhook, error) {
			all, err := r.Webhooks(ctx)
			return listed(all.Webhooks), err
		}),
		remoteCommand("remove ID", "Remove a webhook", func(ctx context.Context, r remote) error { return r.DeleteWebhook(ctx, r.args[0]) }),
	)
}

func webhookCreateCommand() *cobra.Command {
	var events, format string
	printSecret := func(w io.Writer, hook api.Webhook) { linef(w, "%s", hook.Secret) }
	cmd := callCommand("create URL", "Make a webhook, and print the key of its signatures this once", printSecret, func(ctx context.Context, r remote) (api.Webhook, error) {
		hook := api.NewWebhook{URL: r.args[0], Format: format}
		for event := range strings.FieldsSeq(strings.ReplaceAll(events, ",", " ")) {
			hook.Events = append(hook.Events, api.NoticeType(event))
		}
		return r.AddWebhook(ctx, hook)
	})
	cmd.Flags().Var(once{&events}, "events", fmt.Sprintf("a comma-separated `list` of some of %v (default: all)", api.NoticeTypes()))
	cmd.Flags().Var(once{&format}, "format", "give chat as the `format` to send only a line of text")
	return cmd
}

func printWebhooks(w io.Writer, hooks []api.Webhook) {
	printTable(w, "ID\tURL\tEVENTS\tLAST FAILURE", hooks, func(hook api.Webhook) []string {
		return []string{hook.ID, hook.URL, cmp.Or(strings.Trim(fmt.Sprint(hook.Events), "[]"), "all"), cmp.Or(hook.Error, "-")}
	})
}
