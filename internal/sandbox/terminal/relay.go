//go:build linux

package terminal

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// A Relay joins the user's terminal to the command's.
type Relay struct {
	master   *os.File
	masterFD int
	// in is the user's terminal if it is standard input, else -1.
	in        int
	out       *os.File
	rawOutput bool
	// stop is an eventfd that ends the reading of keys.
	stop    int
	copying sync.WaitGroup
	// These are set while the user's latest keys hold Ctrl-Z, or Ctrl-C.
	suspendKey, interruptKey atomic.Bool

	// showing is held to write to the user's terminal, and guards modes. Those are nil unless it can be borrowed.
	showing  sync.Mutex
	modes    *modes
	borrower atomic.Pointer[screen]
	closing  context.Context //nolint:containedctx // It ends a Borrow.
	close    context.CancelFunc

	mu sync.Mutex
	// saved holds the user's modes while the terminal is raw.
	saved *unix.Termios
	// provisional holds the first modes of a background job's terminal. They
	// were copied from the shell's line editor, and suit no command.
	provisional *unix.Termios
}

// NewRelay takes over master, and starts to copy keys and output. lendable allows [Relay.Borrow].
func NewRelay(master int, stdin, stdout, stderr *os.File, lendable bool) (*Relay, error) {
	stop, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err := errors.Join(err, unix.SetNonblock(master, true)); err != nil {
		return nil, err
	}
	r := &Relay{master: os.NewFile(uintptr(master), "terminal"), masterFD: master, in: -1, stop: stop}
	r.closing, r.close = context.WithCancel(context.Background())
	if lendable {
		r.modes = new(modes)
	}
	for _, f := range []*os.File{stdin, stderr, stdout} {
		if isTerminal(int(f.Fd())) {
			r.out = f
		}
	}
	if isTerminal(int(stdin.Fd())) {
		r.in, r.rawOutput = int(stdin.Fd()), r.out == stdout
		if !r.take() {
			r.provisional, _ = unix.IoctlGetTermios(master, unix.TCGETS) // Without them, the modes stay.
		}
		r.copying.Go(r.copyKeys)
	}
	r.copying.Go(func() {
		// If the user's terminal is gone, the command must not wait for it.
		_, _ = io.Copy(display{r}, struct{ io.Reader }{r.master})
		_, _ = io.Copy(io.Discard, r.master)
	})
	return r, nil
}

// A display writes the command's output to the user's terminal.
type display struct{ *Relay }

func (d display) Write(output []byte) (int, error) {
	d.showing.Lock()
	defer d.showing.Unlock()
	shown := output
	if d.modes != nil {
		shown = d.modes.follow(output)
	}
	_, err := d.out.Write(shown)
	return len(output), err
}

// take makes the user's terminal raw, unless remit is a background job.
func (r *Relay) take() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if group, err := unix.IoctlGetInt(r.in, unix.TIOCGPGRP); err == nil && group != unix.Getpgrp() {
		return false
	}
	if r.saved != nil {
		return true
	}
	saved, err := unix.IoctlGetTermios(r.in, unix.TCGETS)
	if err != nil {
		return false
	}
	r.replaceProvisional(*saved)
	raw := *saved
	raw.Iflag &^= unix.IGNBRK | unix.BRKINT | unix.PARMRK | unix.ISTRIP | unix.INLCR | unix.IGNCR | unix.ICRNL | unix.IXON
	raw.Lflag &^= unix.ECHO | unix.ECHONL | unix.ICANON | unix.ISIG | unix.IEXTEN
	raw.Cc[unix.VMIN], raw.Cc[unix.VTIME] = 1, 0
	if r.rawOutput {
		raw.Oflag &^= unix.OPOST
	}
	if unix.IoctlSetTermios(r.in, unix.TCSETS, &raw) == nil {
		r.saved = saved
	}
	return r.saved != nil
}

// replaceProvisional leaves alone a command that has set its own modes.
func (r *Relay) replaceProvisional(modes unix.Termios) {
	if r.provisional == nil {
		return
	}
	if now, err := unix.IoctlGetTermios(r.masterFD, unix.TCGETS); err == nil && *now == *r.provisional {
		modes.Oflag = now.Oflag
		_ = unix.IoctlSetTermios(r.masterFD, unix.TCSETS, &modes) // It fails only after a hang-up.
	}
	r.provisional = nil
}

func (r *Relay) restore() {
	if r.saved != nil {
		_ = unix.IoctlSetTermios(r.in, unix.TCSETS, r.saved) // It fails only after a hang-up.
		r.saved = nil
	}
}

func (r *Relay) copyKeys() {
	const backgroundPoll, ctrlC, ctrlZ = 200, 0x03, 0x1a // A shell's fg sends a running job no signal.
	buf := make([]byte, 4096)
	for {
		fds, timeout := []unix.PollFd{{Fd: int32(r.stop), Events: unix.POLLIN}}, backgroundPoll
		if r.take() {
			fds, timeout = append(fds, unix.PollFd{Fd: int32(r.in), Events: unix.POLLIN}), -1
		}
		if n, _ := unix.Poll(fds, timeout); n <= 0 {
			continue
		} else if fds[0].Revents != 0 {
			return
		} else if !r.take() {
			continue
		}
		n, err := unix.Read(r.in, buf)
		if errors.Is(err, unix.EINTR) || errors.Is(err, unix.EAGAIN) {
			continue
		} else if n <= 0 {
			return
		}
		if borrower := r.borrower.Load(); borrower != nil {
			borrower.give(buf[:n])
			continue
		}
		r.suspendKey.Store(bytes.IndexByte(buf[:n], ctrlZ) >= 0)
		r.interruptKey.Store(bytes.IndexByte(buf[:n], ctrlC) >= 0)
		if _, err := r.master.Write(buf[:n]); err != nil {
			return
		}
	}
}

// Interrupted reports whether the user's last keys held Ctrl-C. A nil Relay has seen none.
func (r *Relay) Interrupted() bool { return r != nil && r.interruptKey.Load() }

// Resize gives the command's terminal the size of the user's.
func (r *Relay) Resize() {
	_ = copySize(int(r.out.Fd()), r.masterFD) // It fails only after a hang-up.
}

// Suspend hands the terminal back and stops remit, until the shell continues it.
// The rest of remit's job stops too if the user asked: the command cannot cause that.
func (r *Relay) Suspend() {
	r.showing.Lock() // A question is finished first.
	defer r.showing.Unlock()
	r.mu.Lock()
	r.restore()
	stop(r.suspendKey.Swap(false))
	r.mu.Unlock()
	if r.in >= 0 {
		r.take()
	}
	r.Resize()
}

// Close shows the rest of the output and restores the user's terminal. The
// command must be dead. A nil Relay does nothing.
func (r *Relay) Close() {
	if r == nil {
		return
	}
	r.close()
	_, _ = unix.Write(r.stop, []byte{1, 0, 0, 0, 0, 0, 0, 0}) // An eventfd takes any first count.
	_ = r.master.SetWriteDeadline(time.Now())                 // It ends a write that nobody reads.
	r.copying.Wait()
	r.showing.Lock()
	defer r.showing.Unlock()
	if r.modes != nil {
		_, _ = io.WriteString(r.out, r.modes.clear()) // It fails only after a hang-up.
	}
	r.restore()
	r.master.Close()
	unix.Close(r.stop)
}
