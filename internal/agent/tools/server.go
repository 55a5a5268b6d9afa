package tools

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/safetext"
)

// ServerSource is the source of the decision in a server's record.
const ServerSource = "the agent file"

// serverGrace is how long a server has to exit once its input is closed.
const serverGrace = 2 * time.Second

// A ServerConfig is an MCP server's definition, with its secrets filled in.
type ServerConfig struct {
	Name string
	// A program has Argv, Env and Hosts, and a server over HTTP has URL and Header.
	Argv, Env, Hosts []string
	URL              string
	Header           http.Header
	// Secrets are the values in Env and Header that nothing else may see.
	Secrets []string
}

// StartServer connects to a server until the set is closed. A program gets a
// sandbox of its own. If it cannot start, [Server.Await] says why.
func (s *Set) StartServer(ctx context.Context, c ServerConfig) (*Server, error) {
	if err := s.checkServerHosts(c); err != nil {
		return nil, fmt.Errorf("the MCP server %q: %w", c.Name, err)
	}
	ctx, finish, err := s.begin(context.WithoutCancel(ctx))
	if err != nil {
		return nil, err
	}
	server := newServer(c)
	go func() {
		defer finish()
		if c.URL != "" {
			server.markExited(server.serveHTTP(ctx, c))
		} else {
			server.markExited(s.runServer(ctx, server, c))
		}
	}()
	return server, nil
}

// checkServerHosts lets the agent's owner approve a host, but not overrule a deny or an administrator.
func (s *Set) checkServerHosts(c ServerConfig) error {
	hosts := c.Hosts
	if c.URL != "" {
		host, err := hostOf(c.URL)
		if err != nil {
			return err
		}
		hosts = []string{host}
	}
	return s.config.Gate.CheckGuestHosts(hosts)
}

// runServer returns once the program has exited, and says why it did.
func (s *Set) runServer(ctx context.Context, server *Server, c ServerConfig) (cause string) {
	streams, stderr := s.streams("", nil), s.newOutput()
	stderr.file = "" // Commands can read the logs.
	streams.Stderr = stderr
	setup := &streams.Setup
	setup.Own, setup.Timeout, setup.Env = ServerSource, 0, slices.Concat(setup.Env, c.Env)
	setup.Withhold = slices.DeleteFunc(slices.Clone(setup.Withhold), func(secret string) bool { return slices.Contains(c.Secrets, secret) })
	if len(c.Hosts)+len(c.Secrets) > 0 {
		setup.Alone = true // A command could use its access through a port, or plant what it reads.
	}
	p, err := s.config.Gate.StartPiped(context.WithoutCancel(ctx), action.Action{Argv: c.Argv, Needs: action.Needs{Hosts: c.Hosts}}, streams)
	if err != nil {
		return err.Error()
	}
	defer p.Stdout.Close()
	// The end of its input asks a server to save its state and exit.
	stop := sync.OnceFunc(func() {
		p.Stdin.Close()
		defer time.AfterFunc(serverGrace, p.Stop).Stop()
		<-p.Done
	})
	defer context.AfterFunc(ctx, stop)()
	err = server.serveStreams(ctx, p.Stdin, p.Stdout)
	stop()
	s.recorded(ctx, p.Record)
	return exitCause(p.Record, errors.Join(err, p.Err), server.secrets.Text(stderr.take(maxShown).output))
}

// serveStreams holds the session with a program. Its error says what the program's exit does not.
func (s *Server) serveStreams(ctx context.Context, stdin io.WriteCloser, stdout io.Reader) error {
	messages, w := io.Pipe()
	go func() { w.CloseWithError(copyMessages(w, stdout)) }()
	err := s.start(ctx, &mcp.IOTransport{Reader: messages, Writer: stdin, MaxLineLength: -1})
	if err == nil {
		err = s.session.Wait()
	}
	if err == nil || isHangUp(err) {
		return nil
	}
	return errors.New(s.explain(err))
}

// copyMessages leaves out the log lines that some servers print, at which the SDK would hang up.
func copyMessages(to io.Writer, from io.Reader) error {
	lines := bufio.NewScanner(from)
	lines.Buffer(nil, maxMessage)
	for lines.Scan() {
		line := bytes.TrimSpace(lines.Bytes())
		if _, err := jsonrpc.DecodeMessage(line); err == nil && json.Valid(line) {
			_, _ = fmt.Fprintf(to, "%s\n", line) // After the session, the program's last output must not block it.
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("it sent a line of over %d MiB", maxMessage>>20)
	}
	return lines.Err()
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
