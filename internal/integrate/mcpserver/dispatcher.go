package mcpserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/remit/remit/internal/daemon/client"
)

// listPatience is short, as the client is waiting for its first answer.
const listPatience = 3 * time.Second

// dispatcherTools returns the tools that the user's dispatcher gives the user's token, if there is one.
func (s *server) dispatcherTools(ctx context.Context) (tools []*mcp.Tool) {
	ctx, cancel := context.WithTimeout(ctx, listPatience)
	defer cancel()
	var list struct {
		Tools []struct {
			Name, Description string
			InputSchema       jsonschema.Schema
			Annotations       *mcp.ToolAnnotations
		}
	}
	err := s.askDispatcher(ctx, "tools/list", struct{}{}, &list)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("it did not answer within %s", listPatience)
	}
	if err != nil {
		if !errors.Is(err, client.ErrNoDispatcher) {
			s.Warn(fmt.Errorf("the dispatcher's tools are not offered: %w", err))
		}
		return nil
	}
	for _, t := range list.Tools {
		if t.InputSchema.Type != "object" {
			s.Warn(fmt.Errorf("the dispatcher's tool %.40q is not offered: its input is no object", t.Name))
			continue
		}
		tools = append(tools, &mcp.Tool{Name: t.Name, Description: t.Description, InputSchema: &t.InputSchema, Annotations: t.Annotations})
	}
	return tools
}

func (s *server) passOn(ctx context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	params := struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments,omitempty"`
	}{call.Params.Name, call.Params.Arguments}
	var answer mcp.CallToolResult
	return &answer, s.askDispatcher(ctx, "tools/call", params, &answer)
}

// askDispatcher finds it each time, as a restart may change its address.
func (s *server) askDispatcher(ctx context.Context, method string, params, answer any) error {
	dispatcher, err := client.Find(s.Getenv, "")
	if err != nil {
		return err
	}
	defer dispatcher.Close()
	return dispatcher.MCP(ctx, method, params, answer)
}
