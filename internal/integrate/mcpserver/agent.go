package mcpserver

import (
	"context"
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/agent/definition"
	"github.com/remit/remit/internal/agent/otlp"
	"github.com/remit/remit/internal/gate"
)

func (s *server) agent(ctx context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	var in struct {
		Prompt   string          `json:"prompt"`
		Settings json.RawMessage `json:"settings"`
	}
	if err := decode(call, &in); err != nil {
		return nil, err
	}
	def, err := s.Agent.Narrow(in.Settings)
	if err != nil {
		return nil, err
	}
	g, err := s.agentGate(def)
	if err != nil {
		return nil, err
	}
	report, err := agent.Run(ctx, agent.Options{
		Agent: def, Prompt: in.Prompt, Gate: g, Asking: asking(call.Session),
		Getenv: s.Getenv, Warn: s.Warn, Tracing: otlp.Start,
	})
	if err != nil {
		return nil, err
	}
	data, err := report.Marshal()
	if err != nil {
		return nil, err
	}
	return result(report.Tell(), json.RawMessage(data), !report.OK()), nil
}

// agentGate narrows by steps, so that no link leads out of the server's workspace or the agent's.
func (s *server) agentGate(def definition.Agent) (*gate.Gate, error) {
	g, err := s.Open()
	if err != nil {
		return nil, err
	}
	g, err = g.Within(s.Agent.Workspace)
	if err != nil {
		return nil, err
	}
	return g.Within(def.Workspace)
}
