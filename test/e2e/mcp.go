//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/remit/remit/internal/base/record"
)

// An MCPClient is the SDK's client of a running remit mcp.
type MCPClient struct {
	*Fixture
	Session *mcp.ClientSession
	// Stderr can be read once the session is closed.
	Stderr strings.Builder
	Tools  map[string]*mcp.Tool
}

func (f *Fixture) StartMCP(options *mcp.ClientOptions, flags ...string) *MCPClient {
	f.Helper()
	return f.ConnectMCP(f.Command(append([]string{"mcp"}, flags...)...), options)
}

func (f *Fixture) ConnectMCP(cmd *exec.Cmd, options *mcp.ClientOptions) *MCPClient {
	f.Helper()
	c := &MCPClient{Fixture: f, Tools: map[string]*mcp.Tool{}}
	cmd.Stderr = &c.Stderr
	var err error
	c.Session, err = mcp.NewClient(&mcp.Implementation{Name: "test"}, options).Connect(f.Context(), &mcp.CommandTransport{Command: cmd}, nil)
	if err != nil {
		f.Fatal(err, c.Stderr.String())
	}
	f.Cleanup(func() { c.Session.Close() })
	for _, tool := range Must(c.Session.ListTools(f.Context(), nil))(f).Tools {
		c.Tools[tool.Name] = tool
	}
	return c
}

func MCPCall(tool, arguments string, values ...any) *mcp.CallToolParams {
	return &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(fmt.Sprintf(arguments, values...))}
}

func MCPText(result *mcp.CallToolResult) string { return result.Content[0].(*mcp.TextContent).Text }

// Call holds the structured result against the tool's schema, and decodes it.
func (c *MCPClient) Call(params *mcp.CallToolParams, into any) *mcp.CallToolResult {
	c.Helper()
	result := Must(c.Session.CallTool(c.Context(), params))(c)
	if result.StructuredContent == nil {
		c.Fatalf("%s has no structured result: %s", params.Arguments, MCPText(result))
	}
	if declared := c.Tools[params.Name].OutputSchema; declared != nil {
		var schema jsonschema.Schema
		c.Check(json.Unmarshal(Must(json.Marshal(declared))(c), &schema))
		c.Check(Must(schema.Resolve(nil))(c).Validate(result.StructuredContent))
	}
	c.Check(json.Unmarshal(Must(json.Marshal(result.StructuredContent))(c), into))
	return result
}

type MCPRun struct {
	record.Record
	Output, Note   string
	ChangesOmitted int `json:"changes_omitted"`
}

// WantRun checks the outcome, and that the model is told the same whether it reads the text or the structure.
func (c *MCPClient) WantRun(arguments string, want record.Outcome, told ...string) (ran MCPRun) {
	c.Helper()
	result := c.Call(MCPCall("run", "%s", arguments), &ran)
	if ran.Outcome != want || result.IsError != (want != record.Succeeded) {
		c.Fatalf("%s: %s (isError %t), want %s: %s", arguments, ran.Outcome, result.IsError, want, MCPText(result))
	}
	for _, text := range told {
		if !strings.Contains(MCPText(result), text) || !strings.Contains(ran.Output+ran.Note, text) {
			c.Errorf("%s does not tell %q:\n%s", arguments, text, MCPText(result))
		}
	}
	return ran
}

func (c *MCPClient) WantRefusal(params *mcp.CallToolParams, why string) {
	c.Helper()
	result := Must(c.Session.CallTool(c.Context(), params))(c)
	if !result.IsError || result.StructuredContent != nil || !strings.Contains(MCPText(result), why) {
		c.Errorf("%.100s is not refused for %q: %s", params.Arguments, why, MCPText(result))
	}
}
