package project

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/remit/remit/internal/base/safetext"
)

const (
	// gitTimeout bounds each git command, and the wait for a project's turn.
	gitTimeout = 10 * time.Minute
	// maxOutput bounds what a command prints, such as the list of a tree's files.
	maxOutput = 128 << 20
)

var errTooLarge = errors.New("git's output is too large")

// A gitError is git's own failure, as opposed to one in running it.
type gitError struct{ reason string }

func (r gitError) Error() string { return r.reason }

func isGitError(err error) bool { return errors.As(err, new(gitError)) }

// gitErrorIn picks the line of git's messages that names the cause.
func gitErrorIn(messages []byte, fallback string) gitError {
	lines := strings.FieldsFunc(string(messages), func(r rune) bool { return r == '\n' || r == '\r' })
	for _, prefix := range []string{" ! ", "ssh: ", "error: ", "fatal: ", ""} {
		for _, line := range lines {
			if reason, ok := strings.CutPrefix(line, prefix); ok && strings.TrimSpace(reason) != "" {
				return gitError{safetext.Line(fmt.Sprintf("%.300s", strings.Join(strings.Fields(reason), " ")))}
			}
		}
	}
	return gitError{fallback}
}

// isolatedEnv returns the variables under which git, on the host or in a sandbox,
// reads nobody's configuration and reaches no other repository.
func isolatedEnv() []string {
	return []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1", "GIT_ALLOW_PROTOCOL=none", "GIT_NO_REPLACE_OBJECTS=1", "LC_ALL=C"}
}

// A command is one run of git on the host.
type command struct {
	args, env []string
	stdin     io.Reader
	// stdout, if set, takes the output. Otherwise it is returned, up to limit or maxOutput.
	stdout io.Writer
	limit  int
	// held stays open, and so locked, for as long as git lives.
	held *os.File
	// redact, if set, cleans git's messages.
	redact *strings.Replacer
}

func (c command) run(ctx context.Context) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, gitTimeout, fmt.Errorf("git took over %s", gitTimeout))
	defer cancel()
	if c.limit == 0 {
		c.limit = maxOutput
	}
	stdout, stderr := &capped{room: c.limit, full: cancel}, &capped{room: 64 << 10}
	cmd := exec.CommandContext(ctx, "git", slices.Concat([]string{
		"-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false", "-c", "gc.auto=0", "-c", "maintenance.auto=false",
	}, c.args)...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = "/", c.env, c.stdin, stdout, stderr, time.Second
	if c.stdout != nil {
		cmd.Stdout = c.stdout
	}
	if c.held != nil {
		cmd.ExtraFiles = []*os.File{c.held}
	}
	detach(cmd)
	// The signal at the parent's death follows the thread that started git.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err := cmd.Run()
	switch {
	case stdout.over:
		return nil, errTooLarge
	case err == nil, errors.Is(err, exec.ErrWaitDelay): // ssh may leave a shared connection behind.
		return stdout.data, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case cmd.ProcessState != nil && cmd.ProcessState.Exited():
		if c.redact != nil {
			stderr.data = []byte(c.redact.Replace(string(stderr.data)))
		}
		return nil, gitErrorIn(stderr.data, "git: "+err.Error())
	}
	return nil, fmt.Errorf("cannot run git: %w", err)
}

// capped keeps what it has room for, and calls full once there is more.
type capped struct {
	data []byte
	room int
	over bool
	full func()
}

func (c *capped) Write(p []byte) (int, error) {
	n := min(len(p), c.room-len(c.data))
	c.data = append(c.data, p[:n]...)
	if n < len(p) {
		c.over = true
		if c.full != nil {
			c.full()
		}
	}
	return len(p), nil
}

// lines joins items as git reads them from its input.
func lines(items ...string) io.Reader {
	var text bytes.Buffer
	for _, item := range items {
		text.WriteString(item + "\n")
	}
	return &text
}

// fields splits the output of a command with -z.
func fields(out []byte) []string {
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 })
}
