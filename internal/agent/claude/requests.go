package claude

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
)

type cliRequest struct {
	Subtype   string          `json:"subtype"`
	Tool      string          `json:"tool_name"`
	Input     json.RawMessage `json:"input"`
	ToolUseID string          `json:"tool_use_id"`
	Server    string          `json:"server_name"`
	Message   json.RawMessage `json:"message"`
}

type permission struct {
	Behavior string `json:"behavior"`
	Message  string `json:"message,omitempty"`
}

// A handler answers one request of the CLI's.
type handler func(context.Context) (any, error)

// receiveRequest checks a request before the next line is read, and answers it in the background.
func (c *Client) receiveRequest(id string, raw []byte) error {
	var line struct{ Request cliRequest }
	if json.Unmarshal(raw, &line) != nil {
		return unreadable(raw)
	}
	switch r := line.Request; r.Subtype {
	case "can_use_tool":
		return c.receivePermission(id, r)
	case "mcp_message":
		return c.receiveMCP(id, r)
	case "hook_callback":
		c.handle(func(context.Context) (any, error) { return c.afterRead(r.Input) }, id)
		return nil
	default:
		c.handle(func(context.Context) (any, error) {
			return nil, fmt.Errorf("remit does not answer %q", r.Subtype)
		}, id)
		return nil
	}
}

func (c *Client) receivePermission(id string, r cliRequest) error {
	e, err := c.tracker.ask(r.ToolUseID, r.Tool, r.Input)
	if err != nil {
		return err
	}
	call := c.options.call(r.ToolUseID, r.Tool, r.Input)
	if c.options.isWithheld(r.Tool) {
		call.Tool, call.Withheld = e.written, true
	}
	c.handle(func(ctx context.Context) (any, error) {
		if refusal := c.host.Permit(ctx, call); refusal != "" || call.Withheld {
			return permission{Behavior: "deny", Message: refusal}, nil
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		c.tracker.permit(e)
		return permission{Behavior: "allow"}, nil
	}, id)
	return nil
}

// handle answers the request id, unless the CLI cancels it.
func (c *Client) handle(h handler, id string) {
	ctx, cancel := context.WithCancel(c.ctx)
	c.running.byID.Store(id, &cancel)
	c.handlers.Go(func() {
		defer cancel()
		answer := reply{Subtype: "success", RequestID: id}
		response, err := h(ctx)
		c.running.byID.CompareAndDelete(id, &cancel)
		if err == nil {
			answer.Response, err = json.Marshal(response)
		}
		if err != nil {
			answer = reply{Subtype: "error", RequestID: id, Error: err.Error()}
		}
		c.send(replyLine{Type: "control_response", Reply: answer})
	})
}

// cancellations holds the way to stop each running handler.
type cancellations struct{ byID sync.Map }

func (r *cancellations) any() bool {
	for range r.byID.Range {
		return true
	}
	return false
}

func (r *cancellations) cancel(id string) {
	found, _ := r.byID.Load(id)
	if cancel, ok := found.(*context.CancelFunc); ok {
		(*cancel)()
	}
}
