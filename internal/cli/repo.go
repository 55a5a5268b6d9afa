package cli

import (
	"cmp"
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/daemon/api"
)

func repoCommand() *cobra.Command {
	return groupCommand("repo", "Connect repositories on GitHub, Gitea or Forgejo, for pull requests and events",
		repoConnectCommand(),
		callCommand("list", "List the connected repositories", printRepos, func(ctx context.Context, r remote) ([]api.Repo, error) {
			all, err := r.Repos(ctx)
			return listed(all.Repos), err
		}),
		remoteCommand("disconnect ID", "Disconnect a repository", func(ctx context.Context, r remote) error { return r.Disconnect(ctx, r.args[0]) }),
	)
}

func repoConnectCommand() *cobra.Command {
	var repo api.NewRepo
	const short = "Connect a repository or replace its settings, and print those for the forge's webhook"
	cmd := callCommand("connect URL", short, printConnected, func(ctx context.Context, r remote) (api.Repo, error) {
		repo.URL = r.args[0]
		return r.Connect(ctx, repo)
	})
	cmd.Flags().Var(once{(*string)(&repo.Forge)}, "forge", "the `kind` of forge: github, gitea or forgejo (not needed for github.com)")
	cmd.Flags().Var(once{&repo.Agent}, "agent", "the `name` of the agent that a label or a command starts (default: they start nothing)")
	cmd.Flags().Var(once{&repo.Label}, "label", "the `label` that starts a project (default remit)")
	cmd.Flags().Var(once{&repo.TokenVariable}, "token-variable", "the `name` of remitd's variable with the token (default "+api.ForgeTokenVariable+")")
	return cmd
}

func printConnected(w io.Writer, repo api.Repo) {
	linef(w, "repository %s is connected as %s", repo.ID, repo.Account)
	linef(w, "Give it a webhook of JSON, for issues, their labels, comments, pull requests and reviews:")
	printField(w, "URL", repo.EventsURL)
	printField(w, "secret", repo.Secret)
}

func printRepos(w io.Writer, repos []api.Repo) {
	printTable(w, "ID\tURL\tFORGE\tACCOUNT\tAGENT\tLABEL", repos, func(r api.Repo) []string {
		return []string{r.ID, r.URL, string(r.Forge), r.Account, cmp.Or(r.Agent, "-"), cmp.Or(r.Label, "-")}
	})
}
