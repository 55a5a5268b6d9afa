package tools

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/remit/remit/internal/base/record"
)

// An agent that is a program of its own reaches its session at BridgePort, on its loopback, over MCP.
// "remit tool mcp" joins its standard streams to that, and "remit tool shell" sends one [ShellMethod].
const (
	BridgePort = 47102
	// ShellMethod takes [ShellParams], and gives a [ShellResult]. The command is in the variable ShellScript.
	ShellMethod = "remit/shell"
	ShellScript = "REMIT_SCRIPT"
)

// ShellParams are a command of an agent's own shell tool.
type ShellParams struct {
	mcp.ParamsBase
	Call
}

// A ShellResult is what an agent's own shell tool is to print, and its exit status.
type ShellResult struct {
	mcp.ResultBase
	Text   string `json:"text"`
	Status int    `json:"status"`
}

func bridge(ctx context.Context, mode string) (status int, err error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", fmt.Sprint("127.0.0.1:", BridgePort))
	if err != nil {
		return 0, fmt.Errorf("this works only for an agent of runtime acp: %w", err)
	}
	defer conn.Close()
	if mode == "mcp" {
		go func() { _, _ = io.Copy(os.Stdout, conn) }() // Either end may go first.
		_, err = io.Copy(conn, os.Stdin)
		return 0, err
	}
	dir, err := os.Getwd()
	if err != nil {
		return 0, err
	}
	client := newClient()
	if err := mcp.AddSendingCustomMethod[*ShellParams, *ShellResult](client, ShellMethod); err != nil {
		return 0, err
	}
	session, err := connect(ctx, client, &mcp.IOTransport{Reader: conn, Writer: conn})
	if err != nil {
		return 0, err
	}
	params := &ShellParams{Call: Call{Command: os.Getenv(ShellScript), Cwd: dir}}
	result, err := mcp.CallCustomMethod[*ShellParams, *ShellResult](ctx, session, ShellMethod, params)
	if err != nil {
		return 0, fmt.Errorf("the session ended before the command did: %w", err)
	}
	_, err = fmt.Println(result.Text)
	return result.Status, err
}

// A Command is one that an agent's own tool has started, with no time limit but the policy's.
type Command struct{ job *job }

// StartCommand takes a call through the gate in the background, under the rules for Bash.
func (s *Set) StartCommand(ctx context.Context, c Call) (Command, error) {
	a, err := c.Action(s.config.Gate.Dir)
	if err != nil {
		return Command{}, err
	}
	ctx, stop := context.WithCancel(ctx)
	j := &job{out: s.newOutput(), stop: stop, done: make(chan struct{})}
	j.reported.Store(true) // The agent waits for it itself.
	if err := s.addJob(j); err != nil {
		stop()
		return Command{}, err
	}
	go func() {
		defer close(j.done)
		defer stop()
		j.rec, j.err = s.execute(ctx, a, s.streams(c.Why, nil), nil, j.out)
	}()
	return Command{j}, nil
}

// Done is closed once the command has ended.
func (c Command) Done() <-chan struct{} { return c.job.done }

// Stop ends the command.
func (c Command) Stop() { c.job.stop() }

// Take returns the output since the last call. Once the command has ended, remit's note follows it.
func (c Command) Take() (result ShellResult, ended bool) {
	r := c.job.report()
	if r.output != "" || r.concluded {
		result.Text = r.String()
	}
	if r.concluded && c.job.rec != nil {
		result.Status = c.job.rec.ExitCode
	} else if r.concluded {
		result.Status = record.ExitError
	}
	return result, r.concluded
}
