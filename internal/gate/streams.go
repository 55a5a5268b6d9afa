package gate

import (
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"sync"
	"time"

	"github.com/remit/remit/internal/sandbox/egress"
)

// Streams connects a command to its caller.
type Streams struct {
	// A nil stream is the null device. A file is handed over as it is, and stays
	// its owner's to close. One writer for both outputs gets them in order.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Signals are passed to the command.
	Signals <-chan os.Signal
	// Publish holds the host's ports that lead into the sandbox.
	Publish []*egress.Published
	Asking
	Setup Setup

	// stdin, stdout and stderr are what the command gets, set by [pipes.connect].
	stdin, stdout, stderr *os.File
}

// A StreamError is the failure of a reader or writer that a command was given.
// The command saw its input end, or its output break.
type StreamError struct {
	// Stream is "stdin", "stdout" or "stderr".
	Stream string
	Err    error
}

func (e *StreamError) Error() string { return fmt.Sprintf("the command's %s: %v", e.Stream, e.Err) }
func (e *StreamError) Unwrap() error { return e.Err }

// stdinTimeout is how long a Read of the caller's input is waited for once the command is over.
const stdinTimeout = 100 * time.Millisecond

// pipes copies between a command's files and the caller's readers and writers.
type pipes struct {
	// ends are the command's.
	ends      []*os.File
	outputs   sync.WaitGroup
	inputDone chan struct{}

	mu  sync.Mutex
	err error
}

func (p *pipes) connect(s *Streams) (err error) {
	if s.stdin, err = p.input(s.Stdin); err != nil {
		return err
	}
	if s.stdout, err = p.output("stdout", s.Stdout); err != nil {
		return err
	}
	if reflect.ValueOf(s.Stderr).Comparable() && s.Stderr == s.Stdout {
		s.stderr = s.stdout
		return nil
	}
	s.stderr, err = p.output("stderr", s.Stderr)
	return err
}

func (p *pipes) input(from io.Reader) (*os.File, error) {
	switch from := from.(type) {
	case nil:
		// Some programs, such as ripgrep, take even an empty pipe for their input.
		return p.null(os.O_RDONLY)
	case *os.File:
		return from, nil
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	p.ends = append(p.ends, r)
	p.inputDone = make(chan struct{})
	go func() {
		defer close(p.inputDone)
		defer w.Close()
		_, err := io.Copy(w, from)
		// A command need not read its input, so failing to write is no failure.
		pathErr, ok := errors.AsType[*os.PathError](err)
		if !ok || pathErr.Op != "write" {
			p.fail("stdin", err)
		}
	}()
	return r, nil
}

func (p *pipes) output(name string, to io.Writer) (*os.File, error) {
	switch to := to.(type) {
	case nil:
		return p.null(os.O_WRONLY)
	case *os.File:
		return to, nil
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	p.ends = append(p.ends, w)
	p.outputs.Go(func() {
		defer r.Close()
		_, err := io.Copy(to, r)
		p.fail(name, err)
	})
	return w, nil
}

func (p *pipes) null(flag int) (*os.File, error) {
	null, err := os.OpenFile(os.DevNull, flag, 0)
	if err == nil {
		p.ends = append(p.ends, null)
	}
	return null, err
}

func (p *pipes) fail(stream string, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err != nil && p.err == nil {
		p.err = &StreamError{stream, err}
	}
}

// close returns once all output is written, with the first failure of a reader or writer.
func (p *pipes) close() error {
	for _, end := range p.ends {
		end.Close()
	}
	p.outputs.Wait()
	if p.inputDone != nil {
		select {
		case <-p.inputDone:
		case <-time.After(stdinTimeout):
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.err
}
