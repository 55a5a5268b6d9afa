package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/remit/remit/internal/agent/toolserver"
	"github.com/remit/remit/internal/base/safetext"
	"github.com/remit/remit/internal/sandbox/egress/mask"
)

const (
	// maxMessage bounds one message from a server.
	maxMessage = 16 << 20
	// startLimit is how long a server has to list its tools, and answerLimit how long for one call.
	startLimit  = time.Minute
	answerLimit = 30 * time.Minute
)

// A Server is the connection to an MCP server. Its secrets are masked in all that it returns.
type Server struct {
	name    string
	secrets mask.Set
	// remote is nil for a program.
	remote mcp.Transport

	// started is closed once tools and instructions are set, and exited once err is.
	started, exited chan struct{}
	tools           []*mcp.Tool
	instructions    string
	err             error

	mu      sync.Mutex
	session *mcp.ClientSession
}

func newServer(c ServerConfig) *Server {
	s := &Server{name: c.Name, started: make(chan struct{}), exited: make(chan struct{})}
	for _, secret := range c.Secrets {
		s.secrets.Add(secret)
	}
	return s
}

func connect(ctx context.Context, client *mcp.Client, transport mcp.Transport) (*mcp.ClientSession, error) {
	return client.Connect(ctx, transport, &mcp.ClientSessionOptions{ProtocolVersion: toolserver.Protocol})
}

// newClient offers no capability, so that a server has nothing to ask for.
func newClient() *mcp.Client {
	return mcp.NewClient(&mcp.Implementation{Name: "remit", Version: "1"}, &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}})
}

// start opens the session and lists the tools.
func (s *Server) start(ctx context.Context, transport mcp.Transport) (err error) {
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	s.session, err = connect(ctx, newClient(), transport)
	if err != nil {
		return err
	}
	opened := s.session.InitializeResult()
	if opened.Capabilities != nil && opened.Capabilities.Tools != nil {
		for tool, err := range s.session.Tools(ctx, nil) {
			if err == nil {
				tool, err = masked(&s.secrets, tool)
			}
			if err != nil {
				s.session.Close()
				return err
			}
			s.tools = append(s.tools, tool)
		}
	}
	s.instructions = s.secrets.Text(opened.Instructions)
	close(s.started)
	return nil
}

func masked[T any](secrets *mask.Set, value *T) (*T, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	value = new(T)
	return value, json.Unmarshal([]byte(secrets.Text(string(data))), value)
}

// Await returns once the server has listed its tools, or says why it has not.
func (s *Server) Await(ctx context.Context) error {
	select {
	case <-s.started:
	case <-s.exited:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	select {
	case <-s.started:
		return nil
	default:
		return fmt.Errorf("an MCP server failed to start: %w", s.err)
	}
}

// Tools returns the server's tools, or none if it fails to start.
func (s *Server) Tools(ctx context.Context) []*mcp.Tool {
	if s.Await(ctx) != nil {
		return nil
	}
	return s.tools
}

// Proxy returns a server that passes calls on to this one, which has started.
func (s *Server) Proxy() *mcp.Server {
	return toolserver.New(s.name, s.instructions, s.tools, func(ctx context.Context, call *mcp.CallToolParamsRaw) *mcp.CallToolResult {
		return s.result(ctx, call.Name, call.Arguments)
	})
}

// CallTool returns the text of a tool's result, as a model is to read it.
func (s *Server) CallTool(ctx context.Context, name string, input json.RawMessage) (text string, isError bool) {
	result := s.result(ctx, name, input)
	var parts []string
	for _, content := range result.Content {
		part := "[content that is not text is left out]"
		switch content := content.(type) {
		case *mcp.TextContent:
			part = content.Text
		case *mcp.EmbeddedResource:
			if content.Resource != nil && content.Resource.Text != "" {
				part = content.Resource.Text
			}
		}
		parts = append(parts, part)
	}
	if len(parts) == 0 && result.StructuredContent != nil {
		data, _ := json.Marshal(result.StructuredContent) // It came from JSON.
		parts = []string{string(data)}
	}
	out := new(output)
	_, _ = out.Write([]byte(strings.Join(parts, "\n"))) // It never fails.
	return out.take(maxShown).String(), result.IsError
}

// result gives a failure as a failed result, since a model reads no protocol error.
func (s *Server) result(ctx context.Context, name string, input json.RawMessage) *mcp.CallToolResult {
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	failed := func(err error) *mcp.CallToolResult { return toolserver.Text(fmt.Sprintf("error: %.1000s", err), true) }
	// The SDK's write ignores ctx, and a program may have stopped reading.
	answer := make(chan *mcp.CallToolResult, 1)
	go func() {
		result, err := s.call(ctx, &mcp.CallToolParams{Name: name, Arguments: input})
		if err != nil {
			result = failed(err)
		}
		answer <- result
	}()
	select {
	case result := <-answer:
		return result
	case <-ctx.Done():
		return failed(s.callError(ctx.Err()))
	}
}

func (s *Server) call(ctx context.Context, params *mcp.CallToolParams) (*mcp.CallToolResult, error) {
	call := s.callRemote
	if s.remote == nil {
		call = s.session.CallTool
	}
	result, err := call(ctx, params)
	if err == nil {
		result, err = masked(&s.secrets, result)
	}
	switch {
	case err == nil:
		return result, nil
	case s.remote == nil && isHangUp(err):
		<-s.exited
		return nil, s.err
	}
	return nil, s.callError(err)
}

func (s *Server) callError(err error) error {
	return fmt.Errorf("the MCP server %q: %s", s.name, s.explain(err))
}

// isHangUp reports that a program has closed its end. Its exit says more.
func isHangUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, syscall.EPIPE) || errors.Is(err, mcp.ErrConnectionClosed)
}

func (s *Server) explain(err error) string {
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Sprintf("it gave no answer in time: it has %v to start, and %v for a call", startLimit, answerLimit)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	return safetext.Line(s.secrets.Text(err.Error()))
}

func (s *Server) markExited(cause string) {
	s.err = fmt.Errorf("the MCP server %q has ended: %s", s.name, cause)
	close(s.exited)
}
