package dispatch

import (
	"cmp"
	"context"
	"time"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/store"
)

// charge replaces a reservation with the cost, unless it has been charged already.
func charge(tx *store.Tx, res store.Reservation, cost float64, estimated bool) error {
	if held, err := tx.Release(res.ID); err != nil || !held || cost == 0 {
		return err
	}
	own := api.Spend{Day: res.Day, Agent: res.Agents[0], CostUSD: cost}
	if estimated {
		own.EstimatedUSD = cost
	}
	for _, id := range res.Tasks {
		t, err := tx.Task(id)
		if err != nil {
			return err
		}
		t.CostUSD += cost
		t.EstimatedUSD += own.EstimatedUSD
		if err := tx.SaveTask(t); err != nil {
			return err
		}
	}
	if err := tx.AddSpend(own, cost); err != nil {
		return err
	}
	for _, above := range res.Agents[1:] {
		if err := tx.AddSpend(api.Spend{Day: res.Day, Agent: above}, cost); err != nil {
			return err
		}
	}
	run, err := tx.Run(res.Task, res.Run)
	if err != nil {
		return err
	}
	run.CostUSD += cost
	return tx.SaveRun(res.Task, run)
}

// chargeReservations charges a lost run's reservations in full, as nobody knows what its last requests cost.
func chargeReservations(tx *store.Tx, task string) error {
	reservations, err := tx.Reservations()
	for i := 0; i < len(reservations) && err == nil; i++ {
		if res := reservations[i]; res.Task == task {
			err = charge(tx, res, res.USD, true)
		}
	}
	return err
}

// Spending returns what each agent cost on each day of a month such as 2026-01,
// or without one, on each of the last days, 30 by default.
func (d *Dispatcher) Spending(ctx context.Context, c Caller, days int, month string) (list api.Spending, err error) {
	const usual, most = 30, 366
	if err := c.need(api.Viewer); err != nil {
		return list, err
	}
	if days < 0 || days > most {
		return list, invalid("days is %d: give 1 to %d", days, most)
	}
	last := now()
	first := last.AddDate(0, 0, 1-cmp.Or(days, usual))
	if month != "" {
		first, err = time.Parse("2006-01", month)
		if err != nil || days != 0 {
			return list, invalid("month is %.40q: write it like 2026-01, and leave out days", month)
		}
		last = first.AddDate(0, 1, -1)
	}
	list.Spend, err = d.db.Read(ctx).Spending(first.Format(time.DateOnly), last.Format(time.DateOnly))
	return list, err
}
