package claude

import (
	"context"
	"encoding/json"
	"slices"
)

// The CLI wraps each MCP message in a request of its own protocol, and a call must match the
// tracker before the next line is read. The MCP SDK has no such transport, and would slow every start of remit.

type rpcRequest struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
		RequestID json.RawMessage `json:"requestId"`
		Meta      struct {
			ToolUseID string `json:"claudecode/toolUseId"`
		} `json:"_meta"`
	} `json:"params"`
}

type rpcResponse struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Result  any             `json:"result,omitempty"`
	Error   *rpcError       `json:"error,omitempty"`
}

type rpcError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

const (
	methodNotFound = -32601
	internalError  = -32603

	// maxResult is the most characters of a result that the CLI passes on. A longer one becomes a preview and a file's name.
	maxResult = 500_000
)

type mcpAnswer struct {
	Response any `json:"mcp_response"`
}

// answer also serves for a notification, as the CLI waits for a response even to those.
func (m rpcRequest) answer(result any, failure *rpcError) mcpAnswer {
	if m.ID == nil {
		m.ID = json.RawMessage("0")
	}
	return mcpAnswer{rpcResponse{Version: "2.0", ID: m.ID, Result: result, Error: failure}}
}

func (c *Client) receiveMCP(id string, r cliRequest) error {
	var m rpcRequest
	if json.Unmarshal(r.Message, &m) != nil {
		return unreadable(r.Message)
	}
	if r.Server != hostServer && !slices.Contains(c.options.Servers, r.Server) {
		return violation("it addressed the MCP server %.80q, which the session does not have", r.Server)
	}
	switch p := &m.Params; m.Method {
	case "notifications/cancelled":
		c.running.cancel(requestKey{r.Server, string(p.RequestID)})
	case "tools/call":
		if p.Arguments == nil { // They are optional.
			p.Arguments = json.RawMessage("{}")
		}
		var err error
		p.Arguments, err = c.tracker.start(p.Meta.ToolUseID, r.Server, p.Name, p.Arguments)
		if err != nil {
			return err
		}
	}
	c.handle(func(ctx context.Context) (any, error) {
		if r.Server == hostServer {
			return c.serve(ctx, m), nil
		}
		response, err := c.host.Relay(ctx, r.Server, r.Message)
		switch {
		case err != nil:
			return m.answer(nil, &rpcError{internalError, err.Error()}), nil
		case len(response) == 0:
			return m.answer(struct{}{}, nil), nil
		}
		return mcpAnswer{response}, nil
	}, id, requestKey{r.Server, string(m.ID)})
	return nil
}

type toolListing struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"inputSchema"`
	Annotations struct {
		// The CLI runs only read-only tools side by side.
		ReadOnly bool `json:"readOnlyHint"`
	} `json:"annotations"`
	Meta struct {
		AlwaysLoad bool `json:"anthropic/alwaysLoad"`
		MaxResult  int  `json:"anthropic/maxResultSizeChars"`
	} `json:"_meta"`
}

type toolResult struct {
	Content []textBlock `json:"content"`
	IsError bool        `json:"isError"`
}

type textBlock struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// serve is the MCP server of the host's own tools.
func (c *Client) serve(ctx context.Context, m rpcRequest) mcpAnswer {
	switch {
	case m.Method == "initialize":
		return m.answer(json.RawMessage(`{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},
			"serverInfo":{"name":"`+hostServer+`","version":"1"}}`), nil)
	case m.Method == "tools/list":
		return m.answer(map[string][]toolListing{"tools": c.options.listings()}, nil)
	case m.Method == "tools/call":
		call := c.options.call(m.Params.Meta.ToolUseID, serverPrefix(hostServer)+m.Params.Name, c.verbatim.input(m.Params.Meta.ToolUseID, m.Params.Arguments))
		text, isError := c.host.Run(ctx, call)
		return m.answer(toolResult{Content: []textBlock{{"text", text}}, IsError: isError}, nil)
	case m.Method == "ping" || m.ID == nil:
		return m.answer(struct{}{}, nil)
	}
	return m.answer(nil, &rpcError{methodNotFound, "method not found"})
}

func (o Options) listings() []toolListing {
	tools := slices.Clone(o.HostTools)
	if len(o.Withheld) > 0 {
		tools = append(tools, Tool{Name: withheldTool, Description: "Does nothing, and is always denied. Do not call it."})
	}
	list := make([]toolListing, len(tools))
	for i, t := range tools {
		l := toolListing{Name: t.Name, Description: t.Description, Schema: t.Schema}
		if len(l.Schema) == 0 {
			l.Schema = json.RawMessage(`{"type":"object"}`)
		}
		l.Annotations.ReadOnly = t.Parallel
		l.Meta.AlwaysLoad, l.Meta.MaxResult = true, maxResult
		list[i] = l
	}
	return list
}
