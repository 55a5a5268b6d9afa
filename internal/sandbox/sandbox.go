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
	// A Result is how a command ended.
	Result = wire.Result
	// A StartError means that the command's program did not start.
	StartError = wire.StartError
)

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
	// Lease, if set, says how much longer the command may run before it is frozen.
	Lease func() time.Duration
}
