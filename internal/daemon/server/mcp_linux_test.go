package server_test

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/remit/remit/internal/daemon/api"
)

type bearer string

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(b))
	return http.DefaultTransport.RoundTrip(r)
}

func (f fixture) connect() *mcp.ClientSession {
	transport := &mcp.StreamableClientTransport{Endpoint: f.web.URL + "/mcp", HTTPClient: &http.Client{Transport: bearer(f.token)}}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(f.Context(), transport, nil)
	f.must(err)
	f.Cleanup(func() { session.Close() })
	return session
}

func TestMCP(t *testing.T) {
	f := newFixture(t)
	operator := f.as(api.Operator).connect()
	list, err := operator.ListTools(t.Context(), nil)
	f.must(err)
	if len(list.Tools) != 13 {
		t.Errorf("got %d tools, want 13", len(list.Tools))
	}

	create := &mcp.CallToolParams{Name: "create_task", Arguments: json.RawMessage(`{"agent":"echo","title":"Greet","prompt":"hello"}`)}
	result, err := operator.CallTool(t.Context(), create)
	f.must(err)
	structured, err := json.Marshal(result.StructuredContent)
	f.must(err)
	task := decode[api.Task](reply{fixture: f, body: string(structured)})
	f.call(200, "GET /v1/tasks/"+task.ID, "").has(`"created_by":"operator"`)

	viewer := f.as(api.Viewer).connect()
	if result, err := viewer.CallTool(t.Context(), &mcp.CallToolParams{Name: "list_tasks"}); err != nil || result.IsError {
		t.Errorf("a viewer cannot list: %+v, %v", result, err)
	}
	if result, err := viewer.CallTool(t.Context(), create); err == nil && !result.IsError {
		t.Errorf("a viewer made a task: %+v", result)
	}
}

func TestMCPTransport(t *testing.T) {
	f := newFixture(t)
	const accept, ping = "Accept: application/json, text/event-stream", `{"jsonrpc":"2.0","id":1,"method":"ping"}`
	for _, route := range []string{"GET /mcp", "DELETE /mcp"} {
		if got := f.call(405, route, "", accept).header.Get("Allow"); got != "POST" {
			t.Errorf("%s allows %q", route, got)
		}
	}
	if got := f.call(200, "POST /mcp", ping, accept, "Mcp-Session-Id: earlier").has(`"result":{}`).header.Get("Mcp-Session-Id"); got != "" {
		t.Errorf("the answer has the session %q", got)
	}
	f.call(202, "POST /mcp", `{"jsonrpc":"2.0","method":"notifications/initialized"}`, accept)
	f.call(400, "POST /mcp", ping, accept, "Mcp-Protocol-Version: 2020-01-01").has("2025-06-18")
	f.call(400, "POST /mcp", "{", accept)
}
