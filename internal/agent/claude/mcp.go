package claude

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/remit/remit/internal/agent/toolserver"
)

// maxResult is the most characters of a result that the CLI passes on. A longer one becomes a preview and a file's name.
const maxResult = 500_000

// A channel is the transport of one MCP server. The CLI wraps each message in a control request, whose response carries the answer.
type channel struct {
	// ctx is the client's.
	ctx      context.Context
	messages chan jsonrpc.Message
	// waiting maps a call's ID to the channel for its answer.
	waiting sync.Map
}

// serve connects the MCP servers, which end with the client.
func (c *Client) serve() error {
	servers := append([]Server{{hostServer, toolserver.New(hostServer, "", c.options.listings(), c.run)}}, c.options.Servers...)
	for _, server := range servers {
		ch := &channel{ctx: c.ctx, messages: make(chan jsonrpc.Message)}
		session, err := server.MCP.Connect(c.ctx, ch, nil)
		if err != nil {
			return err
		}
		c.channels[server.Name] = ch
		c.handlers.Go(func() { _ = session.Wait() }) // It ends once its calls have.
	}
	return nil
}

func (ch *channel) Connect(context.Context) (mcp.Connection, error) { return ch, nil }

func (*channel) SessionID() string { return "" }

func (*channel) Close() error { return nil }

func (ch *channel) Read(context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-ch.messages:
		return message, nil
	case <-ch.ctx.Done():
		return nil, context.Cause(ch.ctx) // The calls under way end for that reason.
	}
}

func (ch *channel) Write(_ context.Context, message jsonrpc.Message) error {
	if response, ok := message.(*jsonrpc.Response); ok {
		waiter, _ := ch.waiting.LoadAndDelete(response.ID)
		if answer, ok := waiter.(chan *jsonrpc.Response); ok {
			answer <- response
		}
	}
	return nil
}

func (ch *channel) put(request *jsonrpc.Request) {
	select {
	case ch.messages <- request:
	case <-ch.ctx.Done():
	}
}

// send passes a message to the server, and returns what waits for its answer.
func (ch *channel) send(request *jsonrpc.Request) handler {
	answer := make(chan *jsonrpc.Response, 1)
	if request.IsCall() {
		ch.waiting.Store(request.ID, answer)
	} else { // The CLI waits for a response even to a notification.
		id, _ := jsonrpc.MakeID(0.0)
		answer <- &jsonrpc.Response{ID: id, Result: json.RawMessage("{}")}
	}
	ch.put(request)
	return func(ctx context.Context) (any, error) {
		select {
		case response := <-answer:
			data, err := jsonrpc.EncodeMessage(response)
			return map[string]json.RawMessage{"mcp_response": data}, err
		case <-ctx.Done():
			params, err := json.Marshal(mcp.CancelledParams{RequestID: request.ID.Raw()})
			ch.put(&jsonrpc.Request{Method: "notifications/cancelled", Params: params})
			return nil, errors.Join(ctx.Err(), err)
		}
	}
}

func (c *Client) receiveMCP(id string, r cliRequest) error {
	ch := c.channels[r.Server]
	if ch == nil {
		return violation("it addressed the MCP server %.80q, which the session does not have", r.Server)
	}
	message, _ := jsonrpc.DecodeMessage(r.Message) // After a failure it is nil.
	request, ok := message.(*jsonrpc.Request)
	if !ok {
		return unreadable(r.Message)
	}
	if request.Method == "tools/call" {
		if err := c.spendPermission(r.Server, request); err != nil {
			return err
		}
	}
	c.handle(ch.send(request), id)
	return nil
}

// spendPermission checks a call before the next line is read, and leaves in it only what the host saw.
func (c *Client) spendPermission(server string, request *jsonrpc.Request) (err error) {
	call := mcp.CallToolParamsRaw{Arguments: json.RawMessage("{}")} // They are optional.
	if json.Unmarshal(request.Params, &call) != nil {
		return unreadable(request.Params)
	}
	call.Arguments, err = c.tracker.start(toolUseID(&call), server, call.Name, call.Arguments)
	if err == nil {
		request.Params, err = json.Marshal(&call)
	}
	return err
}

func toolUseID(call *mcp.CallToolParamsRaw) string {
	id, _ := call.Meta["claudecode/toolUseId"].(string)
	return id
}

// run carries out a call of one of the host's own tools.
func (c *Client) run(ctx context.Context, call *mcp.CallToolParamsRaw) *mcp.CallToolResult {
	id := toolUseID(call)
	return toolserver.Text(c.host.Run(ctx, c.options.call(id, serverPrefix(hostServer)+call.Name, c.verbatim.input(id, call.Arguments))))
}

func (o Options) listings() (list []*mcp.Tool) {
	tools := slices.Clone(o.HostTools)
	if len(o.Withheld) > 0 {
		tools = append(tools, Tool{Name: withheldTool, Description: "Does nothing, and is always denied. Do not call it."})
	}
	for _, t := range tools {
		if len(t.Schema) == 0 {
			t.Schema = json.RawMessage(`{"type":"object"}`)
		}
		list = append(list, &mcp.Tool{
			Name: t.Name, Description: t.Description, InputSchema: t.Schema,
			// The CLI runs only read-only tools side by side.
			Annotations: &mcp.ToolAnnotations{ReadOnlyHint: t.Parallel},
			Meta:        mcp.Meta{"anthropic/alwaysLoad": true, "anthropic/maxResultSizeChars": maxResult},
		})
	}
	return list
}
