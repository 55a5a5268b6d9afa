package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/remit/remit/internal/agent/gateway"
	"github.com/remit/remit/internal/gate"
	"github.com/remit/remit/internal/sandbox"
)

// gatewayPort is where the agent's own process finds the model, on its loopback.
const gatewayPort = 47100

func (s *session) openAccount(ctx context.Context) {
	if s.gateway == nil {
		return
	}
	// Whoever gives a shared budget has put the default there.
	s.report.BudgetUSD = s.def.Budget(s.parent == nil && s.Budget == nil)
	if s.def.MaxBudgetUSD == 0 && s.report.BudgetUSD > 0 {
		s.emit(Event{Kind: "notice", Text: fmt.Sprintf("the budget is $%v, the default: set another with --max-budget-usd, or none for no limit", s.report.BudgetUSD)})
	}
	var payer *gateway.Account
	if s.parent != nil {
		payer = s.parent.account
	}
	s.account = s.gateway.Open(payer, s.report.BudgetUSD, gateway.Options{
		Budget:     s.Budget,
		ServerTool: func(name string) error { return s.permitServerTool(ctx, name) },
		Stopped: func() bool {
			if most := s.maxRequests.Load(); most > 0 && int64(s.account.Own().Requests) >= most {
				s.stop(s.outOfTurns())
			}
			return ctx.Err() != nil
		},
		Metered: func(call gateway.Call) {
			s.lastRequestFailed.Store(call.Status/100 != 2)
			s.traceModelCall(ctx, call)
			for sub := s; sub.parent != nil; sub = sub.parent {
				sub.announce(Event{Kind: "cost"})
			}
		},
	})
}

// withGateway returns the setup of the one sandbox that may reach the model.
func (s *session) withGateway(setup gate.Setup) gate.Setup {
	if s.account == nil {
		return setup
	}
	setup.Env = slices.Concat(setup.Env, s.account.Env(fmt.Sprintf("http://127.0.0.1:%d", gatewayPort)))
	setup.Alone, setup.Ports = true, new(sandbox.Ports)
	setup.Ports.Offer(gatewayPort, s.account.Dial)
	return setup
}

// withModelCause adds what the gateway knows to an agent's failure.
func (s *session) withModelCause(err error) error {
	if spent := s.account.Spent(); spent != "" {
		return outcomeError{BudgetExhausted, string(spent)}
	}
	if failure := s.account.Failure(); !strings.Contains(err.Error(), failure) {
		return fmt.Errorf("%s, and then %w", failure, err)
	}
	return err
}
