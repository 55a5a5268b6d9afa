// Package sandbox confines one command, with namespaces, Landlock and seccomp.
//
// [Start] runs the program remit-init as the first process of new namespaces.
// Then call [Sandbox.Configure] and [Sandbox.Run]. This package is the host's side,
// which holds the egress and the real terminal, and package inside is init's.
//
// docs/sandbox.md says what is not protected, and docs/levels.md what is left
// without namespaces.
package sandbox

import (
	"context"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/sandbox/egress"
	"github.com/remit/remit/internal/sandbox/githelper"
	"github.com/remit/remit/internal/sandbox/wire"
)

// The types that the host and init exchange.
type (
	// A Spec is a command and its confinement.
	Spec = wire.Spec
	// Limits bound the command and its descendants together.
	Limits = wire.Limits
	// A StartError means that the command's program did not start.
	StartError = wire.StartError
)

// A Result is how a command ended, and what the sandbox saw that may explain it.
type Result struct {
	wire.Result
	// Opened holds, after a failure, the project's files that the command read, and what it missed in its home.
	Opened []string
	// HomeFiles holds the files that it wrote to its private home, which are gone.
	HomeFiles []string
	// Unanswered holds the places that it was free to reach, and did not.
	Unanswered []record.Difference
	// ScratchFull is set if its private folders had no space left.
	ScratchFull bool
}

// The names of the limits, and two spans of time. Package wire explains them.
const (
	Timeout   = wire.Timeout
	Processes = wire.Processes
	Memory    = wire.Memory
	Grace     = wire.Grace
	LeasePoll = wire.LeasePoll
)

// Ending returns the signals after which a command has only [Grace] left.
func Ending() []syscall.Signal { return wire.Ending() }

// Files are what a sandbox inherits.
type Files struct {
	Stdin, Stdout, Stderr *os.File
	// Journal takes what the watcher notes, and Folder what it saves.
	Journal, Folder *os.File
}

// A Terminal is the user's, which can be taken from the command for a question.
type Terminal interface {
	// Borrow shows nothing of the command and sends it no key while use runs.
	// use reads typed lines from a clean screen of so many rows.
	Borrow(ctx context.Context, use func(screen io.ReadWriter, rows int) error) error
	// Closed reports whether the command is gone, and the terminal as it was before.
	Closed() bool
}

// An EditRecorder notes a running command's changes apart from those of its run.
type EditRecorder interface {
	BeginEdits(journal, folder *os.File) error
	// EndEdits reports whether it has listed the changes. Without force, it does not while a file is being written.
	EndEdits(force bool) bool
}

// Host is what a running sandbox is connected to.
type Host struct {
	Files
	Egress  *egress.Egress
	Publish []*egress.Published
	// Ports holds remit's own servers on the sandbox's loopback. It may be nil.
	Ports *Ports
	// SessionPorts, if set, is the folder through which the runs of a session reach each other's servers.
	SessionPorts string
	// Git, if set, serves a connection to [githelper.Address].
	Git *githelper.Server
	// Listening is told of each TCP port on which the command listens.
	Listening func(port uint16)
	// Confined is told of the isolation as the command starts, where [Spec.Reduced] is set.
	Confined func(record.Isolation)
	// Signals are passed to the command.
	Signals <-chan os.Signal
	// Lend, if set, is given the user's terminal, should the command be joined to it.
	Lend func(Terminal)
	// MayEdit, if set, decides on each path that the command is about to change on the host.
	// Before it says yes, it has had init begin a record, which only it ends.
	MayEdit func(ctx context.Context, path string, init EditRecorder) bool
	// Lease, if set, says how much longer the command may run before it is frozen.
	Lease func() time.Duration
}
