package tools

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"
)

const (
	// maxMessage bounds one JSON-RPC message, in either direction.
	maxMessage = 16 << 20
	// answerLimit is how long a server has for one request.
	answerLimit = 30 * time.Minute
)

// An envelope is what relaying needs of a JSON-RPC message.
type envelope struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Result json.RawMessage `json:"result"`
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

// withoutCapabilities keeps a client from offering what a server could only get by a request of its own.
func (e envelope) withoutCapabilities(message json.RawMessage) json.RawMessage {
	var fields, params map[string]json.RawMessage
	if e.Method != "initialize" || json.Unmarshal(message, &fields) != nil || json.Unmarshal(fields["params"], &params) != nil || params == nil {
		return message
	}
	params["capabilities"] = json.RawMessage("{}")
	fields["params"], _ = json.Marshal(params) // Each part has been parsed.
	message, _ = json.Marshal(fields)
	return message
}

// Relay sends a JSON-RPC message, and returns the response if it is a request.
// It is safe for concurrent use.
//
// The agent and the server are the two ends of the MCP session. The SDK's client would be a
// third, which passes on only what it knows and hangs up on a server's first log line.
func (s *Server) Relay(ctx context.Context, message json.RawMessage) (json.RawMessage, error) {
	var e envelope
	var line bytes.Buffer
	if len(message) >= maxMessage || json.Unmarshal(message, &e) != nil || json.Compact(&line, e.withoutCapabilities(message)) != nil {
		return nil, fmt.Errorf("a message for the MCP server %q is not a JSON-RPC object under %d MiB", s.name, maxMessage>>20)
	}
	line.WriteByte('\n')
	var answer chan json.RawMessage
	if key := e.key(); key != "" && e.Method != "" {
		answer = s.expect(key)
		if answer == nil {
			return nil, fmt.Errorf("the MCP server %q is still working on a request with the id %s: use another", s.name, e.ID)
		}
		defer s.forget(key)
	}
	select {
	case <-s.exited:
		return nil, s.err
	default:
	}
	overdue := time.After(answerLimit)
	for outbox := s.outbox; outbox != nil || answer != nil; {
		select {
		case outbox <- line.Bytes():
			outbox = nil
		case response := <-answer:
			return response, nil
		case <-overdue:
			if outbox == nil && e.Method != "initialize" { // That one may not be cancelled.
				s.tell(`"method":"notifications/cancelled","params":{"requestId":%s}`, e.ID)
			}
			return nil, fmt.Errorf("the MCP server %q gave no answer in %v", s.name, answerLimit)
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-s.exited:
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
			_, _ = w.Write(line) // It fails only once the server has exited, which callers learn.
		case <-s.exited:
			return
		}
	}
}

// deliver passes over notifications, and over the log lines that some servers print.
// It returns the key of the request that message answers, if any.
func (s *Server) deliver(message []byte) (answered string) {
	var e envelope
	if json.Unmarshal(message, &e) != nil || e.key() == "" {
		return ""
	}
	switch e.Method {
	case "":
		if e.Result != nil {
			s.started.Store(true)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		offer(s.waiting[e.key()], json.RawMessage(s.secrets.Text(string(message))))
		return e.key()
	case "ping":
		s.tell(`"id":%s,"result":{}`, e.ID)
	default:
		s.tell(`"id":%s,"error":{"code":-32601,"message":"remit takes no requests from a server"}`, e.ID)
	}
	return ""
}

func (s *Server) receive(r io.Reader) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxMessage)
	for lines.Scan() {
		s.deliver(lines.Bytes())
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("it sent a line of over %d MiB", maxMessage>>20)
	}
	return lines.Err()
}

// tell sends a message of remit's own about the request id.
func (s *Server) tell(members string, id json.RawMessage) {
	offer(s.outbox, fmt.Appendf(nil, `{"jsonrpc":"2.0",`+members+"}\n", id))
}

// offer drops what nobody has room for, so that a server cannot stall its reader.
func offer[T any](to chan T, value T) {
	select {
	case to <- value:
	default:
	}
}
