package agent

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/remit/remit/internal/agent/claude"
	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/sandbox/home"
)

// nativeTools are those that the CLI carries out itself. None changes anything.
var nativeTools = []string{"Read", "Glob", "Grep", "WebSearch", "TodoWrite"}

const toolNames = "Your tools Bash, Write, Edit, NotebookEdit, WebFetch, Agent and Skill, if you have them, are named " +
	"mcp__remit__bash, __write, __edit, __notebook_edit, __fetch, __agent and __skill here."

// A claudeRuntime is a conversation with the Claude Code CLI.
type claudeRuntime struct {
	*toolHost
	process *runtimeProcess
	client  *claude.Client

	pendingMu sync.Mutex
	// pending holds the repository's text that applies, and is still to be passed on.
	pending []passage
}

// findCLI returns the real path of the CLI. A named one is never replaced by one on PATH.
func findCLI(named string) (string, error) {
	found, err := exec.LookPath(cmp.Or(named, "claude"))
	if err == nil {
		found, err = filepath.Abs(found)
	}
	if err == nil {
		found, err = filepath.EvalSymlinks(found)
	}
	if err != nil {
		return "", fmt.Errorf("cannot find the Claude Code CLI at %q: install @anthropic-ai/claude-code@%s with npm, or set REMIT_CLAUDE to its path", cmp.Or(named, "claude"), claude.TestedVersion)
	}
	return found, nil
}

func startClaude(ctx context.Context, s *session, prompt string) (_ runtime, first string, err error) {
	host, err := s.startTools(ctx)
	if err != nil {
		return nil, "", err
	}
	c := &claudeRuntime{toolHost: host}
	defer func() {
		if err != nil {
			c.close()
		}
	}()
	system, first := s.instruct(prompt)
	opts := c.options(system + "\n\n" + toolNames)
	setup := s.runtimeSetup(s.cli)
	setup.Env = slices.Concat(setup.Env, claude.Env(path.Join(home.Dir, configPath)))
	c.process, err = s.startProcess(ctx, action.Action{Argv: append([]string{s.cli}, claude.Args(opts)...)}, setup)
	if err != nil {
		return nil, "", err
	}
	// The servers have been starting beside the CLI. One that fails has no tools, and makes the run incomplete.
	for _, server := range c.servers {
		connection := c.connections[server.Name]
		if connection.Await(ctx) == nil {
			opts.Servers = append(opts.Servers, claude.Server{Name: server.Name, MCP: connection.Proxy()})
		}
	}
	c.client, err = claude.Connect(ctx, c.process.Stdin, c.process.Stdout, opts, c)
	if err != nil {
		return nil, "", c.process.explain(err)
	}
	return c, first, nil
}

// options offers each tool once. The built-ins that remit replaces are left out, as
// their descriptions do not hold here, but a call by such a name still arrives.
func (c *claudeRuntime) options(system string) claude.Options {
	opts := claude.Options{
		Model: c.def.Model, SystemPrompt: system, SessionID: c.report.ID, Resume: c.report.ID == c.Resume,
		MaxTurns: c.def.MaxTurns, Schema: c.def.OutputSchema, Withheld: c.withheldTools(),
		Tools: slices.DeleteFunc(slices.Clone(nativeTools), func(name string) bool { return !c.permits(name) }),
	}
	if c.parent == nil && len(c.Conversation) > 0 {
		opts.ForkOf = path.Join(home.Dir, configPath, importedFile)
	}
	for _, spec := range c.specs() {
		opts.HostTools = append(opts.HostTools, claude.Tool(spec))
	}
	return opts
}

func (c *claudeRuntime) ask(ctx context.Context, prompt string) (answer, error) {
	return c.converse(ctx, prompt, c.turn)
}

func (c *claudeRuntime) turn(ctx context.Context, prompt string) (answer, error) {
	result, err := c.client.Ask(ctx, prompt)
	if err != nil {
		return answer{}, c.process.explain(err)
	}
	c.report.Turns += result.Turns
	c.report.RuntimeCostUSD = result.CostUSD
	said := answer{text: result.Text, output: result.Output}
	switch result.End {
	case claude.Completed, claude.InvalidOutput: // remit checks the output itself.
		return said, nil
	case claude.OutOfTurns:
		return said, c.outOfTurns()
	}
	return answer{}, fmt.Errorf("the agent failed: %s", strings.Join(append(result.Errors, result.Text), " "))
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

// Context returns the next part of the repository's text that a Read has made apply.
func (c *claudeRuntime) Context(call claude.Call) string {
	const marking = 1500
	c.pendingMu.Lock()
	defer c.pendingMu.Unlock()
	for _, p := range c.applying(call) {
		c.pending = append(c.pending, p.split(claude.MaxContext-marking)...)
	}
	n, size := 0, 0
	for ; n < len(c.pending); n++ {
		size += utf8.RuneCountInString(joinMarked(c.pending[n : n+1]))
		if size > claude.MaxContext && n > 0 {
			break
		}
	}
	next := c.pending[:n]
	c.pending = c.pending[n:]
	return joinMarked(next)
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
