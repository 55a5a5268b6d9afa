package sandbox

import (
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/remit/remit/internal/sandbox/terminal"
	"github.com/remit/remit/internal/sandbox/wire"
)

// ForwardedSignals catches the signals that a command line passes to its
// command, for [Host.Signals]. One that is ignored, as under nohup, stays so.
func ForwardedSignals() <-chan os.Signal {
	signals := make(chan os.Signal, 8)
	for _, sig := range slices.Concat(Ending(), []syscall.Signal{syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGWINCH, syscall.SIGTSTP}) {
		if !signal.Ignored(sig) {
			signal.Notify(signals, sig)
		}
	}
	return signals
}

func (r *run) forward(sig syscall.Signal) {
	switch {
	case sig == syscall.SIGWINCH && r.terminal != nil:
		r.terminal.Resize()
	case sig == syscall.SIGTSTP && r.terminal == nil:
		r.signal(sig)
		terminal.StopSelf()
		r.signal(syscall.SIGCONT)
	default:
		r.signal(sig)
	}
}

func (r *run) signal(sig syscall.Signal) {
	_ = r.channel.Send(wire.Message{Kind: wire.MsgSignal, Signal: sig}) // If init is gone, serve learns of it.
}

// DiscardInput drops what a terminal has sent so far, before a question that follows a command.
func DiscardInput(tty *os.File) { terminal.DiscardInput(tty) }
