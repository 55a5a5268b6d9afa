package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/acp-go-sdk"

	"github.com/remit/remit/internal/agent/claude"
	"github.com/remit/remit/internal/agent/tools"
	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/safefile"
	"github.com/remit/remit/internal/gate"
)

// acpStartLimit is how long an agent has to open its session.
const acpStartLimit = 5 * time.Minute

const acpTools = `Your own tools cannot reach the network here, and may be unable to write. Those of the MCP server "remit" can, within your limits. ` +
	`Its bash tool also takes "needs", and it has give_up.`

// An acpRuntime is any agent that speaks the Agent Client Protocol. Its process is confined, and acts
// through the protocol's files and terminals, through remit's tools over MCP, or through its $SHELL, which is remit.
type acpRuntime struct {
	*toolHost
	offered []offeredTool
	process *runtimeProcess
	// guest is set if the agent's own process may edit files.
	guest *gate.Guest
	conn  *acp.Connection
	id    acp.SessionId
	// prompted is false while a loaded session is replayed.
	prompted atomic.Bool
	// ctx ends with the runtime, and calls counts what the agent has asked of it.
	ctx    context.Context
	cancel context.CancelFunc
	calls  sync.WaitGroup

	stateMu sync.Mutex
	// text is what the agent has said since its last tool call.
	text      strings.Builder
	terminals map[acp.TerminalId]*terminal
}

// An acpSession is kept in the session's folder, for a resume.
type acpSession struct {
	Version int           `json:"version"`
	ID      acp.SessionId `json:"id"`
}

func startACP(ctx context.Context, s *session, prompt string) (_ runtime, first string, err error) {
	config, err := os.OpenRoot(s.folder.config)
	if err != nil {
		return nil, "", err
	}
	defer config.Close()
	if s.parent == nil && len(s.Conversation) > 0 {
		if err := unpackACPState(config); err != nil {
			return nil, "", err
		}
	}
	host, err := s.startTools(ctx)
	if err != nil {
		return nil, "", err
	}
	a := &acpRuntime{toolHost: host, terminals: map[acp.TerminalId]*terminal{}}
	a.ctx, a.cancel = context.WithCancel(ctx)
	defer func() {
		if err != nil {
			a.close()
		}
	}()
	system, first := s.instruct(prompt)
	if !s.resumed() { // The protocol has no system prompt.
		first = system + "\n\n" + acpTools + "\n\n" + first
	}
	if s.def.OutputSchema != nil {
		first += "\n\n" + askForJSON(s.def.OutputSchema)
	}
	a.offered = host.offer(ctx)
	self, err := os.Executable()
	if err != nil {
		return nil, "", err
	}
	a.process, err = s.startProcess(ctx, action.FromScript(s.def.Command), a.sandbox(self))
	if err != nil {
		return nil, "", err
	}
	a.conn = a.connect(a.process.Stdin, a.process.Stdout)
	if err := a.open(ctx, self, config); err != nil {
		return nil, "", a.explain("the agent opened no session of the Agent Client Protocol", err)
	}
	return a, first, nil
}

// connect serves the agent's requests until the runtime is closed, which waits for them.
func (a *acpRuntime) connect(to io.Writer, from io.Reader) *acp.Connection {
	conn := acp.NewConnection(func(ctx context.Context, method string, params json.RawMessage) (any, *acp.RequestError) {
		if !a.enterCall() {
			return nil, acp.NewRequestCancelled(nil)
		}
		defer a.calls.Done()
		// The call belongs to the session's trace, and ends with either.
		callCtx, cancel := context.WithCancel(a.ctx)
		defer cancel()
		defer context.AfterFunc(ctx, cancel)()
		result, err := a.serveAgent(callCtx, method, params)
		if failure, ok := errors.AsType[*acp.RequestError](err); ok || err == nil {
			return result, failure
		}
		const internalError = -32603
		return nil, acp.NewRequestError(internalError, err.Error(), nil)
	}, to, from)
	conn.SetLogger(slog.New(slog.DiscardHandler))
	return conn
}

func (a *acpRuntime) enterCall() bool {
	a.stateMu.Lock()
	defer a.stateMu.Unlock()
	if a.ctx.Err() != nil {
		return false
	}
	a.calls.Add(1)
	return true
}

func (a *acpRuntime) open(ctx context.Context, self string, config *os.Root) (err error) {
	ctx, cancel := context.WithTimeout(ctx, acpStartLimit)
	defer cancel()
	defer func() {
		if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
			err = fmt.Errorf("it did not answer in time: check the agent's command. Its last error output was %q", a.process.stderr.lastLine())
		}
	}()
	greeting, err := acp.SendRequest[acp.InitializeResponse](a.conn, ctx, acp.AgentMethodInitialize, acp.InitializeRequest{
		ProtocolVersion:    acp.ProtocolVersionNumber,
		ClientCapabilities: acp.ClientCapabilities{Fs: acp.FileSystemCapabilities{WriteTextFile: true, ReadTextFile: true}, Terminal: true},
	})
	if err != nil {
		return err
	}
	if greeting.ProtocolVersion != acp.ProtocolVersionNumber {
		return fmt.Errorf("it speaks version %d, and remit %d", greeting.ProtocolVersion, acp.ProtocolVersionNumber)
	}
	server := acp.McpServer{Stdio: &acp.McpServerStdio{Name: "remit", Command: self, Args: []string{"tool", "mcp"}, Env: []acp.EnvVariable{}}}
	if a.resumed() {
		var kept acpSession
		data, _ := safefile.ReadIn(config, acpSessionFile, 1<<20) // Another runtime leaves none.
		if json.Unmarshal(data, &kept) != nil || kept.Version != 1 || !greeting.AgentCapabilities.LoadSession {
			return errors.New("it cannot load that conversation: start a new one")
		}
		a.id = kept.ID
	}
	err = a.openSession(ctx, []acp.McpServer{server})
	if err != nil && a.openSession(ctx, []acp.McpServer{}) == nil {
		a.emit(Event{Kind: "notice", Text: "the agent refused remit's MCP server, so it has remit's tools only if its own settings start \"remit tool mcp\""})
		err = nil
	}
	if err != nil || !greeting.AgentCapabilities.LoadSession {
		return err
	}
	data, _ := json.Marshal(acpSession{1, a.id}) // It holds only text.
	return safefile.Replace(config, acpSessionFile, data, safefile.Options{})
}

func (a *acpRuntime) openSession(ctx context.Context, servers []acp.McpServer) error {
	if a.resumed() {
		return a.conn.SendRequestNoResult(ctx, acp.AgentMethodSessionLoad, acp.LoadSessionRequest{SessionId: a.id, Cwd: a.gate.Dir, McpServers: servers})
	}
	opened, err := acp.SendRequest[acp.NewSessionResponse](a.conn, ctx, acp.AgentMethodSessionNew, acp.NewSessionRequest{Cwd: a.gate.Dir, McpServers: servers})
	a.id = opened.SessionId
	return err
}

// explain adds what the process left behind, unless it answered with an error and so still runs.
func (a *acpRuntime) explain(what string, err error) error {
	select {
	case <-a.conn.Done():
		return a.process.explain(errors.New(what + ": it closed the connection"))
	default:
	}
	if answered, ok := errors.AsType[*acp.RequestError](err); ok {
		return fmt.Errorf("%s: %.500s", what, strings.TrimSpace(answered.Message+" "+string(answered.Data)))
	}
	return fmt.Errorf("%s: %w", what, err)
}

func (a *acpRuntime) ask(ctx context.Context, prompt string) (answer, error) {
	return a.converse(ctx, prompt, a.turn)
}

func (a *acpRuntime) turn(ctx context.Context, prompt string) (answer, error) {
	a.takeText()
	a.prompted.Store(true)
	before := a.account.Own().Requests
	if a.def.MaxTurns > 0 {
		a.maxRequests.Store(int64(before + a.def.MaxTurns))
	}
	response, err := acp.SendRequest[acp.PromptResponse](a.conn, ctx, acp.AgentMethodSessionPrompt,
		acp.PromptRequest{SessionId: a.id, Prompt: []acp.ContentBlock{acp.TextBlock(prompt)}})
	a.report.Turns += a.account.Own().Requests - before
	a.recordEdits()
	text := a.endMessage()
	unfenced := strings.Trim(strings.TrimPrefix(strings.TrimSpace(text), "```json"), "`")
	said := answer{text: text, output: []byte(unfenced)}
	switch {
	case err != nil:
		return said, a.explain("the agent failed", err)
	case response.StopReason == acp.StopReasonMaxTurnRequests:
		return said, outcomeError{TurnsExhausted, "the agent reached its own limit of turns"}
	case response.StopReason != acp.StopReasonEndTurn:
		return said, fmt.Errorf("the agent stopped with the reason %.40q", response.StopReason)
	case a.account.Spent() != "" || a.lastRequestFailed.Load(): // Some agents only say so in words.
		return said, fmt.Errorf("the agent's last request for the model failed: %.500s", text)
	}
	return said, nil
}

func (a *acpRuntime) takeText() string {
	a.stateMu.Lock()
	defer a.stateMu.Unlock()
	defer a.text.Reset()
	return a.text.String()
}

// endMessage reports and returns what the agent has said since its last tool call.
func (a *acpRuntime) endMessage() string {
	text := a.takeText()
	if strings.TrimSpace(text) != "" {
		a.emit(Event{Kind: "text", Text: text})
	}
	return text
}

func (a *acpRuntime) update(n acp.SessionNotification) {
	if call := n.Update.ToolCall; call != nil && a.prompted.Load() {
		a.endMessage()
		// remit reports the calls that it carries out itself.
		if call.Kind == acp.ToolKindRead || call.Kind == acp.ToolKindSearch {
			a.emit(Event{Kind: "tool_use", Tool: fmt.Sprintf("%.200s", call.Title), Input: call.RawInput})
			a.noteAllowedCall("Read")
		}
	}
	a.stateMu.Lock()
	defer a.stateMu.Unlock()
	if chunk := n.Update.AgentMessageChunk; chunk != nil && chunk.Content.Text != nil && a.text.Len() < maxResult {
		a.text.WriteString(chunk.Content.Text.Text)
	}
}

// startCommand runs a command of the agent's own shell tool, as if the model had called Bash.
func (a *acpRuntime) startCommand(ctx context.Context, c tools.Call) (tools.Command, error) {
	a.recordEdits()
	input, _ := json.Marshal(c) // It has been parsed.
	a.emit(Event{Kind: "tool_use", Tool: "Bash", Input: input})
	if refusal := a.Permit(ctx, claude.Call{Tool: "Bash", Input: input, Hosted: true}); refusal != "" {
		return tools.Command{}, errors.New(refusal)
	}
	if refusal := a.tools.Permit(ctx, "Bash", input); refusal != "" {
		return tools.Command{}, errors.New(refusal)
	}
	return a.tools.StartCommand(ctx, c)
}

func (*acpRuntime) keepsConversation() bool { return true }

func (a *acpRuntime) close() {
	a.stateMu.Lock()
	a.cancel()
	a.stateMu.Unlock()
	a.tools.Close()
	if a.process != nil {
		a.process.stop(exitTimeout)
		a.reportBlockedWrites()
	}
	a.calls.Wait()
}
