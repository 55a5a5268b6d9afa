package server

import (
	"context"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/dispatch"
)

// eventsRoute takes a forge's signature in place of a token.
const eventsRoute = "POST /v1/repos/{id}/events"

type delivery struct {
	ID        string `path:"id"`
	Signature string `header:"X-Hub-Signature-256" doc:"sha256= and the body's HMAC under the repository's secret, in hex."`
	RawBody   []byte `contentType:"application/json"`
}

func (s *server) addRepos() {
	d := s.Dispatcher
	create(s, operation("POST /v1/repos", "connectRepo", "Connect a repository on a forge, or replace its settings"),
		func(ctx context.Context, c dispatch.Caller, in *withBody[api.NewRepo]) (created[api.Repo], error) {
			repo, err := d.Connect(ctx, c, in.Body)
			return created[api.Repo]{"/v1/repos/" + repo.ID, repo}, err
		})
	answer(s, operation("GET /v1/repos", "listRepos", "List the connected repositories"),
		func(ctx context.Context, c dispatch.Caller, _ *nothing) (api.Repos, error) {
			return d.Repos(ctx, c)
		})
	route(s, operation("DELETE /v1/repos/{id}", "disconnectRepo", "Disconnect a repository"),
		func(ctx context.Context, c dispatch.Caller, in *byID) (nothing, error) {
			return nothing{}, d.Disconnect(ctx, c, in.ID)
		})
	receive := operation(eventsRoute, "receiveEvent", "Take a delivery of the forge's webhook")
	receive.Security, receive.SkipValidateBody = []map[string][]string{{}}, true
	answer(s, receive, func(ctx context.Context, _ dispatch.Caller, in *delivery) (api.Delivery, error) {
		return d.Receive(ctx, in.ID, in.Signature, in.RawBody)
	})
}
