package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/remit/remit/internal/agent/claude"
	"github.com/remit/remit/internal/agent/definition"
	"github.com/remit/remit/internal/agent/tools"
	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/gate"
	"github.com/remit/remit/internal/sandbox/home"
)

// nativeTools are those that the CLI carries out itself. None changes anything.
var nativeTools = []string{"Read", "Glob", "Grep", "WebSearch", "TodoWrite"}

// A claudeRuntime is a conversation with the CLI, and the host of its tools.
type claudeRuntime struct {
	*session
	process *cliProcess
	client  *claude.Client
	tools   *tools.Set
	servers map[string]*tools.Server
	// gaveUp holds the agent's reason, once it has.
	gaveUp atomic.Pointer[string]
}

// startClaude also returns the first message: the repository's text, then the prompt.
func (s *session) startClaude(ctx context.Context, prompt string) (_ runtime, first string, err error) {
	c := &claudeRuntime{session: s, servers: map[string]*tools.Server{}, tools: tools.New(tools.Config{
		Gate: s.gate, Setup: s.setup, Asking: s.Asking, Recorded: s.recorded,
		LogDir: s.folder.logs, LogPath: path.Join(home.Dir, logsPath),
	})}
	defer func() {
		if err != nil {
			c.close()
		}
	}()
	opts := c.options()
	opts.SystemPrompt, first = s.instruct(prompt, opts.Resume || opts.ForkOf != "")
	for _, server := range s.def.MCPServers {
		c.servers[server.Name], err = c.tools.StartServer(ctx, server.Name, server.Argv, server.Env)
		if err != nil {
			return nil, "", err
		}
		opts.Servers = append(opts.Servers, server.Name)
	}
	c.process, err = s.startCLI(ctx, opts)
	if err != nil {
		return nil, "", err
	}
	c.client, err = claude.Connect(ctx, c.process.Stdin, c.process.Stdout, opts, c)
	if err != nil {
		return nil, "", c.process.explain(err)
	}
	return c, first, nil
}

// options offers only the tools that the agent may use.
func (c *claudeRuntime) options() claude.Options {
	opts := claude.Options{
		Model: c.def.Model, SessionID: c.report.ID, Resume: c.report.ID == c.Resume,
		MaxTurns: c.def.MaxTurns, Schema: c.def.OutputSchema, Withheld: c.withheldTools(),
		Tools: slices.DeleteFunc(slices.Clone(nativeTools), func(name string) bool { return !c.permits(name) }),
	}
	if c.parent == nil && len(c.Conversation) > 0 {
		opts.ForkOf = path.Join(home.Dir, configPath, importedFile)
	}
	for _, spec := range append(tools.Specs(), c.agentTool(), giveUpSpec()) {
		if !c.permits(cmp.Or(spec.Alias, spec.Name)) {
			continue
		}
		opts.HostTools = append(opts.HostTools, claude.Tool(spec))
		if spec.Alias != "" {
			opts.Tools = append(opts.Tools, spec.Alias)
		}
	}
	for _, t := range c.hostTools() {
		if c.permits(definition.DispatchTool(t.Name)) {
			opts.HostTools = append(opts.HostTools, claude.Tool{Name: t.Name, Description: t.Description, Schema: t.Schema})
		}
	}
	return opts
}

func (s *session) permits(tool string) bool {
	switch tool {
	case giveUpTool:
		return s.def.Tools == nil || len(s.def.Tools) > 0
	case "job":
		return s.def.Permits("Bash")
	case "Agent":
		return s.def.Permits(tool) && s.def.Subagents.MaxDepth > 0
	}
	return s.def.Permits(tool)
}

func (c *claudeRuntime) ask(ctx context.Context, prompt string) (answer, error) {
	c.emit(Event{Kind: "prompt", Text: prompt})
	result, err := c.client.Ask(ctx, prompt)
	if err != nil {
		return answer{}, c.process.explain(err)
	}
	if result.End != claude.APIError { // The agent may go on after an outage.
		c.tools.StopJobs()
	}
	c.report.Turns += result.Turns
	c.report.RuntimeCostUSD = result.CostUSD
	said := answer{text: result.Text, output: result.Output, incomplete: c.incomplete()}
	switch result.End {
	case claude.Completed, claude.InvalidOutput: // remit checks the output itself.
		return said, nil
	case claude.OutOfTurns:
		return said, outcomeError{TurnsExhausted, fmt.Sprintf("the limit of %d turns was reached", c.def.MaxTurns)}
	}
	return answer{}, fmt.Errorf("the agent failed: %s", strings.Join(append(result.Errors, result.Text), " "))
}

func (c *claudeRuntime) incomplete() string {
	for _, server := range c.def.MCPServers {
		if err := c.servers[server.Name].StartError(); err != nil {
			return err.Error()
		}
	}
	if reason := c.gaveUp.Load(); reason != nil {
		return *reason
	}
	return ""
}

func (*claudeRuntime) keepsConversation() bool { return true }

func (c *claudeRuntime) close() {
	if c.client != nil {
		c.client.Close()
	}
	c.tools.Close()
	if c.process != nil {
		c.process.stop(exitTimeout)
	}
}

// Permit decides on a call. One that remit carries out meets the gate then.
func (c *claudeRuntime) Permit(ctx context.Context, call claude.Call) (refusal string) {
	if call.Withheld {
		return c.denyByRole(ctx, call.Tool, call.Input)
	}
	// A host tool starts no sandbox, so it meets the gate here, like an MCP server's.
	if t := c.hostTool(call); t != nil {
		call.Tool, call.Hosted = definition.DispatchTool(t.Name), false
	}
	if !c.permits(call.Tool) {
		c.noteAttempt(call.Tool, true, false)
		return fmt.Sprintf("denied: %s is not among this agent's tools. Do the work without it, or report the gap.", call.Tool)
	}
	if call.Hosted && call.Tool != "Agent" {
		return ""
	}
	refusal = c.tools.Permit(ctx, call.Tool, call.Input)
	if refusal != "" {
		return refusal
	}
	c.noteAttempt(call.Tool, false, false) // A plainly allowed call leaves no record, yet is progress.
	c.noteAllowedCall(call.Tool)
	if call.Tool == "WebSearch" {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.searches[call.ID] = true
	}
	return ""
}

// Run carries out a call.
func (c *claudeRuntime) Run(ctx context.Context, call claude.Call) (text string, isError bool) {
	ctx, endSpan := c.traceToolCall(ctx, call.Tool, call.ID)
	if t := c.hostTool(call); t != nil {
		text, isError = t.Call(ctx, call.Input)
		text = record.Defuse(text)
	} else if call.Tool == "Agent" {
		text, isError = c.delegate(ctx, call.Input)
	} else if call.Tool == giveUpTool {
		c.gaveUp.Store(new(readGiveUp(call.Input)))
		text = "The run will be reported as incomplete. Say what is done and what is left, and end your turn."
	} else {
		text, isError = c.tools.Run(ctx, call.Tool, call.Input)
	}
	endSpan(isError)
	return text, isError
}

// Relay passes a message to one of the agent file's MCP servers.
func (c *claudeRuntime) Relay(ctx context.Context, server string, message json.RawMessage) (json.RawMessage, error) {
	if s := c.servers[server]; s != nil {
		return s.Relay(ctx, message)
	}
	return nil, fmt.Errorf("there is no MCP server %q", server)
}

// Busy leaves the limits on a model's answer to the gateway.
func (c *claudeRuntime) Busy() bool { return c.account.Busy() }

// Observe keeps the transcript, and passes progress on.
func (c *claudeRuntime) Observe(e claude.Event) {
	if len(e.Raw) > 0 {
		c.transcribe(e.Raw)
	}
	if e.Kind == claude.ToolResult {
		c.mu.Lock()
		delete(c.searches, e.ID)
		c.mu.Unlock()
	}
	if e.Kind != claude.Other {
		c.announce(Event{Kind: string(e.Kind), Text: e.Text, Tool: e.Tool, Input: e.Input, IsError: e.IsError})
	}
}

// permitServerTool decides on a tool that the model's provider would run. The
// CLI's search was decided as a tool call already; anything else is decided here.
func (s *session) permitServerTool(ctx context.Context, name string) error {
	s.mu.Lock()
	decided := name == "WebSearch" && len(s.searches) > 0
	s.mu.Unlock()
	if decided {
		return nil
	}
	// The provider would fetch or run where no host rule and no sandbox can see.
	if name != "WebSearch" || !s.permits(name) {
		return fmt.Errorf("the server-side tool %s is not among this agent's tools", name)
	}
	rec, err := s.gate.Permit(ctx, action.Action{Argv: []string{name}, Tool: &action.Tool{Name: name}}, gate.Streams{Asking: s.Asking})
	if rec != nil {
		s.recorded(ctx, rec)
		if rec.Outcome != record.Succeeded {
			return errors.New(record.Headline(rec))
		}
	}
	return err
}
