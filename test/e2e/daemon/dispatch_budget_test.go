//go:build linux

package daemon

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/remit/remit/internal/base/scripted"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/test/e2e"
)

// spendAll asks the model until it is refused, and at most 20 times.
const spendAll = `for i in {1..20}; do ` + spendOnce + ` || exit; done`

const spendOnce = `curl -fsS $ANTHROPIC_BASE_URL/v1/messages -H "x-api-key: $ANTHROPIC_API_KEY" ` +
	`-d '{"model": "claude-haiku-4-5", "max_tokens": 20000, "messages": [{"role": "user", "content": "SPEND"}]}'`

// dearModel charges about $0.10 for an answer.
func (f *fixture) dearModel() {
	f.ScriptModel(scripted.Script{"SPEND": {e2e.Costing(scripted.Say("spent"), scripted.Usage{InputTokens: 1, OutputTokens: 20000})}})
}

func TestDailyBudgetCapsAnAgent(t *testing.T) {
	const budget = 0.35
	onBothDatabases(t, func(f *fixture, database string) {
		f.dearModel()
		d := f.startDaemon(database)
		d.putScript("spender", spendAll, fmt.Sprint("daily_budget_usd: ", budget))
		d.putScript("other", spendOnce)
		ids := []string{d.submit("spender", "one"), d.submit("spender", "two")}
		f.Eventually("the budget to be spent", func() bool {
			return !slices.ContainsFunc(d.tasks(api.TaskFilter{}), func(task api.Task) bool {
				return !strings.Contains(task.Reason, "daily_budget_usd")
			})
		})
		spent := e2e.Must(d.client.Agent(f.Context(), "spender"))(f).SpentTodayUSD
		f.WantCost("the day", spent, d.task(ids[0]).CostUSD+d.task(ids[1]).CostUSD)
		if spent > budget || spent < budget/2 {
			f.Errorf("two tasks at once spent $%v of $%v", spent, budget)
		}

		late := d.submit("spender", "three")
		d.await(d.submit("other", "four"), api.Done)
		f.Eventually("the task to wait for money", func() bool { return strings.Contains(d.task(late).Reason, "daily_budget_usd") })
		if task := d.task(late); task.State != api.Queued || len(task.Runs) > 0 {
			f.Errorf("past the budget, a task is %s after %+v", task.State, task.Runs)
		}
		d.putScript("spender", spendOnce, "daily_budget_usd: 1")
		d.await(late, api.Done)
	})
}

func TestChildrenSpendTheirParentsBudget(t *testing.T) {
	const budget = 0.45
	onBothDatabases(t, func(f *fixture, database string) {
		f.dearModel()
		d := f.startDaemon(database)
		d.putScript("parent", spendOnce, fmt.Sprint("max_budget_usd: ", budget))
		d.putScript("child", spendAll, "max_budget_usd: 5")
		parent := d.await(d.submit("parent", "one answer"), api.Done)
		child := api.NewTask{Agent: "child", Prompt: "all there is", Parent: parent.ID}
		sum := parent.CostUSD
		for _, id := range []string{d.submitTask(child), d.submitTask(child)} {
			sum += d.await(id, api.Failed).CostUSD
		}
		f.WantCost("the tree", d.task(parent.ID).CostUSD, sum)
		if sum > budget || sum < 2*parent.CostUSD {
			f.Errorf("the parent spent $%v, and the tree $%v of $%v", parent.CostUSD, sum, budget)
		}
	})
}
