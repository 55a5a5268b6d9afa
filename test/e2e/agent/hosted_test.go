//go:build linux

package agent

import (
	"context"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/agent/gateway"
	"github.com/remit/remit/internal/base/scripted"
	"github.com/remit/remit/internal/sandbox/home"
)

func TestHostToolsAndFilesAreTheTopSessions(t *testing.T) {
	f := newFixture(t)
	f.Policy("{default: allow, rules: [{tool: mcp__remit__update_task, decision: deny}]}")
	model := f.ScriptModel(scripted.Script{
		"TOP": {
			scripted.Call("mcp__remit__get_task", `{"id":"7"}`), scripted.Call("mcp__remit__update_task", `{}`), scripted.Call("mcp__remit__list_tasks", `{}`),
			scripted.Call("Bash", `{"command": "cat ~/note"}`), scripted.Call("mcp__remit__write", `{"file_path": "made", "content": "x"}`),
			scripted.Call("Agent", `{"description": "d", "prompt": "BELOW"}`), scripted.Say("done"),
		},
		"BELOW": {scripted.Call("mcp__remit__get_task", `{}`), scripted.Call("Bash", `{"command": "cat ~/note"}`), scripted.Say("done")},
	})
	opts := f.HostOptions("disallowed_tools: [mcp__remit__list_tasks]", "TOP")
	opts.Files = []home.File{{Path: "note", Data: []byte("for the top")}}
	called := make(chan string, 4)
	for _, name := range []string{"get_task", "update_task", "list_tasks"} {
		opts.Tools = append(opts.Tools, agent.HostTool{Name: name, Call: func(_ context.Context, input json.RawMessage) (string, bool) {
			called <- name
			return "got " + string(input), false
		}})
	}
	report, err := agent.Run(t.Context(), opts)
	if err != nil || !report.OK() || len(called) != 1 {
		t.Fatalf("%d calls: %+v, %v", len(called), report, err)
	}
	last := map[string]scripted.Request{}
	for _, r := range model.Requests() {
		last[r.Marker] = r
	}
	for marker, wants := range map[string][]string{
		"TOP":   {`got {"id":"7"}`, "denied", "No such tool", "for the top", "/made"},
		"BELOW": {"No such tool", "No such file"},
	} {
		r := last[marker]
		if slices.Contains(r.Tools, "mcp__remit__list_tasks") || slices.Contains(r.Tools, "mcp__remit__get_task") != (marker == "TOP") {
			t.Errorf("%s is offered %q", marker, r.Tools)
		}
		for i, want := range wants {
			if got := r.ToolResults[i].Text; !strings.Contains(got, want) {
				t.Errorf("%s, call %d: got %q, want %q", marker, i, got, want)
			}
		}
	}
	if data, err := os.ReadFile(opts.Gate.Workspace + "/made"); string(data) != "x" {
		t.Errorf("the written file holds %q: %v", data, err)
	}
}

type emptyBudget struct{}

func (emptyBudget) Reserve(context.Context, float64, float64, float64) (float64, func(float64, bool), error) {
	return 0, nil, gateway.Spent("today's budget is spent")
}

func TestASpentBudgetEndsTheSession(t *testing.T) {
	f := newFixture(t)
	model := f.ScriptModel(nil)
	opts := f.HostOptions("", "TOP")
	opts.Budget = emptyBudget{}
	report, err := agent.Run(t.Context(), opts)
	if err != nil || report.Outcome != agent.BudgetExhausted || report.Error != "today's budget is spent" || len(model.Requests()) != 0 {
		t.Errorf("%+v, %v", report, err)
	}
}
