//go:build linux

package terminal

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// settleTime is how long the keyboard must be silent before a question takes keys.
// What comes sooner was typed for the command, or is the terminal's reply to it.
const settleTime = 400 * time.Millisecond

// Borrow shows nothing of the command and sends it no key while use runs. use
// gets a clean screen of so many rows, from which it reads typed lines. A read
// gives [io.EOF] after Ctrl-C or Ctrl-D, and fails once ctx ends.
//
// It needs a Relay that was made to be borrowed, in the foreground.
func (r *Relay) Borrow(ctx context.Context, use func(screen io.ReadWriter, rows int) error) error {
	r.showing.Lock()
	defer r.showing.Unlock()
	if r.Closed() || r.in < 0 || !r.take() {
		return errors.New("remit does not have the terminal")
	}
	size, err := unix.IoctlGetWinsize(r.in, unix.TIOCGWINSZ)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(r.closing, cancel)()
	s := &screen{ctx: ctx, out: r.out, keys: make(chan []byte)}
	r.borrower.Store(s)
	defer r.borrower.Store(nil)

	if _, err := io.WriteString(r.out, r.modes.leave()); err != nil {
		return err
	}
	if err = s.settle(); err == nil {
		err = use(s, int(size.Row))
	}
	_, _ = io.WriteString(r.out, r.modes.resume()) // It fails only after a hang-up.
	if r.modes.alternate {
		r.provokeRedraw(*size)
	}
	return err
}

// Closed reports whether [Relay.Close] has been called.
func (r *Relay) Closed() bool { return r.closing.Err() != nil }

// provokeRedraw changes the size for a moment, as the terminal keeps no copy of the alternate screen.
func (r *Relay) provokeRedraw(size unix.Winsize) {
	size.Col--
	_ = unix.IoctlSetWinsize(r.masterFD, unix.TIOCSWINSZ, &size) // It fails only after a hang-up.
	time.Sleep(settleTime)
	r.Resize()
}

// A screen is the user's raw terminal while it is borrowed.
type screen struct {
	ctx  context.Context //nolint:containedctx // Read takes none.
	out  io.Writer
	keys chan []byte
	editor
}

func (s *screen) give(keys []byte) {
	select {
	case s.keys <- bytes.Clone(keys):
	case <-s.ctx.Done():
	}
}

func (s *screen) settle() error {
	for {
		select {
		case <-s.keys:
		case <-time.After(settleTime):
			return nil
		case <-s.ctx.Done():
			return context.Cause(s.ctx)
		}
	}
}

func (s *screen) Write(text []byte) (int, error) {
	_, err := s.out.Write(bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n")))
	return len(text), err
}

// Read returns one line. Keys that come with its end are dropped, so that they cannot answer the next question.
func (s *screen) Read(p []byte) (int, error) {
	for {
		select {
		case <-s.ctx.Done():
			return 0, context.Cause(s.ctx)
		case keys := <-s.keys:
			line, err := s.edit(keys, s.out)
			if line != "" || err != nil {
				return copy(p, line), err
			}
		}
	}
}

// An editor makes lines of keys. It drops escape sequences, with the line so
// far: they are the only way in which output can make a terminal send text.
type editor struct {
	line  []byte
	state editorState
}

type editorState int

const (
	inText editorState = iota
	afterEscape
	inSequence
	inString
)

const maxLine = 64

// edit returns a line, with its newline, once Enter has been pressed.
func (e *editor) edit(keys []byte, echo io.Writer) (line string, err error) {
	const ctrlC, ctrlD, backspace, ctrlU, escape, del = 0x03, 0x04, 0x08, 0x15, 0x1b, 0x7f
	erase := func(n int) {
		e.line = e.line[:len(e.line)-n]
		_, _ = echo.Write(bytes.Repeat([]byte("\b \b"), n))
	}
	for _, key := range keys {
		switch {
		case key == ctrlC || key == ctrlD:
			return "", io.EOF
		case key == escape:
			erase(len(e.line))
			e.state = afterEscape
		case e.state != inText:
			e.skip(key)
		case key == '\r' || key == '\n':
			line, e.line = string(e.line)+"\n", nil
			_, err := io.WriteString(echo, "\r\n")
			return line, err
		case key == backspace || key == del:
			erase(min(1, len(e.line)))
		case key == ctrlU:
			erase(len(e.line))
		case key >= ' ' && len(e.line) < maxLine:
			// A byte that is not ASCII may begin a reply too, and spoils the line.
			if key > del {
				key = '?'
			}
			e.line = append(e.line, key)
			_, _ = echo.Write([]byte{key})
		}
	}
	if e.state == afterEscape && len(keys) == 1 {
		e.state = inText // The Escape key itself.
	}
	return "", nil
}

func (e *editor) skip(key byte) {
	const bell = 0x07
	switch {
	case e.state == afterEscape && (key == '[' || key == 'O'):
		e.state = inSequence
	case e.state == afterEscape && bytes.IndexByte([]byte("]P^_X"), key) >= 0:
		e.state = inString
	case e.state == afterEscape, e.state == inSequence && key >= '@', e.state == inString && key == bell:
		e.state = inText
	}
}

// DiscardInput drops what was typed at tty, and what the terminal is still sending in reply to a command.
func DiscardInput(tty *os.File) {
	time.Sleep(settleTime)
	_ = unix.IoctlSetInt(int(tty.Fd()), unix.TCFLSH, unix.TCIFLUSH) // It fails only after a hang-up.
}
