//go:build linux

package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/remit/remit/internal/base/record"
)

// An mcpClient is the SDK's client of a running remit mcp.
type mcpClient struct {
	*fixture
	session *mcp.ClientSession
	// stderr can be read once the session is closed.
	stderr strings.Builder
	tools  map[string]*mcp.Tool
}

func (f *fixture) startMCP(options *mcp.ClientOptions, flags ...string) *mcpClient {
	f.Helper()
	return f.connectMCP(f.command(append([]string{"mcp"}, flags...)...), options)
}

func (f *fixture) connectMCP(cmd *exec.Cmd, options *mcp.ClientOptions) *mcpClient {
	f.Helper()
	c := &mcpClient{fixture: f, tools: map[string]*mcp.Tool{}}
	cmd.Stderr = &c.stderr
	var err error
	c.session, err = mcp.NewClient(&mcp.Implementation{Name: "test"}, options).Connect(f.Context(), &mcp.CommandTransport{Command: cmd}, nil)
	if err != nil {
		f.Fatal(err, c.stderr.String())
	}
	f.Cleanup(func() { c.session.Close() })
	for _, tool := range must(c.session.ListTools(f.Context(), nil))(f).Tools {
		c.tools[tool.Name] = tool
	}
	return c
}

func mcpCall(tool, arguments string, values ...any) *mcp.CallToolParams {
	return &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(fmt.Sprintf(arguments, values...))}
}

func mcpText(result *mcp.CallToolResult) string { return result.Content[0].(*mcp.TextContent).Text }

// call holds the structured result against the tool's schema, and decodes it.
func (c *mcpClient) call(params *mcp.CallToolParams, into any) *mcp.CallToolResult {
	c.Helper()
	result := must(c.session.CallTool(c.Context(), params))(c)
	if result.StructuredContent == nil {
		c.Fatalf("%s has no structured result: %s", params.Arguments, mcpText(result))
	}
	if declared := c.tools[params.Name].OutputSchema; declared != nil {
		var schema jsonschema.Schema
		c.check(json.Unmarshal(must(json.Marshal(declared))(c), &schema))
		c.check(must(schema.Resolve(nil))(c).Validate(result.StructuredContent))
	}
	c.check(json.Unmarshal(must(json.Marshal(result.StructuredContent))(c), into))
	return result
}

type mcpRun struct {
	record.Record
	Output, Note   string
	ChangesOmitted int `json:"changes_omitted"`
}

// wantRun checks the outcome, and that the model is told the same whether it reads the text or the structure.
func (c *mcpClient) wantRun(arguments string, want record.Outcome, told ...string) (ran mcpRun) {
	c.Helper()
	result := c.call(mcpCall("run", "%s", arguments), &ran)
	if ran.Outcome != want || result.IsError != (want != record.Succeeded) {
		c.Fatalf("%s: %s (isError %t), want %s: %s", arguments, ran.Outcome, result.IsError, want, mcpText(result))
	}
	for _, text := range told {
		if !strings.Contains(mcpText(result), text) || !strings.Contains(ran.Output+ran.Note, text) {
			c.Errorf("%s does not tell %q:\n%s", arguments, text, mcpText(result))
		}
	}
	return ran
}

func (c *mcpClient) wantRefusal(params *mcp.CallToolParams, why string) {
	c.Helper()
	result := must(c.session.CallTool(c.Context(), params))(c)
	if !result.IsError || result.StructuredContent != nil || !strings.Contains(mcpText(result), why) {
		c.Errorf("%.100s is not refused for %q: %s", params.Arguments, why, mcpText(result))
	}
}

// A rawMCP exchanges lines with a running remit mcp.
type rawMCP struct {
	*fixture
	cmd     *exec.Cmd
	in      io.WriteCloser
	replies *bufio.Reader
}

func (f *fixture) startRawMCP() rawMCP {
	f.Helper()
	cmd := f.command("mcp")
	r := rawMCP{f, cmd, must(cmd.StdinPipe())(f), bufio.NewReader(must(cmd.StdoutPipe())(f))}
	f.check(cmd.Start())
	r.exchange(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"raw","version":"1"}}}`, `"name":"remit"`)
	r.send(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return r
}

func (r rawMCP) send(line string) {
	r.Helper()
	must(io.WriteString(r.in, line+"\n"))(r)
}

func (r rawMCP) exchange(line, want string) {
	r.Helper()
	r.send(line)
	if reply := must(r.replies.ReadString('\n'))(r); !json.Valid([]byte(reply)) || !strings.Contains(reply, want) {
		r.Fatalf("%.80q got %s, want %s", line, reply, want)
	}
}
