package server

import (
	"context"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/dispatch"
)

func (s *server) addTokens() {
	d := s.Dispatcher
	create(s, operation("POST /v1/tokens", "addToken", "Make a token, whose secret is shown this once"),
		func(ctx context.Context, c dispatch.Caller, in *withBody[api.NewToken]) (created[api.Token], error) {
			token, err := d.AddToken(ctx, c, in.Body)
			return created[api.Token]{"/v1/tokens/" + token.ID, token}, err
		})
	answer(s, operation("GET /v1/tokens", "listTokens", "List the tokens"),
		func(ctx context.Context, c dispatch.Caller, _ *nothing) (api.Tokens, error) {
			return d.Tokens(ctx, c)
		})
	answer(s, operation("DELETE /v1/tokens/{id}", "revokeToken", "Revoke a token, by its id or its name"),
		func(ctx context.Context, c dispatch.Caller, in *byID) (api.Token, error) {
			return d.RevokeToken(ctx, c, in.ID)
		})
}
