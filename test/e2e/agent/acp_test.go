//go:build linux

package agent

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/base/scripted"
	"github.com/remit/remit/test/e2e"
)

func init() { e2e.Probes["acp-agent"] = serveACP }

// serveACP is an agent that makes the requests in the file "requests", one a line, and says what it got.
func serveACP([]string) error {
	type message struct {
		ID     json.RawMessage
		Method string
		Result struct{ TerminalID string }
	}
	lines := bufio.NewScanner(os.Stdin)
	lines.Buffer(nil, 1<<20)
	next := func() (m message) {
		lines.Scan()
		_ = json.Unmarshal(lines.Bytes(), &m) // The end of the input has no method.
		return m
	}
	for m := next(); m.Method != ""; m = next() {
		if os.Getenv("NO_SERVERS") != "" && strings.Contains(lines.Text(), `"mcpServers":[{`) {
			fmt.Printf(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32602,"message":"no servers"}}`+"\n", m.ID)
			continue
		}
		if m.Method == "session/prompt" {
			requests, _ := os.ReadFile("requests")
			said, terminal := fmt.Sprintln("own write:", os.WriteFile("own", nil, 0o666)), ""
			for line := range strings.Lines(string(requests)) {
				method, params, _ := strings.Cut(strings.TrimSpace(line), " ")
				fmt.Printf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":{"sessionId":"s","terminalId":%q%s}}`+"\n", method, terminal, params)
				if id := next().Result.TerminalID; id != "" {
					terminal = id
				}
				said += lines.Text() + "\n"
			}
			text, _ := json.Marshal(said) //nolint:errchkjson // A string always encodes.
			fmt.Printf(`{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":%s}}}}`+"\n", text)
		}
		fmt.Printf(`{"jsonrpc":"2.0","id":%s,"result":{"protocolVersion":1,"sessionId":"s","stopReason":"end_turn"}}`+"\n", m.ID)
	}
	return nil
}

func outcomes(report *agent.Report) (list []string) {
	for _, rec := range report.Records {
		list = append(list, string(rec.Outcome))
	}
	return list
}

func TestACPRequestsMeetTheGate(t *testing.T) {
	f := newFixture(t)
	f.ScriptModel(nil)
	f.Policy(`{version: 1, rules: [{run: "git push", decision: deny}, {read: secret, decision: deny}, {edit: locked, decision: deny}]}`)
	f.Write(f.Workspace+"/secret", "HIDDEN")
	const options = `,"options":[{"optionId":"YES","name":"","kind":"allow_once"},{"optionId":"NO","name":"","kind":"reject_once"}]`
	f.Write(f.Workspace+"/requests", strings.ReplaceAll(`fs/write_text_file ,"path":"WS/new","content":"1\n2\n3\n"
fs/write_text_file ,"path":"WS/locked","content":""
fs/read_text_file ,"path":"WS/secret"
fs/read_text_file ,"path":"WS/new","line":2,"limit":1
session/request_permission ,"toolCall":{"toolCallId":"1","kind":"execute","rawInput":{"command":"git push"}}`+options+`
session/request_permission ,"toolCall":{"toolCallId":"2","kind":"execute","rawInput":{"command":"ls"}}`+options+`
terminal/create ,"command":"git","args":["push"]
terminal/wait_for_exit
terminal/create ,"command":"bash","args":["-c","echo $A $PWD > made; cat made; exit 3"],"env":[{"name":"A","value":"a b"}]
terminal/wait_for_exit
terminal/output
terminal/release
terminal/output
`, "WS", f.Workspace))
	report, _ := f.Agent(agent.Completed, "--runtime=acp", "--command=probe acp-agent", "go")
	f.WantIn(report.Result, "read-only file system", "!HIDDEN", `"content":"2\n"`, `"NO"`, `"YES"`, `"exitCode":126`, `"exitCode":3`, `"output":"a b `+f.Workspace, "no terminal")
	f.WantIn(fmt.Sprint(outcomes(report), report.Changes), "[succeeded denied denied denied denied failed blocked] [{made created} {new created}]")

	f.Write(f.Workspace+"/requests", "")
	report, _ = f.Agent(agent.Incomplete, "--runtime=acp", "--command=probe acp-agent", "go")
	f.WantIn(report.Error, "write "+f.Workspace+"/own")

	_, out := f.Agent(agent.Completed, "--runtime=acp", `--command=$SHELL --noprofile --norc -c 'touch own' >&2; NO_SERVERS=1 probe acp-agent`, "go")
	f.WantSaid(out, 0, "refused remit's MCP server", "own (created)")

	_, out = f.Agent(agent.Failed, "--runtime=acp", "--command=echo broken >&2; exit 3", "go")
	f.WantSaid(out, 125, "Agent Client Protocol", "broken")
}

func TestACPRunsOpenCode(t *testing.T) {
	f := newFixture(t)
	f.Policy(`{version: 1, rules: [{run: "git push", decision: deny}, {edit: locked, decision: deny}]}`)
	model := f.ScriptModel(scripted.Script{"the task": {
		scripted.Call("bash", `{"command": "echo hello > a; cat a; env", "description": "its own shell"}`),
		scripted.Call("bash", `{"command": "git push", "description": "its own shell"}`),
		scripted.Call("write", `{"filePath": "`+f.Workspace+`/locked", "content": "x"}`),
		scripted.Call("write", `{"filePath": "`+f.Workspace+`/b", "content": "hello"}`),
		scripted.Call("remit_edit", `{"file_path": "b", "old_string": "hello", "new_string": "bye"}`),
		scripted.Say("done"),
	}})
	report, _ := f.Agent(agent.Completed, "--runtime=acp", "--command="+f.Peer("opencode")+" acp", "--verify=grep bye b", "the task")
	last := e2e.NewestRequest(model)
	f.WantIn(last.ToolResults[0].Text+last.ToolResults[1].Text, "hello", "!ANTHROPIC", "denied")
	f.WantIn(" "+strings.Join(last.Tools, " ")+" ", " remit_give_up ", "! webfetch ")
	f.WantIn(fmt.Sprintln(outcomes(report), report.Verdict, report.Turns, report.Result, report.Changes), "[succeeded denied succeeded succeeded succeeded blocked] verified 6 done [{a created} {b created}]")
}

func TestAScriptReachesOpenAI(t *testing.T) {
	f := newFixture(t)
	model := scripted.New(nil)
	server := httptest.NewServer(model)
	f.Cleanup(server.Close)
	f.ScriptModel(nil)
	f.Env = append(f.Env, "OPENAI_BASE_URL="+server.URL+"/v1", "OPENAI_API_KEY=the-openai-key", "ANTHROPIC_CUSTOM_HEADERS=x-team: a")
	report, _ := f.Agent(agent.Completed, "--runtime=command", `--command=env; curl -fsS $OPENAI_BASE_URL/responses -H "Authorization: Bearer $OPENAI_API_KEY" `+
		`-d '{"model": "gpt-6-sol", "stream": true, "input": []}'`, "go")
	f.WantIn(report.Result, "unscripted", "ANTHROPIC_BASE_URL=", "!the-openai-key")
	if header := e2e.NewestRequest(model).Header; header.Get("Authorization") != "Bearer the-openai-key" || header.Get("X-Team") != "" || report.CostUSD == 0 {
		t.Errorf("for $%v, OpenAI got %v", report.CostUSD, header)
	}
}
