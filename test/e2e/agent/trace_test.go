//go:build linux

package agent

import (
	"strings"
	"testing"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/base/scripted"
	"github.com/remit/remit/test/e2e"
	"github.com/remit/remit/test/tracetest"
)

func TestSubagentCostsThreeRequestsInOneTrace(t *testing.T) {
	const traceID, callerID = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"
	f := newFixture(t)
	collector := tracetest.New(t)
	f.Env = append(f.Env, collector.Env(), "TRACEPARENT=00-"+traceID+"-"+callerID+"-01")
	model := f.ScriptModel(scripted.Script{
		"PARENT": {together(e2e.Delegate("CHILD"), e2e.ShellCall("echo $TRACEPARENT")), scripted.Say("done")},
		"CHILD":  {e2e.Costing(scripted.Say("found"), scripted.Usage{InputTokens: 1000, OutputTokens: 100, CacheReadTokens: 500})},
	})
	report, _ := f.Agent(agent.Completed, "PARENT")
	child := f.subagents(report, agent.Completed)[0]

	requests := model.Requests()
	sessions := map[string]int{}
	for _, r := range requests {
		sessions[r.Header.Get("X-Claude-Code-Session-Id")]++
	}
	if len(requests) != 3 || sessions[report.ID] != 2 || sessions[child.ID] != 1 {
		t.Errorf("requests by session: %v", sessions)
	}
	f.WantCost("the subagent", child.CostUSD, 0.0061)
	f.WantCost("the tree", report.CostUSD, report.RuntimeCostUSD+child.RuntimeCostUSD)
	f.WantIn(f.Told(model, "PARENT")[1].Text, traceID)

	spans := map[string]tracetest.Span{}
	for _, span := range collector.Spans() {
		spans[span.SpanID] = span
	}
	paths, costs := map[string]int{}, map[string]float64{}
	for _, span := range spans {
		if span.TraceID != traceID || span.Failed {
			t.Errorf("%+v", span)
		}
		path, top := span.Name, span
		for ; top.ParentID != callerID && top.ParentID != ""; top = spans[top.ParentID] {
			path = spans[top.ParentID].Name + " > " + path
		}
		paths[path]++
		if top.ParentID == callerID {
			operation, _, _ := strings.Cut(span.Name, " ")
			costs[operation+" "+span.Strings["gen_ai.conversation.id"]] += span.Floats["gen_ai.usage.cost"]
		}
	}
	const root, chat = "invoke_agent agent", " > chat claude-opus-5-6"
	for path, want := range map[string]int{
		root: 1, root + chat: 2, root + " > execute_tool Bash > command": 1,
		root + " > execute_tool Agent > invoke_agent general-purpose" + chat: 1,
	} {
		if paths[path] != want {
			t.Errorf("want %d of %q in %v", want, path, paths)
		}
	}
	for _, operation := range []string{"chat", "invoke_agent"} {
		f.WantCost("the parent's "+operation, costs[operation+" "+report.ID], report.RuntimeCostUSD)
		f.WantCost("the subagent's "+operation, costs[operation+" "+child.ID], child.RuntimeCostUSD)
	}
}
