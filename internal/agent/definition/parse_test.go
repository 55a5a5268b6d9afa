package definition

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
)

const sample = `version: 1
role: coder
delegates: []
model: small
instructions: Be brief.
allowedTools: Bash, Read, Task, mcp__notes__*
disallowedTools: [mcp__notes__erase]
permissionMode: plan
maxBudgetUsd: 0.5
max_turns: 40
timeout: 30m
workspace: ../ws
policy: ~/policy.yaml
files: [{dest: ~/a/./b, src: b}, {src: /c, dest: /tmp/c}]
outputSchema: {type: object, properties: {n: {type: integer, maximum: 3}}, required: [n]}
outputs: [./summary.md]
verify: npm test
max_attempts: 2
claude: bin/claude
mcpServers:
  notes: {command: ./notes, args: [--port, 1], env: {LOG: quiet}}
subagents: {maxDepth: 2, types: {reader: {tools: [Read], isolation: worktree}}}
`

func parse(text string) (Agent, error) {
	return reader{dir: "/p/agents", home: "/home/u"}.parse([]byte(text), "a.yaml", Default())
}

func mustParse(t *testing.T, text string) Agent {
	t.Helper()
	a, err := parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func TestEveryField(t *testing.T) {
	want := Agent{
		Runtime: RuntimeClaude, Role: RoleCoder, Model: "small", Instructions: "Be brief.", PermissionMode: ModePlan,
		Tools: []string{"Bash", "Read", "Agent", "mcp__notes"}, DisallowedTools: []string{"mcp__notes__erase"},
		MaxBudgetUSD: 0.5, MaxTurns: 40, Timeout: 30 * time.Minute, Workspace: "/p/ws", Policy: "/home/u/policy.yaml",
		Files:        []File{{"/p/agents/b", "a/b"}, {"/c", "/tmp/c"}},
		OutputSchema: json.RawMessage(`{"type":"object","properties":{"n":{"type":"integer","maximum":3}},"required":["n"]}`),
		Outputs:      []string{"summary.md"}, Verify: "npm test", MaxAttempts: 2, Claude: "/p/agents/bin/claude", Source: "a.yaml",
		MCPServers: []Server{{Name: "notes", Argv: []string{"/p/agents/notes", "--port", "1"}, Env: []string{"LOG=quiet"}}},
		Subagents:  Subagents{2, 4, map[string]Agent{"reader": {Tools: []string{"Read"}, Isolation: Worktree}}},
	}
	if got := mustParse(t, sample); !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestRefusals(t *testing.T) {
	typed := func(parent, child string) string { return parent + "\nsubagents:\n  types:\n    x:\n      " + child }
	for _, c := range [][2]string{
		{"future: 1\nversion: 2", ":2: version: found 2"},
		{"max_turn: 1", `did you mean "max_turns"`},
		{"max_turns: 1\nmaxTurns: 2", ":2: maxTurns: duplicate of max_turns"},
		{"tools: []\nallowedTools: []", "duplicate of tools"},
		{"tools:", "[] for none"},
		{"tools: [webfech]", `did you mean "WebFetch"`},
		{"tools: Read, Bash(git * | sh)", "cannot keep to"},
		{"tools: TodoWrite(a)", "takes no pattern"},
		{"tools: Bash(git", "not complete"},
		{"tools: [mcp__a__get*]", "names no MCP tool"},
		{"mcp_servers: {notes: {command: x}}\ndisallowed_tools: [mcp__note]", `:2: disallowed_tools: mcp_servers has no "note"`},
		{"role: reviewer", "dispatcher"}, {"reviewer: x", "dispatcher"}, {"repos: [x]", "dispatcher"},
		{"delegates: [x]", "dispatcher"}, {"dailyBudgetUsd: 1", ":1: dailyBudgetUsd: this setting belongs to the dispatcher"},
		{"max_budget_usd: 0", "above zero"}, {"max_budget_usd: NaN", "plain number"}, {"max_budget_usd: .inf", "plain number"},
		{"max_turns: -1", "above zero"}, {"timeout: 0s", "above zero"}, {"subagents: {max_depth: -1}", "negative"},
		{"command: x", "set runtime to command"}, {"runtime: command", "needs a script"},
		{"runtime: command\ncommand: x\ntools: []", ":3: tools: runtime command cannot honour"},
		{"isolation: shared", "only a subagent type"},
		{"policy: https://example.test/p.yaml", "not pinned"},
		{"files: [{src: a, dest: /etc/a}]", "~/NAME"}, {"files: [{src: a, dest: /tmp/../a}]", "~/NAME"},
		{"files: [{src: a}]", "both src and dest"}, {"files: [{src: a, dest: a}, {src: b, dest: ~/a/b}]", "overlap"},
		{"outputs: [../a]", "relative name"},
		{"output_schema: {items: {type: strng}}", `did you mean "string"`},
		{"output_schema: {$ref: 'https://example.test/s'}", "may not leave"},
		{"output_schema: {$schema: 'http://json-schema.org/draft-04/schema#'}", "not supported"},
		{"output_schema: {required: 3}", "not a valid JSON Schema"},
		{"mcp_servers: {remit: {command: x}}", "remit's own"}, {"mcp_servers: {a__b: {command: x}}", "cannot name"},
		{"mcp_servers: {a: {url: 'http://example.test', headers: {a: b}}}", "without TLS"}, {"mcp_servers: {a: {url: 'https://example.test', type: sse}}", "http"}, {"mcp_servers: {a: {}}", "no command"},
		{"instructions: " + strings.Repeat("a", maxTextSize+1), "100 KiB"},
		{typed("tools: [Agent]", "tools: [Bash]"), ":5: tools: the parent lacks Bash"},
		{typed("permission_mode: plan", "permission_mode: default"), ":5: permission_mode: default is more"},
		{typed("max_turns: 2", "max_turns: 3"), ":5: max_turns: 3 is more"},
		{typed("timeout: 1m", "timeout: 2m"), ":5: timeout: 2m0s is more"},
		{typed("max_budget_usd: 1", "max_budget_usd: 2"), ":5: max_budget_usd: 2 is more"},
		{typed("", "subagents: {max_depth: 1}"), ":5: max_depth"},
		{typed("", "subagents: {max_parallel: 5}"), ":5: max_parallel"},
		{typed("", "workspace: x"), ":5: workspace: a subagent has its parent's"},
	} {
		if _, err := parse(c[0]); err == nil || !strings.HasPrefix(err.Error(), "a.yaml:") || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%.80q: got %v, want %q", c[0], err, c[1])
		}
	}
}

func TestSchemaBesideTheFile(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"a.yaml": "output_schema: s.json",
		"s.json": `{"$schema": "http://json-schema.org/draft-07/schema", "type": "object", "required": ["n"]}`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	a, err := Load(filepath.Join(dir, "a.yaml"), "")
	if err != nil {
		t.Fatal(err)
	}
	for output, fits := range map[string]bool{`{"n": 1}`: true, `{}`: false, `null`: false, ``: false, `{"n": 1} x`: false} {
		if err := a.CheckOutput(json.RawMessage(output)); (err == nil) != fits {
			t.Errorf("%q: got %v", output, err)
		}
	}
}
