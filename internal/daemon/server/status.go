package server

import (
	"context"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/dispatch"
)

type identity struct {
	Name string   `json:"name"`
	Role api.Role `json:"role"`
}

type spendQuery struct {
	Days  int    `query:"days" minimum:"1" maximum:"366" doc:"The last days, today included. The default is 30."`
	Month string `query:"month" doc:"A calendar month in UTC, such as 2026-01, in place of days."`
}

func (s *server) addStatus() {
	d := s.Dispatcher
	answer(s, operation("GET /healthz", "getHealth", "Check that the daemon can write to its database"),
		func(ctx context.Context, _ dispatch.Caller, _ *nothing) (api.Health, error) {
			return d.Health(ctx)
		})
	answer(s, operation("GET /v1/me", "getCaller", "Get the token's name and role"),
		func(_ context.Context, c dispatch.Caller, _ *nothing) (identity, error) {
			return identity{c.Name, c.Role}, nil
		})
	answer(s, operation("GET /v1/spend", "getSpend", "Get what each agent has cost, by day"),
		func(ctx context.Context, c dispatch.Caller, in *spendQuery) (api.Spending, error) {
			return d.Spending(ctx, c, in.Days, in.Month)
		})
	s.addMetrics()
}
