package cli

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/daemon/api"
)

func tokenCommand() *cobra.Command {
	printRevoked := func(w io.Writer, t api.Token) { linef(w, "token %s (%s) is revoked", t.ID, t.Name) }
	return groupCommand("token", "Give and take away access to the dispatcher",
		tokenCreateCommand(),
		callCommand("list", "List the tokens, without their secrets", printTokens, func(ctx context.Context, r remote) ([]api.Token, error) {
			all, err := r.Tokens(ctx)
			return listed(all.Tokens), err
		}),
		callCommand("revoke ID|NAME", "End a token", printRevoked, func(ctx context.Context, r remote) (api.Token, error) {
			return r.RevokeToken(ctx, r.args[0])
		}),
	)
}

func tokenCreateCommand() *cobra.Command {
	var role string
	printSecret := func(w io.Writer, t api.Token) { linef(w, "%s", t.Secret) }
	cmd := callCommand("create NAME", "Make a token, and print its secret this once", printSecret, func(ctx context.Context, r remote) (api.Token, error) {
		if role == "" {
			return api.Token{}, errors.New("a token needs a role: give --role viewer, operator or administrator")
		}
		return r.AddToken(ctx, api.NewToken{Name: r.args[0], Role: api.Role(role)})
	})
	cmd.Flags().Var(once{&role}, "role", "the token's `role`: submitter, viewer, operator or administrator")
	return cmd
}

func printTokens(w io.Writer, tokens []api.Token) {
	printTable(w, "ID\tNAME\tROLE\tCREATED\tREVOKED", tokens, func(t api.Token) []string {
		return []string{t.ID, t.Name, string(t.Role), localTime(t.Created), localTime(t.Revoked)}
	})
}
