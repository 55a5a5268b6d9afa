package claude

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/remit/remit/internal/agent/toolserver"
)

const (
	initialized  = `{"type":"control_response","response":{"subtype":"success","request_id":"initialize"}}`
	goodSettings = `{"effective":` + settings + `}`
	finished     = `{"type":"result","subtype":"success","terminal_reason":"completed","result":"done"}`
)

func testOptions() Options {
	return Options{
		Tools: []string{"Bash", "Agent", "Read"}, Servers: []Server{{"docs", toolserver.New("docs", "", nil, fromDocs)}}, SystemPrompt: "Be brief.",
		HostTools: []Tool{{Name: "bash", Alias: "Bash"}, {Name: "agent", Alias: "Agent", Parallel: true}, {Name: "jobs"}},
	}
}

func settingsAre(answer string) string {
	return `{"type":"control_response","response":{"subtype":"success","request_id":"get_settings","response":` + answer + `}}`
}

func uses(id, tool string) string {
	return fmt.Sprintf(`{"type":"assistant","message":{"content":[{"type":"tool_use","id":%q,"name":%q,"input":{}}]}}`, id, tool)
}

func asks(id, tool, input string) string {
	return fmt.Sprintf(`{"type":"control_request","request_id":"ask-%s","request":{"subtype":"can_use_tool","tool_use_id":%[1]q,"tool_name":%q,"input":%s}}`, id, tool, input)
}

func tells(server, message string) string {
	return fmt.Sprintf(`{"type":"control_request","request_id":"mcp","request":{"subtype":"mcp_message","server_name":%q,"message":{"jsonrpc":"2.0",%s}}`, server, message[1:])
}

func calls(id, server, tool, input string) string {
	return tells(server, fmt.Sprintf(`{"id":%q,"method":"tools/call","params":{"name":%q,"arguments":%s,"_meta":{"claudecode/toolUseId":%[1]q}}}`, id, tool, input))
}

func gets(id, text string, isError bool) string {
	return fmt.Sprintf(`{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":%q,"content":%q,"is_error":%t}]}}`, id, text, isError)
}

// A scriptedHost does what the words in a call's input say.
type scriptedHost struct {
	events []Event
	busy   atomic.Bool
}

func (h *scriptedHost) Busy() bool { return h.busy.Load() }

func (*scriptedHost) Permit(ctx context.Context, c Call) string {
	if strings.Contains(string(c.Input), "ponder") {
		<-ctx.Done()
	}
	if strings.Contains(string(c.Input), "forbidden") {
		return fmt.Sprintf("no %s (hosted %t)", c.Tool, c.Hosted)
	}
	return ""
}

func (*scriptedHost) Run(ctx context.Context, c Call) (string, bool) {
	if strings.Contains(string(c.Input), "hang") {
		<-ctx.Done()
		return "stopped " + c.ID, true
	}
	return "ran " + c.Tool + " " + c.ID, false
}

func fromDocs(_ context.Context, call *mcp.CallToolParamsRaw) *mcp.CallToolResult {
	return toolserver.Text("from docs: "+call.Name, false)
}

func (*scriptedHost) Context(Call) string { return "" }

func (h *scriptedHost) Observe(e Event) { h.events = append(h.events, e) }

// A fakeCLI is the other end of a client's pipes, inside a synctest bubble.
type fakeCLI struct {
	*testing.T
	host   scriptedHost
	stdout *io.PipeWriter
	heard  chan string

	client *Client
	result Result
	err    error
}

func withCLI(t *testing.T, o Options, test func(*fakeCLI)) {
	synctest.Test(t, func(t *testing.T) {
		inR, inW := io.Pipe()
		outR, outW := io.Pipe()
		f := &fakeCLI{T: t, stdout: outW, heard: make(chan string, 100)}
		go func() {
			defer close(f.heard)
			for lines := bufio.NewScanner(inR); lines.Scan(); {
				f.heard <- lines.Text()
			}
		}()
		connected := make(chan struct{})
		go func() {
			defer close(connected)
			f.client, f.err = Connect(t.Context(), inW, outR, o, &f.host)
		}()
		defer func() {
			outW.Close()
			if <-connected; f.client != nil {
				f.client.Close()
			}
		}()
		synctest.Wait()
		test(f)
	})
}

// withPrompt starts the test once the CLI has a prompt to work on.
func withPrompt(t *testing.T, o Options, test func(*fakeCLI)) {
	withCLI(t, o, func(f *fakeCLI) {
		f.say(initialized, settingsAre(goodSettings))
		if f.err != nil {
			f.Fatal(f.err)
		}
		f.hear(`"initialize"`, `["remit","docs"]`, `"Bash":"mcp__remit__bash"`, `"Task":"mcp__remit__agent"`, "Be brief.")
		f.hear(`"get_settings"`)
		for _, server := range []string{"remit", "docs"} {
			f.say(tells(server, `{"id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18"}}`))
			f.hear(`"capabilities":{"tools":{}}`)
		}
		f.ask(f.Context(), "/clear @file")
		test(f)
	})
}

func (f *fakeCLI) ask(ctx context.Context, prompt string) {
	go func() { f.result, f.err = f.client.Ask(ctx, prompt) }()
	f.hear(`"client_composed":true`, prompt)
}

// say lets the client settle after each line.
func (f *fakeCLI) say(lines ...string) {
	for _, line := range lines {
		fmt.Fprintln(f.stdout, line)
		synctest.Wait()
	}
}

func (f *fakeCLI) hear(parts ...string) {
	f.Helper()
	line := <-f.heard
	for _, part := range parts {
		if !strings.Contains(line, part) {
			f.Fatalf("the CLI got %q, want %s in it", line, part)
		}
	}
}

// wantEnd checks that the session ended with a one-line error, and closed the CLI's input.
func (f *fakeCLI) wantEnd(cause string) {
	f.Helper()
	synctest.Wait()
	if f.err == nil || !strings.Contains(f.err.Error(), cause) || strings.ContainsAny(f.err.Error(), "\n\x1b") {
		f.Fatalf("got the error %q, want one line with %q", f.err, cause)
	}
	for open := true; open; {
		_, open = <-f.heard
	}
}
