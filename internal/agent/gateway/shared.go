package gateway

import (
	"context"
	"errors"
	"net/http"
)

// A Budget is a limit that is kept outside this process, such as in a database that machines share.
type Budget interface {
	// Reserve sets aside between least and most dollars for one request, and may
	// wait, until ctx ends, to give at least fair. Unless it fails, settle is
	// called exactly once, with what the request cost, which may exceed usd.
	// It fails with a [Spent] if least cannot be had.
	Reserve(ctx context.Context, least, fair, most float64) (usd float64, settle func(cost float64, estimated bool), err error)
}

// Spent is a shared budget's refusal. Its text says which budget has run out.
type Spent string

func (s Spent) Error() string { return string(s) }

// reserveShared returns how many output tokens the shared budget pays for. Call settle afterwards.
func (a *Account) reserveShared(ctx context.Context, q quote) (output int, settle func(cost float64, estimated bool), err error) {
	if a.options.Budget == nil {
		return q.most, func(float64, bool) {}, nil
	}
	usd, settle, err := a.options.Budget.Reserve(ctx, q.cost(q.least), q.cost(min(fairOutput, q.most)), q.cost(q.most))
	if spent, ok := errors.AsType[Spent](err); ok {
		a.gateway.mu.Lock()
		defer a.gateway.mu.Unlock()
		a.spent = spent
		return 0, nil, refuse(http.StatusPaymentRequired, spent.Error())
	} else if err != nil {
		// The cause may describe the shared budget's database, which is not for the agent to read.
		return 0, nil, refuse(http.StatusServiceUnavailable, "the shared budget cannot be reached, so the request was not sent: try again")
	}
	// Rounding must not take a token from the least.
	return max(q.buys(usd), q.least), settle, nil
}
