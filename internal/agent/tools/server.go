package tools

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/remit/remit/internal/action"
	"github.com/remit/remit/internal/record"
	"github.com/remit/remit/internal/safetext"
)

// ServerSource is the source of the decision in a server's record.
const ServerSource = "the agent file"

// maxMessage bounds one JSON-RPC message, in either direction.
const maxMessage = 16 << 20

// A Server is an MCP server that speaks over its standard streams.
type Server struct {
	name string
	// outbox leads to the server's input, so that a full pipe blocks no caller.
	outbox chan []byte
	// dead is closed once err is set.
	dead chan struct{}
	err  error

	mu      sync.Mutex
	waiting map[string]chan json.RawMessage
}

func newServer(name string) *Server {
	return &Server{name: name, outbox: make(chan []byte, 16), dead: make(chan struct{}), waiting: map[string]chan json.RawMessage{}}
}

// StartServer starts a server in a sandbox of its own, where it lives until the
// set is closed. If it cannot start, [Server.Relay] says why.
func (s *Set) StartServer(ctx context.Context, name string, argv, env []string) (*Server, error) {
	if len(argv) == 0 || argv[0] == "" {
		return nil, fmt.Errorf("the MCP server %q has no command: give it one", name)
	}
	ctx, finish, err := s.begin(context.WithoutCancel(ctx))
	if err != nil {
		return nil, err
	}
	stdin, toServer, inErr := os.Pipe()
	fromServer, stdout, outErr := os.Pipe()
	said := s.newOutput()
	if err := errors.Join(inErr, outErr); err != nil {
		for _, file := range []*os.File{stdin, toServer, fromServer, stdout} {
			file.Close()
		}
		finish()
		return nil, err
	}
	streams := s.streams("", nil)
	streams.Setup.Own, streams.Setup.Timeout, streams.Setup.Env = ServerSource, 0, slices.Concat(streams.Setup.Env, env)

	server, heard := newServer(name), make(chan error, 1)
	ctx, stop := context.WithCancel(ctx)
	go server.send(toServer)
	go func() {
		err := server.receive(fromServer)
		if heard <- err; err != nil {
			stop()
		}
	}()
	go func() {
		defer finish()
		defer stop()
		rec, err := Pipes{stdin, stdout, said}.Run(ctx, s.config.Gate, action.Action{Argv: argv}, streams)
		said.close()
		for _, file := range []*os.File{stdin, toServer, stdout} {
			file.Close()
		}
		err = errors.Join(<-heard, err)
		fromServer.Close()
		s.recorded(ctx, rec)
		server.die(causeOfDeath(rec, err, said.take(maxShown).output))
	}()
	return server, nil
}

func causeOfDeath(rec *record.Record, err error, stderr string) string {
	const lastWords = 500
	var cause string
	switch {
	case err != nil:
		cause = err.Error()
	case rec.Error != "":
		cause = rec.Error
	case rec.Outcome == record.Denied:
		cause = fmt.Sprintf("denied by %s (%s)", rec.Decision.Rule, rec.Decision.Source)
	default:
		cause = fmt.Sprintf("%s, status %d (remit show %s)", rec.Outcome, rec.ExitCode, rec.ID)
	}
	if stderr != "" {
		cause += "; its last output: " + stderr[max(0, len(stderr)-lastWords):]
	}
	return safetext.Line(cause)
}

func (s *Server) die(cause string) {
	s.err = fmt.Errorf("the MCP server %q has ended: %s", s.name, cause)
	close(s.dead)
}

// An envelope is what relaying needs of a JSON-RPC message.
type envelope struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
}

// key is the same for all spellings of an id, and empty for a notification.
func (e envelope) key() string {
	var text string
	if len(e.ID) == 0 || string(e.ID) == "null" {
		return ""
	} else if json.Unmarshal(e.ID, &text) == nil {
		return `"` + text
	}
	return string(e.ID)
}

// Relay sends a JSON-RPC message, and returns the response if it is a request.
// It is safe for concurrent use.
func (s *Server) Relay(ctx context.Context, message json.RawMessage) (json.RawMessage, error) {
	var e envelope
	var line bytes.Buffer
	if len(message) >= maxMessage || json.Unmarshal(message, &e) != nil || json.Compact(&line, message) != nil {
		return nil, fmt.Errorf("a message for the MCP server %q is not a JSON-RPC object under %d MiB", s.name, maxMessage>>20)
	}
	line.WriteByte('\n')
	var answer chan json.RawMessage
	if key := e.key(); key != "" && e.Method != "" {
		if answer = s.expect(key); answer == nil {
			return nil, fmt.Errorf("the MCP server %q is still working on a request with the id %s: use another", s.name, e.ID)
		}
		defer s.forget(key)
	}
	select {
	case <-s.dead:
		return nil, s.err
	default:
	}
	for outbox := s.outbox; outbox != nil || answer != nil; {
		select {
		case outbox <- line.Bytes():
			outbox = nil
		case response := <-answer:
			return response, nil
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-s.dead:
			if len(answer) > 0 {
				return <-answer, nil
			}
			return nil, s.err
		}
	}
	return nil, nil
}

func (s *Server) expect(key string) chan json.RawMessage {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting[key] != nil {
		return nil
	}
	s.waiting[key] = make(chan json.RawMessage, 1)
	return s.waiting[key]
}

func (s *Server) forget(key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.waiting, key)
}

func (s *Server) send(w io.Writer) {
	for {
		select {
		case line := <-s.outbox:
			_, _ = w.Write(line) // It fails only once the server is dead, which callers learn.
		case <-s.dead:
			return
		}
	}
}

// receive passes over notifications, and over the log lines that some servers print.
func (s *Server) receive(r io.Reader) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxMessage)
	for lines.Scan() {
		var e envelope
		if json.Unmarshal(lines.Bytes(), &e) != nil || e.key() == "" {
			continue
		}
		if e.Method != "" {
			offer(s.outbox, fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"remit takes no requests from a server"}}`+"\n", e.ID))
			continue
		}
		s.mu.Lock()
		offer(s.waiting[e.key()], bytes.Clone(lines.Bytes()))
		s.mu.Unlock()
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("it sent a line of over %d MiB", maxMessage>>20)
	}
	return lines.Err()
}

// offer drops what nobody has room for, so that a server cannot stall its reader.
func offer[T any](to chan T, value T) {
	select {
	case to <- value:
	default:
	}
}
