package gateway

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/http"
)

const (
	// leastOutput is the shortest answer worth paying a request's input for.
	leastOutput = 256
	// fairOutput is the least that a request settles for while it could get
	// more by waiting for others.
	fairOutput = 4096
	// shares divides what is free in an account with open children, so that
	// the first of them to ask does not make the rest wait.
	shares = 4
)

// A quote is what a request expects to cost, in dollars.
type quote struct {
	input, perToken float64
	// least and most bound max_tokens.
	least, most int
}

// buys returns how many output tokens the request gets for usd.
func (q quote) buys(usd float64) int {
	switch {
	case usd >= q.cost(q.most):
		return q.most
	case usd > q.input:
		return int((usd - q.input) / q.perToken)
	}
	return -1
}

func (q quote) cost(output int) float64 { return q.input + float64(output)*q.perToken }

// reserve sets aside q.cost(output) in the account and its ancestors. It waits
// while only other reservations are in the way. Call settle afterwards.
func (a *Account) reserve(ctx context.Context, q quote) (output int, err error) {
	for {
		a.gateway.mu.Lock()
		output, ok, err := a.tryReserve(q)
		settled := a.gateway.settled
		a.gateway.mu.Unlock()
		if ok || err != nil {
			return output, err
		}
		select {
		case <-settled:
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}

func (a *Account) tryReserve(q quote) (output int, ok bool, err error) {
	left, free, share := math.Inf(1), math.Inf(1), math.Inf(1)
	for p := range a.payers() {
		if p.limit == 0 {
			continue
		}
		unspent := p.limit - p.tree.CostUSD
		left, free = min(left, unspent), min(free, unspent-p.reserved)
		if p.children > 0 {
			share = min(share, (unspent-p.reserved)/shares)
		}
	}
	if q.buys(left) < q.least {
		a.spent = cmp.Or(a.spent, "the budget cannot pay for another model request: raise max_budget_usd")
		return 0, false, refuse(http.StatusPaymentRequired, fmt.Sprintf(
			"the budget is exhausted: $%.4f remains and this request needs $%.4f; raise max_budget_usd",
			max(left, 0), q.cost(q.least)))
	}
	fair := min(fairOutput, q.buys(left))
	if q.buys(free) < fair {
		return 0, false, nil
	}
	output = max(fair, q.buys(min(free, share)))
	for p := range a.payers() {
		p.reserved += q.cost(output)
		p.reservations++
	}
	return output, true, nil
}

// settle replaces a reservation with what the call cost.
func (a *Account) settle(reserved float64, call Call) {
	a.release(reserved, call.Usage)
	if a.options.Metered != nil {
		a.options.Metered(call)
	}
}

func (a *Account) release(reserved float64, used Usage) {
	g := a.gateway
	g.mu.Lock()
	defer g.mu.Unlock()
	a.own.add(used)
	for p := range a.payers() {
		p.tree.add(used)
		p.reserved -= reserved
		p.reservations--
		if p.reservations == 0 {
			p.reserved = 0 // a rounding error would leave a request waiting for nobody
		}
	}
	close(g.settled)
	g.settled = make(chan struct{})
}
