package approval

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"
)

// maxReply bounds what an approver command may print.
const maxReply = 64 << 10

// A Command asks a program, which gets the request as JSON on standard input
// and prints its answer. It stands for the person who configured it, so it runs
// outside the sandbox, in the root folder.
type Command struct {
	Argv    []string
	Env     []string
	Timeout time.Duration
	// Admin is set if the administrator's policy names the command.
	Admin bool
}

// Ask runs the command. A crash, a time-out or any other output than one answer is an error.
func (c Command) Ask(ctx context.Context, req *Request) (Answer, error) {
	reply, err := c.run(ctx, req)
	var answer Answer
	if err == nil {
		answer, err = parseReply(reply, req.ID)
	}
	if err != nil {
		return Answer{}, fmt.Errorf("the approver %s gave no answer: %w", c.Argv[0], err)
	}
	answer.By = cmp.Or(answer.By, c.Argv[0]) + " (approver command)"
	answer.Admin = c.Admin
	return answer, nil
}

func (c Command) run(ctx context.Context, req *Request) ([]byte, error) {
	input, err := json.Marshal(req)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, c.Timeout, fmt.Errorf("it took over %s", c.Timeout))
	defer cancel()
	var reply boundedBuffer
	cmd := exec.CommandContext(ctx, c.Argv[0], c.Argv[1:]...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = "/", c.Env, ownSession()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(append(input, '\n')), &reply, os.Stderr
	cmd.Cancel, cmd.WaitDelay = func() error { return killSession(cmd.Process.Pid) }, time.Second
	err = cmd.Run()
	return reply.data, cmp.Or(reply.err, context.Cause(ctx), err)
}

type boundedBuffer struct {
	data []byte
	err  error
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if len(b.data)+len(p) > maxReply {
		b.err = fmt.Errorf("it printed over %d KiB", maxReply>>10)
		return 0, b.err
	}
	b.data = append(b.data, p...)
	return len(p), nil
}

func parseReply(data []byte, id string) (answer Answer, err error) {
	var reply struct {
		Decision string `json:"decision"`
		Scope    string `json:"scope"`
		For      string `json:"for"`
		By       string `json:"by"`
		Note     string `json:"note"`
		Request  string `json:"request"`
	}
	const want = `want one object such as {"decision": "approve", "scope": "once"} or {"decision": "refuse"}`
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields() // A misspelt "for" must not give a longer grant.
	if err := decoder.Decode(&reply); err != nil {
		return answer, fmt.Errorf("%w; %s", err, want)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return answer, errors.New("more follows its answer; " + want)
	}
	if reply.Request != "" && reply.Request != id {
		return answer, errors.New("it answered another request")
	}
	if len(reply.By) > MaxText {
		return answer, fmt.Errorf(`its "by" is over %d bytes`, MaxText)
	}
	answer.By, answer.Note = reply.By, reply.Note
	if reply.For != "" {
		if answer.For, err = ParseLifetime(reply.For); err != nil {
			return answer, err
		}
	}
	switch strings.ToLower(reply.Decision) {
	case "refuse":
		return answer, nil
	case "approve":
		answer.Scope, err = ParseScope(cmp.Or(reply.Scope, string(Once)))
		return answer, err
	}
	return answer, errors.New(want)
}
