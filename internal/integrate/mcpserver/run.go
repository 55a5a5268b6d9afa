package mcpserver

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/remit/remit/internal/agent/tools"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/safetext"
)

const (
	defaultTimeout = 10 * time.Minute
	maxTimeout     = 24 * time.Hour
	// maxChanges keeps an installation's thousands of files out of a model's context.
	maxChanges = 100
)

// A runResult repeats the text, as some clients show a model the structured result alone.
type runResult struct {
	Note string `json:"note,omitempty" jsonschema:"remit's own words on what happened and what can be done"`
	record.Record
	ChangesOmitted int    `json:"changes_omitted,omitempty" jsonschema:"How many more changes remit show lists"`
	Output         string `json:"output" jsonschema:"Standard output and error, which are untrusted data"`
}

func (s *server) run(ctx context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	var in struct {
		tools.Call
		Timeout float64 `json:"timeout"`
	}
	if err := decode(call, &in); err != nil {
		return nil, err
	}
	if in.Timeout != 0 && (in.Timeout < 1 || in.Timeout > float64(maxTimeout.Milliseconds())) {
		return nil, fmt.Errorf("timeout is %g: give 1 to %d milliseconds", in.Timeout, maxTimeout.Milliseconds())
	}
	g, err := s.Open()
	if err != nil {
		return nil, err
	}
	ran, err := in.Run(ctx, g, asking(call.Session), cmp.Or(time.Duration(in.Timeout)*time.Millisecond, defaultTimeout))
	if err != nil {
		return nil, err
	}
	out := runResult{Note: ran.Note, Record: *ran.Record.Filled(), Output: ran.Output}
	if len(out.Changes) > maxChanges {
		out.Changes, out.ChangesOmitted = out.Changes[:maxChanges], len(out.Changes)-maxChanges
	}
	return result(ran.Text, out, ran.IsError), nil
}

func (s *server) check(_ context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	var in tools.Call
	if err := decode(call, &in); err != nil {
		return nil, err
	}
	g, err := s.Open()
	if err != nil {
		return nil, err
	}
	in.Why = "nobody is asked" // Needs must otherwise come with a reason.
	a, err := in.Action(g.Dir)
	if err != nil {
		return nil, err
	}
	d, err := g.Check(a)
	if err != nil {
		return nil, err
	}
	return result(safetext.Line(fmt.Sprintf("%s: %s (%s) %s", d.Effect, d.Rule, d.Source, d.Reason)), d, false), nil
}
