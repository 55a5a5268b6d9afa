//go:build linux

package e2e

import (
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/test/scripted"
)

func costing(turn scripted.Turn, usage scripted.Usage) scripted.Turn {
	turn.Usage = usage
	return turn
}

func (f *fixture) wantCost(of string, got, want float64) {
	f.Helper()
	if got <= 0 || math.Abs(got-want) > 1e-9 {
		f.Errorf("%s cost $%v, want $%v", of, got, want)
	}
}

// overloadable puts a server before the model. After each failNext, it fails one request.
func (f *fixture) overloadable(model *scripted.Model) (failNext func(scripted.Request)) {
	var failing atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if failing.Swap(false) {
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		model.ServeHTTP(w, r)
	}))
	f.Cleanup(server.Close)
	f.env = append(f.env, "ANTHROPIC_BASE_URL="+server.URL)
	return func(scripted.Request) { failing.Store(true) }
}

func TestCostAndCredentialOfEachKind(t *testing.T) {
	usage := scripted.Usage{
		InputTokens: 1000, OutputTokens: 200, CacheReadTokens: 30000, CacheWriteTokens: 7000,
		CacheCreation: scripted.CacheCreation{FiveMinutes: 3000, OneHour: 4000},
	}
	for _, c := range []struct {
		variable, header, want, model, prices string
		cost, runtimeCost                     float64
	}{
		{"ANTHROPIC_API_KEY", "X-Api-Key", modelKey, "claude-sonnet-4-6", "", 0.05025, 0.05025},
		// The CLI prices an unknown model as its default one, and remit at the highest rate.
		{"ANTHROPIC_AUTH_TOKEN", "Authorization", "Bearer " + modelKey, "unheard-of", "", 0.1675, 0.061},
		{"CLAUDE_CODE_OAUTH_TOKEN", "Authorization", "Bearer " + modelKey, "unheard-of", "{model: unheard-of, input: 2, output: 10, cache_read: 0.1}", 0.0305, 0.0305},
	} {
		t.Run(c.variable, func(t *testing.T) {
			f := newFixture(t)
			model := f.scriptModel(scripted.Script{"PARENT": {costing(scripted.Say("done"), usage)}})
			f.env = append(f.env, "ANTHROPIC_API_KEY=", c.variable+"="+modelKey)
			f.write(f.home+"/.config/remit/prices.yaml", "version: 1\nmodels: ["+c.prices+"]\n")
			report, _ := f.agent(agent.Completed, "--model", c.model, "PARENT")
			f.wantCost("by remit, it", report.CostUSD, c.cost)
			f.wantCost("by the CLI, it", report.RuntimeCostUSD, c.runtimeCost)
			header := model.Requests()[0].Header
			if header.Get(c.header) != c.want || strings.Contains(header.Get("Anthropic-Beta"), "oauth") != (c.variable == "CLAUDE_CODE_OAUTH_TOKEN") {
				t.Errorf("the upstream got %v", header)
			}
		})
	}
}

func TestBudgetEndsTheTree(t *testing.T) {
	const budget = 0.6
	f := newFixture(t)
	// Each answer is as long as it may be, up to $0.10.
	spend := costing(shellCall("true"), scripted.Usage{OutputTokens: 5000})
	var failNext func(scripted.Request)
	first := together(delegate("CHILD one"), delegate("CHILD two"))
	first.Before = func(r scripted.Request) { failNext(r) }
	model := f.scriptModel(scripted.Script{"PARENT": {first, spend}, "CHILD": {spend}})
	failNext = f.overloadable(model)
	report, out := f.agent(agent.BudgetExhausted, "--agent", f.agentFile("max_budget_usd: %v", budget), "PARENT")

	sum, requests := report.Usage.CostUSD, report.Usage.Requests
	for _, child := range f.subagents(report, agent.BudgetExhausted, agent.BudgetExhausted) {
		sum, requests = sum+child.CostUSD, requests+child.Usage.Requests
	}
	f.wantCost("the tree", report.CostUSD, sum)
	// No input is underestimated here, so there is no overshoot at all.
	if report.CostUSD > budget || report.CostUSD < budget/2 || out.status == 0 || requests != len(model.Requests())+1 {
		t.Errorf("$%v in %d requests, status %d", report.CostUSD, requests, out.status)
	}
	for _, r := range model.Requests() {
		if float64(r.MaxTokens)*20e-6 > budget {
			t.Errorf("max_tokens is %d", r.MaxTokens)
		}
	}
}

func TestSmallBudgetSuffices(t *testing.T) {
	f := newFixture(t)
	model := f.scriptModel(scripted.Script{"PARENT": {delegate("CHILD"), scripted.Say("done")}, "CHILD": {shellCall("true"), scripted.Say("found")}})
	report, _ := f.agent(agent.Completed, "--agent", f.agentFile("max_budget_usd: 0.05"), "PARENT")
	f.subagents(report, agent.Completed)
	if n := len(model.Requests()); n != 4 || f.lastAsked(model, "PARENT").MaxTokens < 1000 {
		t.Errorf("%d requests, the last for %d tokens", n, f.lastAsked(model, "PARENT").MaxTokens)
	}
}

func TestWebSearchPassesTheRules(t *testing.T) {
	f := newFixture(t)
	f.policy("version: 1\nrules: [{tool: WebSearch, decision: ask}]")
	search := func(query string) scripted.Turn {
		return scripted.Call("WebSearch", fmt.Sprintf(`{"query": %q}`, query))
	}
	var failNext func(scripted.Request)
	approved := search("QUERY")
	approved.Before = func(r scripted.Request) {
		f.grantAsked(r, "once")
		failNext(r)
	}
	model := f.scriptModel(scripted.Script{
		"PARENT": {search("QUERY"), approved, search("QUERY again"), scripted.Say("done")},
		"QUERY":  {costing(scripted.Say("the hits"), scripted.Usage{ServerToolUse: scripted.ServerToolUse{WebSearches: 2}})},
	})
	failNext = f.overloadable(model)
	report, _ := f.agent(agent.Completed, "PARENT")
	told := f.told(model, "PARENT")
	f.wantIn(told[0].Text, "is unanswered")
	f.wantIn(told[1].Text, "the hits")
	f.wantIn(told[2].Text, "is unanswered")
	if n := len(slices.DeleteFunc(model.Requests(), func(r scripted.Request) bool { return r.Marker != "QUERY" })); n != 1 {
		t.Errorf("%d searches reached the model", n)
	}
	f.wantCost("the run", report.CostUSD, report.RuntimeCostUSD)
}
