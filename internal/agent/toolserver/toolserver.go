// Package toolserver makes the MCP servers through which an agent's own program calls tools.
package toolserver

import (
	"context"
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Protocol is the newest version of MCP that remit speaks with agents and their servers.
// Later ones open with a request that makes some older servers exit.
const Protocol = "2025-11-25"

// A Handler carries out a call, whose tool need not be listed. Its arguments are never empty.
type Handler func(context.Context, *mcp.CallToolParamsRaw) *mcp.CallToolResult

// New returns a server of a fixed list of tools.
func New(name, instructions string, tools []*mcp.Tool, handle Handler) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: name, Version: "1"}, &mcp.ServerOptions{
		Instructions:              instructions,
		Capabilities:              &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
		SupportedProtocolVersions: []string{Protocol, "2025-06-18", "2025-03-26", "2024-11-05"},
	})
	// AddTool would panic on a schema that it dislikes, and these may come from any server.
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			switch request := request.(type) {
			case *mcp.ListToolsRequest:
				return &mcp.ListToolsResult{Tools: append([]*mcp.Tool{}, tools...)}, nil
			case *mcp.CallToolRequest:
				if len(request.Params.Arguments) == 0 {
					request.Params.Arguments = json.RawMessage("{}")
				}
				return handle(ctx, request.Params), nil
			}
			return next(ctx, method, request)
		}
	})
	return server
}

// Text returns a result that is only text.
func Text(text string, isError bool) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}, IsError: isError}
}
