package client

import (
	"context"
	"encoding/json"
	"fmt"
)

// MCP makes one request of the dispatcher's /mcp, which keeps no session, and
// decodes the answer into result.
func (c *Client) MCP(ctx context.Context, method string, params, result any) error {
	r := post("mcp").with(struct {
		JSONRPC string `json:"jsonrpc"`
		ID      int    `json:"id"`
		Method  string `json:"method"`
		Params  any    `json:"params"`
	}{"2.0", 1, method, params})
	r.header.Set("Accept", "application/json, text/event-stream")
	answer, err := call[struct {
		Result json.RawMessage
		Error  *struct{ Message string }
	}](ctx, c, r)
	switch {
	case err != nil:
		return err
	case answer.Error != nil:
		return fmt.Errorf("%s refused %s: %s", c.url, method, answer.Error.Message)
	}
	if err := json.Unmarshal(answer.Result, result); err != nil {
		return fmt.Errorf("%s did not answer as remitd does: %w: check the address", c.url, err)
	}
	return nil
}
