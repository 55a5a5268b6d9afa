// Package wire holds what the two processes of a sandbox exchange.
//
// Over a [Channel], init begins with a [Hello]. The host sends it a [Spec] and
// then a [Launch], and init ends with an [Exit].
package wire

import (
	"syscall"
	"time"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/sandbox/home"
	"github.com/remit/remit/internal/sandbox/layout"
	"github.com/remit/remit/internal/sandbox/machine"
)

// Resolver is the name server's address inside the sandbox.
const Resolver = "198.18.0.1"

// OpenedFile lies in the scratch folder, and lists what a command that failed has opened. NUL parts the paths.
const OpenedFile = "opened"

// Grace is how long a command has to end after a signal or its time limit.
const Grace = 3 * time.Second

// LeasePoll is how often a lease that has run out is looked at.
const LeasePoll = 20 * time.Millisecond

// Ending returns the signals after which a command has only [Grace] left.
func Ending() []syscall.Signal {
	return []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT}
}

// A Spec is a command and its confinement.
type Spec struct {
	Argv   []string
	Dir    string
	Layout *layout.Layout
	Home   home.Plan
	// CacheDir keeps the private home's caches between runs.
	CacheDir string
	// LayerDir takes what this run changes in those that lie over the host's.
	LayerDir string
	// Tmp, if set, is the host's folder that appears as /tmp.
	Tmp    string
	Limits Limits
	// Hold maps each file that a grant is bound to, to its sum.
	Hold map[string]string
	// WritesOnly leaves reads unwatched.
	WritesOnly bool
	// Reduced accepts the reduced level, on a machine that cannot give the full one.
	Reduced bool
	// MaxLandlock, if set, makes the sandbox work as on a kernel with that ABI.
	MaxLandlock int
}

// Limits bound the command and its descendants together. Zero is no time limit, and the default for the others.
type Limits struct {
	Timeout   time.Duration
	Processes int
	Memory    int64
	// DefaultProcesses and DefaultMemory mark the limits that the host chose, as the policy sets none.
	// The default for memory holds only in a cgroup.
	DefaultProcesses, DefaultMemory bool
	// Scratch bounds the private folders that lie in memory, in bytes.
	Scratch int64
}

// The names of the limits, as the policy spells them.
const (
	Timeout   = "timeout"
	Processes = "processes"
	Memory    = "memory"
)

// A Result is how a command ended. None of its processes is alive.
type Result struct {
	// Status is the exit status, or 128 plus the number of Signal.
	Status int
	Signal string
	// Interrupted is set if the command was told to end.
	Interrupted bool
	// EndDir and LeftBehind are those of [record.Record].
	EndDir     string
	LeftBehind bool
	// Reached names the limits that the command ran into.
	Reached   []string
	Isolation record.Isolation
}

// A StartError means that the command's program did not start.
type StartError struct {
	Message string
	// Status is what a shell would give: 127 if not found, else 126.
	Status int
}

func (e *StartError) Error() string { return e.Message }

// An UnfitError says that the machine, and nothing in the workspace, rules out the full level.
type UnfitError struct {
	Err  error
	Step machine.Step
}

func (e UnfitError) Error() string { return e.Err.Error() }
func (e UnfitError) Unwrap() error { return e.Err }
