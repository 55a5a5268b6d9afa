//go:build linux

package agent

import (
	"fmt"
	"strings"
	"testing"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/base/scripted"
	"github.com/remit/remit/test/e2e"
)

func TestAPIRuntimeHasEveryTool(t *testing.T) {
	f := newFixture(t)
	f.Policy(`{version: 1, rules: [{read: secret.txt, decision: deny}, {tool: mcp__notes__wipe, decision: deny}]}`)
	f.Write(f.Workspace+"/secret.txt", "needle HIDDEN")
	f.Write(f.Workspace+"/src/a.go", "one\nNeedle two\nthree\n")
	f.Write(f.Workspace+"/src/CLAUDE.md", "NESTED")
	f.Write(f.Workspace+"/node_modules/b.go", "needle")
	check := f.ScriptSteps(
		e2e.ToolCall("Read", `{"file_path": "src/a.go", "offset": "2", "limit": 1}`, "2\tNeedle two", "!three", "NESTED"),
		e2e.ReadStep(f.Workspace+"/secret.txt", "denied", "!HIDDEN"),
		e2e.ToolCall("Read", `{"file_path": "src/a.go", "Start": "secret.txt"}`, "three", "!HIDDEN"),
		e2e.ToolCall("Grep", `{"pattern": "needle", "-i": true}`, "src/a.go:2:", "!HIDDEN", "!node_modules"),
		e2e.ToolCall("Glob", `{"pattern": "src/*.go"}`, f.Workspace+"/src/a.go", "!CLAUDE"),
		e2e.ToolCall("mcp__notes__wipe", `{"path": "wiped"}`, "denied"),
		e2e.ToolCall("mcp__notes__save", `{"path": "saved"}`, "error: <nil>"),
		e2e.ToolCall("Nothing", `{}`, "there is no tool"),
		e2e.ToolCall("WebFetch", `{"url": "https://example.test"}`, "not among this agent's tools"),
		e2e.ToolStep{Turn: e2e.Delegate("a question"), Want: []string{"unscripted"}},
		e2e.ShellStep("env > env.txt; cat env.txt", "PATH=", "!ANTHROPIC"),
		e2e.ShellStep("cd src"),
		e2e.ToolCall("Read", `{"file_path": "../secret.txt"}`, "denied", "!HIDDEN"),
		e2e.ToolCall("Read", `{"file_path": "a.go"}`, "three"),
	)
	f.Env = append(f.Env, "REMIT_CLAUDE=/absent")
	report, _ := f.Agent(agent.Completed, "--runtime=api", "--disallowed-tools=WebFetch", "--agent="+f.agentFile("mcp_servers: {notes: {command: probe, args: [mcp-notes], env: {NOTE: n}}}"), "the task")
	f.WantIn(strings.Join(check().Tools, " "), "Bash", "Read", "mcp__remit__job", "mcp__notes__save", "!WebFetch")
	f.WantIn(fmt.Sprint(report.Changes, report.Turns), "{env.txt created} {saved created}] 15")
}

func TestAPIRuntimeEnds(t *testing.T) {
	f := newFixture(t)
	refused := e2e.ShellCall("touch refused")
	refused.StopReason = "refusal"
	f.ScriptModel(scripted.Script{
		"OUTPUT":  {scripted.Say("in prose"), scripted.Call("StructuredOutput", `{"n": "1"}`), scripted.Call("StructuredOutput", `{"n":2}`)},
		"INVALID": {scripted.Call("StructuredOutput", `{"n": "1"}`)},
		"LOOPS":   {e2e.Costing(scripted.Call("mcp__remit__job", `{}`), scripted.Usage{OutputTokens: 30000})},
		"REFUSES": {refused},
		"WRONG":   {{Status: 400}},
	})
	const api, schema = "--runtime=api", `--output-schema={"type": "object", "properties": {"n": {"type": "integer"}}}`
	report, _ := f.Agent(agent.Completed, api, schema, "OUTPUT")
	f.WantIn(string(report.Output), "2")
	f.Agent(agent.InvalidOutput, api, schema, "INVALID")
	f.Agent(agent.TurnsExhausted, api, "--max-turns=3", "LOOPS")
	if report, _ := f.Agent(agent.BudgetExhausted, api, "LOOPS"); report.CostUSD > 10 || report.CostUSD < 9 {
		t.Errorf("a loop without a budget cost $%v", report.CostUSD)
	}
	f.Agent(agent.Failed, api, "REFUSES")
	f.WantOnDisk(f.Workspace+"/refused", "")
	report, _ = f.Agent(agent.Failed, api, "WRONG")
	f.WantIn(report.Error, "status 400")
}
