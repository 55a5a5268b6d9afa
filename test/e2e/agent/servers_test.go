//go:build linux

package agent

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/test/e2e"
)

const serverToken = "token-of-the-server"

func TestAgentServerOverHTTP(t *testing.T) {
	f := newFixture(t)
	tickets := mcp.NewServer(&mcp.Implementation{Name: "tickets"}, nil)
	mcp.AddTool(tickets, &mcp.Tool{Name: "whoami"}, func(_ context.Context, r *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "you are " + r.Extra.Header.Get("Authorization")}}}, nil, nil
	})
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return tickets }, nil)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+serverToken {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	f.Cleanup(server.Close)
	file := "--agent=" + f.agentFile("mcp_servers: {tickets: {url: %q, headers: {Authorization: 'Bearer ${TICKETS}'}}}", server.URL)
	f.ScriptModel(nil)
	f.WantSaid(f.Remit("agent", file, "the task"), 125, "$TICKETS, which is not set")

	f.Policy(`{version: 1, sandbox: {env: [TICKETS]}}`)
	f.Env = append(f.Env, "TICKETS="+serverToken)
	restart := func(string) {
		for session := range tickets.Sessions() {
			session.Close()
		}
	}
	report, _, last := f.playSteps([]e2e.ToolStep{
		e2e.ShellStep("env; curl -sS "+server.URL, "PATH=", "blocked"),
		e2e.ToolCall("mcp__tickets__whoami", `{}`, "you are Bearer "),
		e2e.ToolCall("mcp__tickets__whoami", `{}`, "you are Bearer ").After(restart),
	}, file)
	f.WantIn(string(report.Outcome)+string(last.Body), "completed{", "!"+serverToken)

	f.Env = append(f.Env, "TICKETS=another-token")
	f.ScriptModel(nil)
	report, _ = f.Agent(agent.Incomplete, file, "the task")
	f.WantIn(report.Error, "tickets", "HTTP 401")
}

func TestAgentServerHasItsOwnHostsAndSecrets(t *testing.T) {
	f := newFixture(t)
	seen := make(chan string, 10)
	api := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { seen <- r.URL.Path }))
	f.Cleanup(api.Close)
	host := strings.TrimPrefix(api.URL, "http://")
	f.Env = append(f.Env, "NOTE="+serverToken)
	file := "--agent=" + f.agentFile(`mcp_servers: {notes: {command: sh, hosts: [%q], secrets: [NOTE],
  args: [-c, 'curl -s %s/$NOTE; probe mcp-notes; sleep 0.1; echo saved > state']}}`, host, api.URL)
	f.playSteps([]e2e.ToolStep{e2e.ShellStep("env; curl -sS "+api.URL+"/shell", "!"+serverToken, "blocked")}, file)
	if len(seen) != 1 || <-seen != "/"+serverToken {
		t.Errorf("the host was not reached by the server alone")
	}
	f.WantOnDisk(f.Workspace+"/state", "saved\n")

	f.Policy(`{version: 1, rules: [{id: no-api, fetch: %q, decision: deny}]}`, host)
	f.WantSaid(f.Remit("agent", file, "the task"), 125, "no-api")
}
