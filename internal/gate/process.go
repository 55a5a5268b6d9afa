package gate

import (
	"context"
	"errors"
	"os"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
)

// A Process is an action that goes through the gate in the background.
type Process struct {
	// Stop ends it.
	Stop context.CancelFunc
	// Done is closed once it is gone, and Record and Err hold the results of [Gate.Run].
	Done   chan struct{}
	Record *record.Record
	Err    error
	// Stdin and Stdout are set by [Gate.StartPiped], and are the caller's to close.
	Stdin, Stdout *os.File
}

// Start calls [Gate.Run] in the background, and then closes files.
func (g *Gate) Start(ctx context.Context, a action.Action, streams Streams, files ...*os.File) *Process {
	ctx, stop := context.WithCancel(ctx)
	p := &Process{Stop: stop, Done: make(chan struct{})}
	go func() {
		defer close(p.Done)
		defer stop()
		p.Record, p.Err = g.Run(ctx, a, streams)
		closeAll(files...)
	}()
	return p
}

// StartPiped starts a command that its caller talks to, through the process's Stdin and Stdout.
func (g *Gate) StartPiped(ctx context.Context, a action.Action, streams Streams) (*Process, error) {
	stdin, toProcess, inErr := os.Pipe()
	fromProcess, stdout, outErr := os.Pipe()
	if err := errors.Join(inErr, outErr); err != nil {
		closeAll(stdin, toProcess, fromProcess, stdout)
		return nil, err
	}
	streams.Stdin, streams.Stdout = stdin, stdout
	p := g.Start(ctx, a, streams, stdin, stdout)
	p.Stdin, p.Stdout = toProcess, fromProcess
	return p, nil
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		file.Close()
	}
}
