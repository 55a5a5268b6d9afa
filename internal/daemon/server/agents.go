package server

import (
	"bytes"
	"context"

	"github.com/danielgtaylor/huma/v2"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/dispatch"
)

type byName struct {
	Name string `path:"name"`
}

type agentFile struct {
	Name    string `path:"name"`
	RawBody []byte `contentType:"application/yaml"`
}

func (s *server) addAgents() {
	d := s.Dispatcher
	put := operation("PUT /v1/agents/{name}", "putAgent", "Define an agent, or replace it")
	put.RequestBody = &huma.RequestBody{Description: "The agent file, as YAML or JSON.", Required: true, Content: map[string]*huma.MediaType{}}
	answer(s, put, func(ctx context.Context, c dispatch.Caller, in *agentFile) (api.Agent, error) {
		return d.PutAgent(ctx, c, in.Name, bytes.Clone(in.RawBody)) // huma reuses the buffer.
	})
	// If huma knew of this beforehand, it would insist on JSON.
	put.RequestBody.Content[jsonType] = &huma.MediaType{Schema: &huma.Schema{Type: "object"}}

	answer(s, operation("GET /v1/agents", "listAgents", "List the agents"),
		func(ctx context.Context, c dispatch.Caller, _ *nothing) (api.Agents, error) {
			return d.Agents(ctx, c)
		})
	answer(s, operation("GET /v1/agents/{name}", "getAgent", "Get an agent"),
		func(ctx context.Context, c dispatch.Caller, in *byName) (api.Agent, error) {
			return d.Agent(ctx, c, in.Name)
		})
	route(s, operation("DELETE /v1/agents/{name}", "deleteAgent", "Delete an agent"),
		func(ctx context.Context, c dispatch.Caller, in *byName) (nothing, error) {
			return nothing{}, d.DeleteAgent(ctx, c, in.Name)
		})
}
