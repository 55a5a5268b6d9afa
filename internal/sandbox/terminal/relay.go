//go:build linux

package terminal

import (
	"bytes"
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
	// suspendKey is set once the user has typed Ctrl-Z.
	suspendKey atomic.Bool

	mu sync.Mutex
	// saved holds the user's modes while the terminal is raw.
	saved *unix.Termios
}

// NewRelay takes over master, and starts to copy keys and output.
func NewRelay(master int, stdin, stdout, stderr *os.File) (*Relay, error) {
	stop, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err := errors.Join(err, unix.SetNonblock(master, true)); err != nil {
		return nil, err
	}
	r := &Relay{master: os.NewFile(uintptr(master), "terminal"), masterFD: master, in: -1, stop: stop}
	for _, f := range []*os.File{stdin, stderr, stdout} {
		if isTerminal(int(f.Fd())) {
			r.out = f
		}
	}
	if isTerminal(int(stdin.Fd())) {
		r.in, r.rawOutput = int(stdin.Fd()), r.out == stdout
		r.take()
		r.copying.Go(r.copyKeys)
	}
	r.copying.Go(func() {
		// If the user's terminal is gone, the command must not wait for it.
		_, _ = io.Copy(struct{ io.Writer }{r.out}, struct{ io.Reader }{r.master})
		_, _ = io.Copy(io.Discard, r.master)
	})
	return r, nil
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

func (r *Relay) restore() {
	if r.saved != nil {
		_ = unix.IoctlSetTermios(r.in, unix.TCSETS, r.saved) // It fails only after a hang-up.
		r.saved = nil
	}
}

func (r *Relay) copyKeys() {
	const backgroundPoll, ctrlZ = 200, 0x1a // A shell's fg sends a running job no signal.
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
		r.suspendKey.Store(bytes.IndexByte(buf[:n], ctrlZ) >= 0)
		if _, err := r.master.Write(buf[:n]); err != nil {
			return
		}
	}
}

// Resize gives the command's terminal the size of the user's.
func (r *Relay) Resize() {
	_ = copySize(int(r.out.Fd()), r.masterFD) // It fails only after a hang-up.
}

// Suspend hands the terminal back and stops remit, until the shell continues it.
// The rest of remit's job stops too if the user asked: the command cannot cause that.
func (r *Relay) Suspend() {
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
	_, _ = unix.Write(r.stop, []byte{1, 0, 0, 0, 0, 0, 0, 0}) // An eventfd takes any first count.
	_ = r.master.SetWriteDeadline(time.Now())                 // It ends a write that nobody reads.
	r.copying.Wait()
	r.restore()
	r.master.Close()
	unix.Close(r.stop)
}
