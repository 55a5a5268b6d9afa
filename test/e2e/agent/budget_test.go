//go:build linux

package agent

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/base/scripted"
	"github.com/remit/remit/test/e2e"
)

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
	f.Env = append(f.Env, "ANTHROPIC_BASE_URL="+server.URL)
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
		{"ANTHROPIC_API_KEY", "X-Api-Key", e2e.ModelKey, "claude-sonnet-4-6", "", 0.05025, 0.05025},
		// The CLI prices an unknown model as its default one, and remit at the highest rate.
		{"ANTHROPIC_AUTH_TOKEN", "Authorization", "Bearer " + e2e.ModelKey, "unheard-of", "", 0.1675, 0.061},
		{"CLAUDE_CODE_OAUTH_TOKEN", "Authorization", "Bearer " + e2e.ModelKey, "unheard-of", "{model: unheard-of, input: 2, output: 10, cache_read: 0.1}", 0.0305, 0.0305},
	} {
		t.Run(c.variable, func(t *testing.T) {
			f := newFixture(t)
			model := f.ScriptModel(scripted.Script{"PARENT": {e2e.Costing(scripted.Say("done"), usage)}})
			f.Env = append(f.Env, "ANTHROPIC_API_KEY=", c.variable+"="+e2e.ModelKey)
			f.Write(f.Home+"/.config/remit/prices.yaml", "version: 1\nmodels: ["+c.prices+"]\n")
			report, _ := f.Agent(agent.Completed, "--model", c.model, "PARENT")
			f.WantCost("by remit, it", report.CostUSD, c.cost)
			f.WantCost("by the CLI, it", report.RuntimeCostUSD, c.runtimeCost)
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
	spend := e2e.Costing(e2e.ShellCall("true"), scripted.Usage{OutputTokens: 5000})
	var failNext func(scripted.Request)
	first := together(e2e.Delegate("CHILD one"), e2e.Delegate("CHILD two"))
	first.Before = func(r scripted.Request) { failNext(r) }
	model := f.ScriptModel(scripted.Script{"PARENT": {first, spend}, "CHILD": {spend}})
	failNext = f.overloadable(model)
	report, out := f.Agent(agent.BudgetExhausted, "--agent", f.agentFile("max_budget_usd: %v", budget), "PARENT")

	sum, requests := report.Usage.CostUSD, report.Usage.Requests
	for _, child := range f.subagents(report, agent.BudgetExhausted, agent.BudgetExhausted) {
		sum, requests = sum+child.CostUSD, requests+child.Usage.Requests
	}
	f.WantCost("the tree", report.CostUSD, sum)
	// No input is underestimated here, so there is no overshoot at all.
	if report.CostUSD > budget || report.CostUSD < budget/2 || out.Status == 0 || requests != len(model.Requests())+1 {
		t.Errorf("$%v in %d requests, status %d", report.CostUSD, requests, out.Status)
	}
	for _, r := range model.Requests() {
		if float64(r.MaxTokens)*20e-6 > budget {
			t.Errorf("max_tokens is %d", r.MaxTokens)
		}
	}
}

func TestSmallBudgetSuffices(t *testing.T) {
	f := newFixture(t)
	model := f.ScriptModel(scripted.Script{"PARENT": {e2e.Delegate("CHILD"), scripted.Say("done")}, "CHILD": {e2e.ShellCall("true"), scripted.Say("found")}})
	report, _ := f.Agent(agent.Completed, "--agent", f.agentFile("max_budget_usd: 0.05"), "PARENT")
	f.subagents(report, agent.Completed)
	if n := len(model.Requests()); n != 4 || f.LastAsked(model, "PARENT").MaxTokens < 1000 {
		t.Errorf("%d requests, the last for %d tokens", n, f.LastAsked(model, "PARENT").MaxTokens)
	}
}

func TestWebSearchPassesTheRules(t *testing.T) {
	f := newFixture(t)
	f.Policy("version: 1\nrules: [{tool: WebSearch, decision: ask}]")
	search := func(query string) scripted.Turn {
		return scripted.Call("WebSearch", fmt.Sprintf(`{"query": %q}`, query))
	}
	var failNext func(scripted.Request)
	approved := search("QUERY")
	approved.Before = func(r scripted.Request) {
		f.grantAsked(r, "once")
		failNext(r)
	}
	model := f.ScriptModel(scripted.Script{
		"PARENT": {search("QUERY"), approved, search("QUERY again"), scripted.Say("done")},
		"QUERY":  {e2e.Costing(scripted.Say("the hits"), scripted.Usage{ServerToolUse: scripted.ServerToolUse{WebSearches: 2}})},
	})
	failNext = f.overloadable(model)
	report, _ := f.Agent(agent.Incomplete, "PARENT")
	told := f.Told(model, "PARENT")
	f.WantIn(told[0].Text, "is unanswered")
	f.WantIn(told[1].Text, "the hits")
	f.WantIn(told[2].Text, "is unanswered")
	if n := len(slices.DeleteFunc(model.Requests(), func(r scripted.Request) bool { return r.Marker != "QUERY" })); n != 1 {
		t.Errorf("%d searches reached the model", n)
	}
	f.WantCost("the run", report.CostUSD, report.RuntimeCostUSD)
}
