package server

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/dispatch"
)

const mcpPath = "/mcp"

func (s *server) addMCP() {
	transport := mcp.NewStreamableHTTPHandler(s.toolServer, &mcp.StreamableHTTPOptions{
		Stateless:    true,
		JSONResponse: true,
		// The Host is checked for all routes, against the names that the daemon was given.
		DisableLocalhostProtection: true,
	})
	const pattern = "POST " + mcpPath
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery != "" {
			s.refuse(w, r, api.Problemf(http.StatusUnprocessableEntity, "/mcp takes no query parameters: leave them out"))
			return
		}
		plain := &plainErrors{ResponseWriter: w}
		transport.ServeHTTP(plain, r)
		if plain.status != 0 {
			s.refuse(w, r, api.Problemf(plain.status, "%s", plain.text.String()))
		}
	})

	message := &huma.Schema{Type: "object", Description: "A JSON-RPC message."}
	op := respondWith(operation(pattern, "callMCP", "Use the task tools over MCP (streamable HTTP, stateless)"), "The reply", jsonType, message)
	op.RequestBody = &huma.RequestBody{Required: true, Content: content(jsonType, message)}
	op.Responses["202"] = &huma.Response{Description: "A notification was accepted"}
	op.Responses["default"] = &huma.Response{Description: "Error", Content: content(problemType, schemaOf[problem](s))}
	s.api.OpenAPI().AddOperation(&op)
}

// toolServer returns a server for one request, whose tools act as its caller.
func (s *server) toolServer(r *http.Request) *mcp.Server {
	// The list of tools never changes, so no client needs to hold a stream open for it.
	options := &mcp.ServerOptions{Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}}}
	tools := mcp.NewServer(&mcp.Implementation{Name: "remit", Version: s.Version}, options)
	for _, tool := range s.Dispatcher.Tools(callerOf(r.Context())) {
		tools.AddTool(&mcp.Tool{
			Name:        tool.Name,
			Description: tool.Description,
			InputSchema: tool.Schema,
			Annotations: &mcp.ToolAnnotations{ReadOnlyHint: tool.ReadOnly},
		}, s.toolHandler(tool))
	}
	return tools
}

func (s *server) toolHandler(tool dispatch.Tool) mcp.ToolHandler {
	return func(ctx context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		input := call.Params.Arguments
		if len(input) == 0 {
			input = json.RawMessage("{}")
		}
		output, err := tool.Call(ctx, input)
		if err != nil {
			// A model reads a failed result, but not a protocol error.
			return &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: s.explain(ctx, err).Detail}}}, nil
		}
		return &mcp.CallToolResult{StructuredContent: output, Content: []mcp.Content{&mcp.TextContent{Text: string(output)}}}, nil
	}
}
