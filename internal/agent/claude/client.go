// Package claude drives the Claude Code CLI over its control protocol, so that
// a [Host] decides every tool call. It starts no process: start the CLI with
// [Args] and [Env], hand its pipes to [Connect], then call [Client.Ask].
package claude

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

const (
	maxLine = 32 << 20
	// silenceLimit is how long the CLI may say nothing while it waits for neither the host nor the model.
	silenceLimit = 10 * time.Minute
	// silenceChecks is how often that is checked within the limit.
	silenceChecks = 20
)

var (
	errClosed = errors.New("the session with Claude Code is closed")
	// ErrExited reports that the CLI went away. Its standard error says why.
	ErrExited = errors.New("the Claude Code CLI exited early")
)

// A Client is a session with one CLI process. An error from any of its methods
// ends the session and closes the CLI's input; the caller then stops the process.
type Client struct {
	options  Options
	host     Host
	tracker  *tracker
	verbatim verbatim
	channels map[string]*channel

	ctx context.Context
	end context.CancelCauseFunc

	writing    sync.Mutex
	stdin      io.Writer
	closeStdin func() error

	// reading is held while a line is acted on, so that Close can tell when the host is left alone.
	reading  sync.Mutex
	handlers sync.WaitGroup
	running  cancellations
	// quiet counts the checks since the CLI last spoke or had something to wait for.
	quiet atomic.Int32

	replies  chan reply
	asking   sync.Mutex
	prompted atomic.Bool // a result is due
	results  chan Result
}

// Connect takes over the CLI's pipes, and refuses a CLI on which the controls
// do not take effect. The session lasts until ctx ends or Close is called.
func Connect(ctx context.Context, stdin io.WriteCloser, stdout io.Reader, options Options, host Host) (*Client, error) {
	c := &Client{
		options: options, host: host, tracker: newTracker(options), channels: map[string]*channel{},
		stdin: stdin, closeStdin: sync.OnceValue(stdin.Close),
		replies: make(chan reply, 2), results: make(chan Result, 1),
	}
	c.ctx, c.end = context.WithCancelCause(ctx)
	// Closing also frees a write that the CLI does not read.
	context.AfterFunc(c.ctx, func() { _ = c.closeStdin() })
	err := c.serve()
	go c.read(stdout)
	if err == nil {
		err = c.handshake()
	}
	if err != nil {
		c.end(err)
		c.Close()
		return nil, err
	}
	return c, nil
}

// Ask sends a prompt as plain text and waits until the CLI has finished with it.
// It may be called again for a follow-up. If ctx ends, so does the session.
func (c *Client) Ask(ctx context.Context, prompt string) (Result, error) {
	c.asking.Lock()
	defer c.asking.Unlock()
	if ctx.Err() != nil {
		c.end(context.Cause(ctx))
	}
	defer context.AfterFunc(ctx, func() { c.end(context.Cause(ctx)) })()
	if c.ctx.Err() != nil {
		return Result{}, context.Cause(c.ctx)
	}
	done := make(chan struct{})
	defer close(done)
	go c.watchSilence(done)
	c.prompted.Store(true)
	c.send(promptLine{Type: "user", ClientComposed: true, Message: promptMessage{Role: "user", Content: prompt}})
	return await(c.ctx, c.results)
}

// watchSilence ends the session of a CLI that hangs before done is closed.
func (c *Client) watchSilence(done <-chan struct{}) {
	c.quiet.Store(0)
	checks := time.Tick(silenceLimit / silenceChecks)
	for {
		select {
		case <-done:
			return
		case <-checks:
		}
		if c.running.any() || c.host.Busy() {
			c.quiet.Store(0)
		} else if c.quiet.Add(1) > silenceChecks {
			c.end(fmt.Errorf("the Claude Code CLI hung: it wrote nothing for %v, with no tool call or model request under way", silenceLimit))
		}
	}
}

// Close closes the CLI's input, cancels the host's calls and waits for them.
// The host is not called afterwards.
func (c *Client) Close() {
	c.end(errClosed)
	_ = c.closeStdin()
	c.reading.Lock()
	defer c.reading.Unlock()
	c.handlers.Wait()
}

// await prefers what has arrived to the end of the session, as the CLI may exit right after it.
func await[T any](ctx context.Context, from <-chan T) (T, error) {
	select {
	case v := <-from:
		return v, nil
	case <-ctx.Done():
	}
	if len(from) > 0 {
		return <-from, nil
	}
	var none T
	return none, context.Cause(ctx)
}

func (c *Client) send(message any) {
	data, err := json.Marshal(message)
	if err != nil {
		c.end(fmt.Errorf("cannot encode a message for Claude Code: %w", err))
		return
	}
	c.writing.Lock()
	defer c.writing.Unlock()
	if c.ctx.Err() != nil {
		return
	}
	if _, err := c.stdin.Write(append(data, '\n')); err != nil {
		c.end(fmt.Errorf("%w: %w", ErrExited, err))
	}
}

func (c *Client) read(stdout io.Reader) {
	lines := bufio.NewScanner(stdout)
	lines.Buffer(make([]byte, 64<<10), maxLine+1)
	// Half a line means that the CLI was killed, not that it broke the protocol.
	lines.Split(func(data []byte, _ bool) (int, []byte, error) { return bufio.ScanLines(data, false) })
	for c.ctx.Err() == nil && lines.Scan() {
		c.quiet.Store(0)
		c.reading.Lock()
		if c.ctx.Err() == nil {
			if err := c.receive(bytes.Clone(lines.Bytes())); err != nil {
				c.end(err)
			}
		}
		c.reading.Unlock()
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		c.end(fmt.Errorf("the Claude Code CLI wrote a line over the limit of %d MiB", maxLine>>20))
	case err != nil:
		c.end(fmt.Errorf("%w: %w", ErrExited, err))
	default:
		c.end(ErrExited)
	}
	// A CLI that cannot write its last lines cannot exit.
	_, _ = io.Copy(io.Discard, stdout)
}

func (c *Client) receive(raw []byte) error {
	var head struct {
		Type      string `json:"type"`
		RequestID string `json:"request_id"`
	}
	if json.Unmarshal(raw, &head) != nil || head.Type == "" {
		return unreadable(raw)
	}
	switch head.Type {
	case "control_request":
		return c.receiveRequest(head.RequestID, raw)
	case "control_response":
		return c.receiveReply(raw)
	case "control_cancel_request":
		c.running.cancel(head.RequestID)
		return nil
	case "assistant", "user":
		return c.receiveMessage(raw)
	case "stream_event":
		return c.verbatim.receive(raw)
	case "system":
		return c.receiveSystem(raw)
	case "result":
		return c.receiveResult(raw)
	}
	c.host.Observe(Event{Kind: Other, Raw: raw})
	return nil
}

// violation reports a CLI that does not behave as the controls require.
func violation(format string, args ...any) error {
	return fmt.Errorf("refusing this Claude Code CLI: %s; use version %s", fmt.Sprintf(format, args...), TestedVersion)
}

func unreadable(raw []byte) error {
	return violation("it wrote %.80q, which is not its control protocol", raw)
}
