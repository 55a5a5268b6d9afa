package client

import "net/http"

// MCP returns the address of the dispatcher's MCP server, and an HTTP client for it.
// That adds the token, and fails as the other methods do, within a [*url.Error].
func (c *Client) MCP() (endpoint string, client *http.Client) {
	return c.url + "/mcp", &http.Client{Transport: mcpTransport{c}}
}

type mcpTransport struct{ *Client }

func (t mcpTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.do(req.Clone(req.Context()))
	if err != nil {
		return nil, err
	}
	resp.Body = http.MaxBytesReader(nil, resp.Body, int64(t.limit))
	return resp, nil
}
