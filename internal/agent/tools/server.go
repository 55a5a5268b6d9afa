package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/safetext"
)

// ServerSource is the source of the decision in a server's record.
const ServerSource = "the agent file"

// A Server is an MCP server that speaks over its standard streams.
type Server struct {
	name string
	// outbox leads to the server's input, so that a full pipe blocks no caller.
	outbox chan []byte
	// exited is closed once err is set.
	exited chan struct{}
	err    error

	// started is set once it has accepted the opening request.
	started atomic.Bool

	mu      sync.Mutex
	waiting map[string]chan json.RawMessage
}

func newServer(name string) *Server {
	return &Server{name: name, outbox: make(chan []byte, 16), exited: make(chan struct{}), waiting: map[string]chan json.RawMessage{}}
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
	streams, said := s.streams("", nil), s.newOutput()
	streams.Setup.Own, streams.Setup.Timeout, streams.Setup.Env = ServerSource, 0, slices.Concat(streams.Setup.Env, env)
	streams.Stderr = said
	p, err := s.config.Gate.StartPiped(ctx, action.Action{Argv: argv}, streams)
	if err != nil {
		finish()
		return nil, err
	}
	server := newServer(name)
	go server.send(p.Stdin)
	go func() {
		defer finish()
		err := server.receive(p.Stdout)
		p.Stop()
		<-p.Done
		p.Stdin.Close()
		p.Stdout.Close()
		said.close()
		s.recorded(ctx, p.Record)
		server.markExited(exitCause(p.Record, errors.Join(err, p.Err), said.take(maxShown).output))
	}()
	return server, nil
}

// StartError says why the server has not accepted a session, or is nil if it has.
func (s *Server) StartError() error {
	if s.started.Load() {
		return nil
	}
	select {
	case <-s.exited:
		return fmt.Errorf("an MCP server failed to start: %w", s.err)
	default:
		return fmt.Errorf("the MCP server %q failed to start: it refused the first request, or did not answer it", s.name)
	}
}

func exitCause(rec *record.Record, err error, stderr string) string {
	const maxStderr = 500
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
		cause += "; its last output: " + stderr[max(0, len(stderr)-maxStderr):]
	}
	return safetext.Line(cause)
}

func (s *Server) markExited(cause string) {
	s.err = fmt.Errorf("the MCP server %q has ended: %s", s.name, cause)
	close(s.exited)
}
