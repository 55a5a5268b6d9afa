package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
)

// startLimit is how long a server has to list its tools.
const startLimit = time.Minute

// request is for a runtime that has no MCP client of its own.
func (s *Server) request(ctx context.Context, method string, params json.RawMessage, result any) error {
	answer, err := s.Relay(ctx, fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`, s.lastID.Add(1), method, params))
	if err != nil {
		return err
	}
	response := struct {
		Result any
		Error  *struct{ Message string }
	}{Result: result}
	if err := json.Unmarshal(answer, &response); err != nil {
		return fmt.Errorf("the MCP server %q gave a malformed answer: %w", s.name, err)
	}
	if response.Error != nil {
		return errors.New(response.Error.Message)
	}
	return nil
}

// ListTools opens the session with a server, and returns its tools by their own names.
func (s *Server) ListTools(ctx context.Context) (specs []Spec, err error) {
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	var opened struct{ Capabilities struct{ Tools *struct{} } }
	err = s.request(ctx, "initialize", []byte(`{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"remit","version":"1"}}`), &opened)
	if err == nil {
		_, err = s.Relay(ctx, []byte(`{"jsonrpc":"2.0","method":"notifications/initialized"}`))
	}
	for params := []byte("{}"); err == nil && opened.Capabilities.Tools != nil; {
		var page struct {
			Tools []struct {
				Name, Description string
				InputSchema       json.RawMessage
			}
			NextCursor json.RawMessage
		}
		err = s.request(ctx, "tools/list", params, &page)
		for _, t := range page.Tools {
			specs = append(specs, Spec{Name: t.Name, Description: t.Description, Schema: t.InputSchema})
		}
		if next := string(page.NextCursor); next == "" || next == "null" || next == `""` {
			break
		}
		params = fmt.Appendf(nil, `{"cursor":%s}`, page.NextCursor)
	}
	if err != nil {
		s.started.Store(false)
	}
	return specs, err
}

// CallTool returns the text of a tool's result, as a model is to read it.
func (s *Server) CallTool(ctx context.Context, name string, input json.RawMessage) (text string, isError bool) {
	var result struct {
		Content []struct {
			Type, Text string
			Resource   struct{ Text string }
		}
		StructuredContent json.RawMessage
		IsError           bool
	}
	quoted, _ := json.Marshal(name) // A string always encodes.
	if err := s.request(ctx, "tools/call", fmt.Appendf(nil, `{"name":%s,"arguments":%s}`, quoted, input), &result); err != nil {
		return notRun(err), true
	}
	var parts []string
	for _, c := range result.Content {
		if c.Type != "text" && c.Resource.Text == "" {
			c.Text = fmt.Sprintf("[content of type %.40q is left out]", c.Type)
		}
		parts = append(parts, c.Text+c.Resource.Text)
	}
	if len(parts) == 0 {
		parts = []string{string(result.StructuredContent)}
	}
	out := new(output)
	_, _ = out.Write([]byte(strings.Join(parts, "\n"))) // It never fails.
	return out.take(maxShown).String(), result.IsError
}
