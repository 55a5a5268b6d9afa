package tools

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/gate"
)

// Pipes gives a command readers and writers as its streams. A file is handed
// over as it is, and stays its owner's to close.
type Pipes struct {
	// Stdin must be a file, or never block. Nil is empty.
	Stdin io.Reader
	// The writers must not fail. A nil Stderr goes to Stdout.
	Stdout, Stderr io.Writer
}

// Run takes a through g, and returns once all its output is written.
func (p Pipes) Run(ctx context.Context, g *gate.Gate, a action.Action, streams gate.Streams) (_ *record.Record, err error) {
	var pl plumbing
	defer pl.close()
	if streams.Stdin, err = pl.feed(p.Stdin); err != nil {
		return nil, err
	}
	if streams.Stdout, err = pl.drain(p.Stdout); err != nil {
		return nil, err
	}
	if streams.Stderr = streams.Stdout; p.Stderr != nil {
		if streams.Stderr, err = pl.drain(p.Stderr); err != nil {
			return nil, err
		}
	}
	return g.Run(ctx, a, streams)
}

// A Process is a command that its caller talks to.
type Process struct {
	// Stdin and Stdout are the caller's ends of its streams, and the caller's to close.
	Stdin, Stdout *os.File
	// Stop ends it.
	Stop context.CancelFunc
	// Done is closed once it is gone, and Record or Err is set.
	Done   chan struct{}
	Record *record.Record
	Err    error
}

// Start takes a through g in the background.
func Start(ctx context.Context, g *gate.Gate, a action.Action, streams gate.Streams, stderr io.Writer) (*Process, error) {
	stdin, toProcess, inErr := os.Pipe()
	fromProcess, stdout, outErr := os.Pipe()
	if err := errors.Join(inErr, outErr); err != nil {
		for _, file := range []*os.File{stdin, toProcess, fromProcess, stdout} {
			file.Close()
		}
		return nil, err
	}
	ctx, stop := context.WithCancel(ctx)
	p := &Process{Stdin: toProcess, Stdout: fromProcess, Stop: stop, Done: make(chan struct{})}
	go func() {
		defer close(p.Done)
		defer stop()
		defer stdin.Close()
		defer stdout.Close()
		p.Record, p.Err = Pipes{stdin, stdout, stderr}.Run(ctx, g, a, streams)
	}()
	return p, nil
}

// plumbing holds the command's ends of the pipes, and the copying at the other ends.
type plumbing struct {
	ends    []*os.File
	copying sync.WaitGroup
}

func (pl *plumbing) feed(from io.Reader) (*os.File, error) {
	if file, ok := from.(*os.File); ok {
		return file, nil
	}
	if from == nil {
		// Some programs, such as ripgrep, take even an empty pipe for their input.
		null, err := os.Open(os.DevNull)
		pl.ends = append(pl.ends, null)
		return null, err
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	pl.ends = append(pl.ends, r)
	pl.copying.Go(func() {
		defer w.Close()
		_, _ = io.Copy(w, from) // A command need not read it.
	})
	return r, nil
}

func (pl *plumbing) drain(to io.Writer) (*os.File, error) {
	if file, ok := to.(*os.File); ok {
		return file, nil
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	pl.ends = append(pl.ends, w)
	pl.copying.Go(func() {
		defer r.Close()
		_, _ = io.Copy(to, r) // Neither side fails.
	})
	return w, nil
}

func (pl *plumbing) close() {
	for _, end := range pl.ends {
		end.Close()
	}
	pl.copying.Wait()
}
