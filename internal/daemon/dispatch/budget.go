package dispatch

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/remit/remit/internal/agent/gateway"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/store"
)

// A daily budget counts as spent once less is left than an agent's first
// request takes, unless that is more than a tenth of it.
const firstRequestUSD = 0.05

func today() string { return now().Format(time.DateOnly) }

// A budget is a limit that a run's requests count against.
type budget struct {
	name                   string
	daily                  bool
	limit, spent, reserved float64
}

func (b budget) left() float64 { return b.limit - b.spent }

func (b budget) String() string {
	return fmt.Sprintf("%s is exhausted: $%.4f of $%.4g is spent", b.name, b.spent, b.limit)
}

// budgets returns those of the run's task, of the tasks above it, and of all
// their agents for today, and fills in who pays.
func (r *run) budgets(v store.View, pays *store.Reservation) ([]budget, error) {
	others, err := v.Reservations()
	if err != nil {
		return nil, err
	}
	reserved := func(counts func(store.Reservation) bool) (usd float64) {
		for _, other := range others {
			if other.ID != pays.ID && counts(other) { // Its own is there if a commit only seemed to fail.
				usd += other.USD
			}
		}
		return usd
	}
	var budgets []budget
	pays.Day, pays.Tasks, pays.Agents = today(), nil, []string{r.def.Name}
	for id := r.task.ID; id != ""; {
		t, err := v.Task(id)
		if err != nil {
			return nil, err
		}
		if t.ID == r.task.ID {
			t.BudgetUSD = r.task.BudgetUSD
		}
		if t.BudgetUSD > 0 {
			budgets = append(budgets, budget{"the max_budget_usd of the task " + t.ID, false, t.BudgetUSD, t.CostUSD,
				reserved(func(o store.Reservation) bool { return slices.Contains(o.Tasks, t.ID) })})
		}
		pays.Tasks, id = append(pays.Tasks, t.ID), t.Parent
		if !slices.Contains(pays.Agents, t.Agent) {
			pays.Agents = append(pays.Agents, t.Agent)
		}
	}
	for _, name := range pays.Agents {
		// A changed budget binds the runs under way too.
		def, err := loadAgent(v, name)
		if err != nil && api.StatusOf(err) == 0 {
			return nil, err
		} else if err != nil && name == r.def.Name {
			def = r.def
		}
		if def.DailyBudgetUSD > 0 {
			spent, err := v.Spent(pays.Day, name)
			if err != nil {
				return nil, err
			}
			budgets = append(budgets, budget{"the daily_budget_usd of " + name, true, def.DailyBudgetUSD, spent,
				reserved(func(o store.Reservation) bool { return slices.Contains(o.Agents, name) })})
		}
	}
	return budgets, nil
}

// checkBudgets keeps a run from beginning if a budget is spent. For a daily one, the task waits.
func (r *run) checkBudgets(tx *store.Tx, giveUp api.State) (affordable bool, err error) {
	if r.task.Parent == "" && cmp.Or(r.task.BudgetUSD, r.author.DailyBudgetUSD, r.def.DailyBudgetUSD) == 0 {
		return true, nil // The claim has just read all that could set one.
	}
	budgets, err := r.budgets(tx.View, new(store.Reservation))
	for _, b := range budgets {
		if !b.daily && b.left() <= 0 {
			return false, endForBudget(tx, r.task, giveUp, b.String())
		} else if b.daily && b.left() < min(firstRequestUSD, b.limit/10) {
			return false, parkForBudget(tx, r.task, r.task.State, b.String())
		}
	}
	return err == nil, err
}

// checkAffordable refuses more work for a task whose own budget, or that of a task above it, cannot pay for a request.
func checkAffordable(v store.View, t *store.Task) error {
	r := &run{task: new(*t)}
	if err := r.loadAgent(v); err != nil {
		return err
	}
	budgets, err := r.budgets(v, new(store.Reservation))
	for _, b := range budgets {
		if !b.daily && b.left() < max(t.NeededUSD, min(firstRequestUSD, b.limit/10)) {
			return conflict("%s, which leaves too little for another request: have the agent's budget raised, or start a new project", b)
		}
	}
	return err
}

func parkForBudget(tx *store.Tx, t *store.Task, state api.State, why string) error {
	if err := moveAndPark(tx, t, state, why+"; the task waits for midnight UTC, or a higher budget", parkedForBudget); err != nil || t.BudgetNoticed == today() {
		return err
	}
	t.BudgetNoticed = today()
	if err := tx.SaveTask(t); err != nil {
		return err
	}
	return notify(tx, t, api.NoticeBudget)
}

func endForBudget(tx *store.Tx, t *store.Task, giveUp api.State, why string) error {
	if err := move(tx, t, giveUp, why); err != nil {
		return err
	}
	return notify(tx, t, api.NoticeBudget)
}

// waitForBudget parks a task that a daily budget stopped. If midnight has passed
// meanwhile, nothing would wake it for a day, so its next claim decides.
func (r *run) waitForBudget(tx *store.Tx, t *store.Task, state api.State, why string) error {
	if r.began.UTC().Format(time.DateOnly) != today() {
		return move(tx, t, state, why)
	}
	return parkForBudget(tx, t, state, why)
}

// A sharedBudget pays for a run's model requests from budgets that all daemons share.
type sharedBudget struct{ *run }

// Reserve implements [gateway.Budget]. It waits while only other reservations are in the way.
func (s sharedBudget) Reserve(ctx context.Context, least, fair, most float64) (usd float64, settle func(float64, bool), err error) {
	res := store.Reservation{ID: record.NewID(), Task: s.task.ID, Run: s.number}
	written := false
	for res.USD = -1; res.USD < 0; {
		var spent error
		err := s.d.persist(ctx, func(tx *store.Tx) error {
			if err := s.checkLive(tx.View); err != nil {
				return err
			}
			budgets, err := s.budgets(tx.View, &res)
			if err != nil {
				return err
			}
			res.USD, spent = s.afford(budgets, least, fair, most)
			if res.USD < 0 {
				return nil
			}
			written = true
			return tx.Reserve(res)
		})
		if err = cmp.Or(err, spent); err != nil {
			if written { // A commit that seemed to fail may have left it, and others would wait for it without end.
				s.settle(res, 0, false)
			}
			return 0, nil, err
		}
		if res.USD < 0 {
			pause(ctx, stepDelay)
		}
	}
	return res.USD, func(cost float64, estimated bool) { s.settle(res, cost, estimated) }, nil
}

func (s sharedBudget) settle(res store.Reservation, cost float64, estimated bool) {
	s.d.count(func(stats *Stats) { stats.CostUSD += cost })
	if err := s.d.persist(s.d.alive, func(tx *store.Tx) error { return charge(tx, res, cost, estimated) }); err != nil {
		s.log.Error("a request's cost could not be saved", "error", err.Error())
	}
}

// afford returns what a request may spend, or -1 if it must wait or is refused.
func (s sharedBudget) afford(budgets []budget, least, fair, most float64) (float64, error) {
	left, free := math.Inf(1), math.Inf(1)
	for _, b := range budgets {
		if b.left() < least {
			s.dailyBudgetSpent.Store(b.daily)
			if !b.daily {
				s.neededUSD.Store(&least)
			}
			return -1, gateway.Spent(fmt.Sprintf("%s, and the next request needs $%.4f", b, least))
		}
		left, free = min(left, b.left()), min(free, b.left()-b.reserved)
	}
	if free < min(fair, left) {
		return -1, nil
	}
	return min(most, free), nil
}
