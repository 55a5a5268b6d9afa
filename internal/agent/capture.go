package agent

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/remit/remit/internal/action"
	"github.com/remit/remit/internal/gate"
	"github.com/remit/remit/internal/record"
)

// A piped is a command whose streams are a reader and writers.
type piped struct {
	stdin string
	// stderr may be nil, and then goes to stdout.
	stdout, stderr io.Writer
	setup          gate.Setup
	asking         gate.Asking
}

// run takes a through g, and returns once all its output is written.
func (p piped) run(ctx context.Context, g *gate.Gate, a action.Action) (*record.Record, error) {
	var copying sync.WaitGroup
	defer copying.Wait()
	streams := gate.Streams{Setup: p.setup, Asking: p.asking}
	var err error
	drain := func(w io.Writer) *os.File {
		r, end, pipeErr := os.Pipe()
		if err = errors.Join(err, pipeErr); pipeErr == nil {
			copying.Go(func() {
				defer r.Close()
				_, _ = io.Copy(w, r) // The writers here cannot fail.
			})
		}
		return end
	}
	streams.Stdout = drain(p.stdout)
	defer streams.Stdout.Close()
	if streams.Stderr = streams.Stdout; p.stderr != nil {
		streams.Stderr = drain(p.stderr)
		defer streams.Stderr.Close()
	}
	stdin, feed, pipeErr := os.Pipe()
	if err = errors.Join(err, pipeErr); err != nil {
		return nil, err
	}
	defer stdin.Close()
	copying.Go(func() {
		defer feed.Close()
		_, _ = feed.WriteString(p.stdin) // A command need not read it.
	})
	streams.Stdin = stdin
	return g.Run(ctx, a, streams)
}

// A tail keeps the last max bytes written to it.
type tail struct {
	max  int
	data []byte
	cut  bool
}

func (t *tail) Write(p []byte) (int, error) {
	t.data = append(t.data, p...)
	if over := len(t.data) - t.max; over > 0 {
		t.data, t.cut = t.data[over:], true
	}
	return len(p), nil
}

func (t *tail) String() string {
	text := strings.TrimRight(strings.ToValidUTF8(string(t.data), "\uFFFD"), "\n")
	if t.cut {
		return "[earlier output is left out]\n" + text
	}
	return text
}
