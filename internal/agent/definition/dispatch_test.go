package definition

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"
)

func mustDispatch(t *testing.T, text string) Agent {
	t.Helper()
	a, err := ParseDispatched([]byte(text), "qa")
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func TestLoadDispatched(t *testing.T) {
	path := filepath.Join(t.TempDir(), "qa.yaml")
	if err := os.WriteFile(path, []byte("{role: worker, reviewer: r, delegates: [d], repos: [x, ~/y, 'https://example.test/z.git', 'git@example.test:z.git'], dailyBudgetUSD: 2}"), 0o600); err != nil {
		t.Fatal(err)
	}
	want := Default()
	want.Role, want.Reviewer, want.Delegates, want.DailyBudgetUSD = RoleWorker, "r", []string{"d"}, 2
	want.Source, want.Repos = path, []string{filepath.Join(filepath.Dir(path), "x"), "/home/y", "https://example.test/z.git", "git@example.test:z.git"}
	if got, err := LoadDispatched(path, "/home"); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestDispatchRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"workspace: ws": "not absolute", "policy: ~/p.yaml": "not absolute", "output_schema: s.json": "not absolute",
		"files: [{src: a, dest: a}]": "not absolute", "mcp_servers: {a: {command: ./a}}": "not absolute",
		"role: boss": "unknown value", "reviewer: a/b": "not a valid name", "delegates: ['a b']": "not a valid name",
		"repos: [..]": "not absolute", "repos: [/a]": "name one of role coder", "daily_budget_usd: 0": "above zero",
		"{repos: [/a], delegates: [x], tools: [mcp__remit__create_task]}": "may not call mcp__remit__create_project",
		"{repos: ['https://me:secret@example.test/a'], delegates: [x]}":   "holds a password",
		"reviewer: qa":                                   "its own work",
		"{role: reviewer, reviewer: x}":                  "reviewer: role reviewer",
		"{role: reviewer, delegates: [x]}":               "delegates: role reviewer",
		"{delegates: [x], tools: [Bash]}":                "may not call mcp__remit__create_task",
		"{delegates: [x], runtime: command, command: x}": "delegates: runtime command",
		"disallowed_tools: [mcp__remit__create_tsk]":     `did you mean "create_task"`,
		"subagents: {types: {x: {reviewer: y}}}":         "a subagent type cannot",
	} {
		if _, err := ParseDispatched([]byte(text), "qa"); err == nil || !strings.HasPrefix(err.Error(), "agent qa:1: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
	if _, err := ParseDispatched(nil, "a/b"); err == nil {
		t.Error("a/b names an agent")
	}
}

func TestRemitStandsForTheDispatchersToolsAlone(t *testing.T) {
	with := mustDispatch(t, "{tools: [mcp__remit], mcp_servers: {notes: {command: x}}}")
	without := mustDispatch(t, "disallowed_tools: [mcp__remit]")
	if tool := DispatchTool("get_task"); !with.Permits(tool) || with.Permits("Bash") || without.Permits(tool) || !without.Permits("Bash") {
		t.Errorf("with %q, without %q", with.Tools, without.DisallowedTools)
	}
}

func TestMarshalLeavesDefaultsOut(t *testing.T) {
	data, err := json.Marshal(mustDispatch(t, "{role: coder, max_attempts: 1, tools: [], disallowed_tools: [], subagents: {max_depth: 0, max_parallel: 4}}"))
	if want := `{"version":1,"tools":[],"subagents":{"max_depth":0}}`; err != nil || string(data) != want {
		t.Errorf("got %s, %v", data, err)
	}
}

func TestMarshalRoundTrips(t *testing.T) {
	// Any one line of each group fits with any of the others.
	groups := [][]string{
		{"tools: []", "tools: [Task, mcp__remit, mcp__z__*]"}, {"disallowed_tools: []", "disallowed_tools: [Bash]"},
		{"reviewer: r"}, {"daily_budget_usd: 1e-7"}, {"max_budget_usd: 1e30"},
		{"model: '1.10'"}, {"description: 'null'"}, {"permission_mode: plan"}, {"max_turns: 7"}, {"timeout: 1h0.5s", "timeout: 3us"},
		{"workspace: /w"}, {"claude: /c"}, {"policy: /p", "policy: https://example.test/p#sha256=00"},
		{"files: [{src: /a, dest: tmp/a}, {src: /b, dest: /tmp/b}]"}, {"outputs: [./a, b/c]"}, {"verify: a && b"}, {"max_attempts: 3"},
		{`output_schema: {type: object, title: "<\x85\x7f>", properties: {z: {maximum: 1.50}, a: true}}`},
		{"mcp_servers: {z: {command: z, args: ['', 1], env: {Z: a=b, A: ''}}, a: {command: /a}}"},
		{"subagents: {max_depth: 0}", "subagents: {max_depth: 3, types: {a: {}, b: {tools: [], runtime: claude, max_attempts: 1, subagents: {max_depth: 0}}, " +
			"c: {isolation: shared, permission_mode: plan, subagents: {max_depth: 1, max_parallel: 4}}}}"},
	}
	check := func(t rapid.TB, a Agent) {
		data, err := json.Marshal(a)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := ParseDispatched(data, a.Name); err != nil || !reflect.DeepEqual(got, a) {
			t.Fatalf("%s: %v\ngot  %+v\nwant %+v", data, err, got, a)
		}
	}
	check(t, mustDispatch(t, "{runtime: command, command: x}"))
	check(t, mustDispatch(t, "{role: worker, delegates: [b, a], repos: [/a, 'https://example.test/b.git']}"))
	rapid.Check(t, func(t *rapid.T) {
		var lines []string
		for _, group := range groups {
			lines = append(lines, rapid.SampledFrom(append([]string{""}, group...)).Draw(t, "line"))
		}
		a, err := ParseDispatched([]byte(strings.Join(lines, "\n")), "qa")
		if err != nil {
			t.Fatal(err)
		}
		a.Instructions = rapid.StringOf(rapid.RuneFrom([]rune("\n\t \"\\/#:\u2028\ufeff"), unicode.L, unicode.S, unicode.Z)).
			Filter(func(s string) bool { return !strings.ContainsRune(s, unicode.ReplacementChar) }).Draw(t, "instructions")
		check(t, a)
	})
}

const limited = `{workspace: /w, tools: [Bash, Read, Agent, mcp__remit], disallowed_tools: [Read], delegates: [d],
  max_budget_usd: 2, max_turns: 9, timeout: 1m, subagents: {max_depth: 2}}`

func TestNarrow(t *testing.T) {
	a := mustDispatch(t, limited)
	for _, settings := range []string{"", "null", "{}", `{"workspace": "/w", "max_turns": 9}`} {
		if got, err := a.Narrow([]byte(settings)); err != nil || !reflect.DeepEqual(got, a) {
			t.Errorf("%s: got %+v, %v", settings, got, err)
		}
	}
	got, err := a.Narrow([]byte(`{"allowedTools": ["mcp__remit__get_task"], "disallowedTools": ["Bash"], "maxBudgetUsd": 1, "max_turns": 2,
		"timeout": "1s", "workspace": "a/../b", "permissionMode": "plan", "subagents": {"maxDepth": 0, "max_parallel": 1}, "outputSchema": {}}`))
	want := mustDispatch(t, `{workspace: /w/b, tools: [mcp__remit__get_task], disallowed_tools: [Read, Bash], max_budget_usd: 1, max_turns: 2,
  timeout: 1s, permission_mode: plan, subagents: {max_depth: 0, max_parallel: 1}, output_schema: {}}`)
	if err != nil || !reflect.DeepEqual(got, want) || !reflect.DeepEqual(a, mustDispatch(t, limited)) {
		t.Errorf("got %+v, %v, from %+v", got, err, a)
	}
}

func TestNarrowRefusals(t *testing.T) {
	for _, c := range [][3]string{
		{limited, `[]`, "not a JSON object"}, {limited, `{a: 1}`, "not a JSON object"},
		{limited, `{"policy": "/p"}`, `unknown key "policy"`}, {limited, `{"max_depth": 1}`, "unknown key"},
		{limited, `{"tools": ["Write"]}`, "lacks Write"}, {limited, `{"tools": ["Read"]}`, "lacks Read"},
		{limited, `{"max_budget_usd": 3}`, "max_budget_usd: 3 is more than the agent has (2)"}, {limited, `{"max_budget_usd": 0}`, "above zero"},
		{limited, `{"maxTurns": 10}`, "maxTurns: 10 is more"}, {limited, `{"timeout": "2m"}`, "2m0s is more"},
		{limited, `{"subagents": {"max_depth": 3}}`, "3 is more"}, {limited, `{"subagents": {"max_parallel": 5}}`, "5 is more"},
		{limited, `{"subagents": {"Types": {}}}`, "no more than max_depth"}, {limited, `{"subagents": {"max_depth": null}}`, "no value"},
		{limited, `{"workspace": "../w2"}`, "outside"}, {limited, `{"workspace": "/w2"}`, "outside"}, {limited, `{"workspace": "~/a"}`, "not absolute"},
		{limited, `{"output_schema": "/s.json"}`, "in place"}, {limited, `{"output_schema": {"type": "strng"}}`, "not a valid JSON Schema"},
		{"", `{"workspace": "/w"}`, "has none"}, {"output_schema: {}", `{"output_schema": {}}`, "has its own"},
		{"permission_mode: plan", `{"permission_mode": "default"}`, "default is more"},
		{"{runtime: command, command: x}", `{"max_turns": 1}`, "cannot honour"},
	} {
		if _, err := mustDispatch(t, c[0]).Narrow([]byte(c[1])); err == nil || !strings.HasPrefix(err.Error(), "settings:") || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s: got %v, want %q", c[1], err, c[2])
		}
	}
	for key := range strings.FieldsSeq("tools disallowed_tools max_budget_usd max_turns timeout workspace permission_mode subagents output_schema") {
		if _, err := mustDispatch(t, limited).Narrow([]byte(`{"` + key + `": null}`)); err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("a null %s: %v", key, err)
		}
	}
}

func TestAFileForRemitAgentMayNameAnyOfRemitsTools(t *testing.T) {
	if _, err := parse("tools: [Read, mcp__remit__bash]"); err != nil {
		t.Error(err)
	}
}
