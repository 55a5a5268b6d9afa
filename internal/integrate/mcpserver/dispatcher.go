package mcpserver

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/remit/remit/internal/daemon/client"
)

// listTimeout is short, as the client is waiting for its first answer.
const listTimeout = 3 * time.Second

// dispatcherTools returns the tools that the user's dispatcher gives the user's token, if there is one.
func (s *server) dispatcherTools(ctx context.Context) (tools []*mcp.Tool) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	list, err := askDispatcher(ctx, s.Config, func(session *mcp.ClientSession) (*mcp.ListToolsResult, error) {
		return session.ListTools(ctx, nil)
	})
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("it did not answer within %s", listTimeout)
	}
	if err != nil {
		if !errors.Is(err, client.ErrNoDispatcher) {
			s.Warn(fmt.Errorf("the dispatcher's tools are not offered: %w", err))
		}
		return nil
	}
	for _, t := range list.Tools {
		schema, _ := t.InputSchema.(map[string]any)
		if schema["type"] != "object" {
			s.Warn(fmt.Errorf("the dispatcher's tool %.40q is not offered: its input is no object", t.Name))
			continue
		}
		tools = append(tools, t)
	}
	return tools
}

func (s *server) forward(ctx context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	params := &mcp.CallToolParams{Name: call.Params.Name}
	if len(call.Params.Arguments) > 0 {
		params.Arguments = call.Params.Arguments
	}
	answer, err := askDispatcher(ctx, s.Config, func(session *mcp.ClientSession) (*mcp.CallToolResult, error) {
		return session.CallTool(ctx, params)
	})
	if err != nil {
		return nil, err
	}
	return &mcp.CallToolResult{Content: answer.Content, StructuredContent: answer.StructuredContent, IsError: answer.IsError}, nil
}

// askDispatcher finds it each time, as a restart may change its address.
func askDispatcher[T any](ctx context.Context, config Config, ask func(*mcp.ClientSession) (*T, error)) (answer *T, err error) {
	dispatcher, err := client.Find(config.Getenv, "")
	if err != nil {
		return nil, err
	}
	defer dispatcher.Close()
	transport := &mcp.StreamableClientTransport{DisableStandaloneSSE: true}
	transport.Endpoint, transport.HTTPClient = dispatcher.MCP()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "remit", Version: config.Version}, nil).Connect(ctx, transport, nil)
	if err == nil {
		defer session.Close()
		answer, err = ask(session)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, failed.Err // It names the cause and the remedy.
	}
	return answer, err
}
