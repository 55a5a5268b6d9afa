package dispatch

import (
	"errors"
	"testing"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/agent/gateway"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/store"
)

func (f fixture) draw(r *run, usd float64) (settle func(float64, bool)) {
	f.Helper()
	_, settle, err := sharedBudget{r}.Reserve(f.Context(), usd, usd, usd)
	f.must(err)
	return settle
}

func (f fixture) wantRefused(r *run, usd float64) {
	f.Helper()
	_, _, err := sharedBudget{r}.Reserve(f.Context(), usd, usd, usd)
	if _, spent := errors.AsType[gateway.Spent](err); !spent {
		f.Fatalf("drawing $%v gave %v, want a spent budget", usd, err)
	}
}

func TestChildIsPaidByItsParent(t *testing.T) {
	f := newFixture(t)
	f.putAgent("helper", "max_budget_usd: 100")
	f.putAgent("lead", "max_budget_usd: 2\ndelegates: [helper]")
	parent := f.begin(f.submit("lead"))
	child := f.begin(f.submitAs(asAgent(parent), api.NewTask{Agent: "helper"}))
	f.draw(child, 2)(1.5, false)
	f.wantRefused(child, 1)
	f.wantRefused(parent, 1)
}

func TestLostRequestIsChargedOnce(t *testing.T) {
	f := newFixture(t)
	id := f.submit("coder")
	settle := f.draw(f.begin(id), 2)
	f.loseDaemon()
	settle(1, false)
	if f.task(id).CostUSD != 2 {
		t.Errorf("the task cost $%v, want the $2 that were reserved", f.task(id).CostUSD)
	}
	for month, want := range map[string]int{now().Format("2006-01"): 1, "2001-02": 0} {
		list, err := f.d.Spending(t.Context(), f.admin, 0, month)
		if err != nil || len(list.Spend) != want || want == 1 && list.Spend[0].EstimatedUSD != 2 {
			t.Errorf("the spend of %s is %+v (%v), want %d estimates of $2", month, list, err, want)
		}
	}
}

func TestChangedDailyBudgetBindsARunUnderWay(t *testing.T) {
	f := newFixture(t)
	f.putAgent("spender", "daily_budget_usd: 10\nmax_budget_usd: none")
	r := f.begin(f.submit("spender"))
	f.putAgent("spender", "daily_budget_usd: 1")
	f.wantRefused(r, 2)
	f.putAgent("spender", "daily_budget_usd: 30")
	f.draw(r, 20)
}

func TestOwnReservationIsNotInTheWay(t *testing.T) {
	f := newFixture(t)
	f.putAgent("spender", "max_budget_usd: 1")
	r := f.begin(f.submit("spender"))
	res := store.Reservation{ID: "own", USD: 1, Tasks: []string{r.task.ID}}
	f.must(f.d.db.Write(t.Context(), func(tx *store.Tx) error { return tx.Reserve(res) }))
	for id, want := range map[string]float64{"own": 0, "other": 1} {
		budgets, err := r.budgets(f.d.db.Read(t.Context()), &store.Reservation{ID: id})
		f.must(err)
		if budgets[0].reserved != want {
			t.Errorf("the %s request finds $%v reserved, want $%v", id, budgets[0].reserved, want)
		}
	}
}

func TestRunOfYesterdayDoesNotWaitForMidnight(t *testing.T) {
	f := newFixture(t)
	f.putAgent("spender", "daily_budget_usd: 1\nmax_attempts: 2")
	id := f.submit("spender")
	r := f.begin(id)
	f.wantRefused(r, 2)
	r.began = r.began.AddDate(0, 0, -1)
	f.must(r.finish(result{report: &agent.Report{Outcome: agent.BudgetExhausted, Attempts: 1}}, r.concludeAttempt))
	f.begin(id)
}
