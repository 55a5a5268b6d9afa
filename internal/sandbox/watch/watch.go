//go:build linux

// Package watch explains a sandbox: it names what is blocked and notes what is
// about to change, from seccomp user notifications.
//
// Call [Install] on the thread that starts the command, then [Watcher.Serve].
//
// The command can swap a path after the watcher has read it, so letting a call
// through grants nothing: mounts, Landlock and the network namespace still
// answer it. Where they cannot, the watcher makes the call itself from its own
// copy, or the guard checks afterwards.
package watch

import (
	"net/netip"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/sandbox/guard"
	"github.com/remit/remit/internal/sandbox/hold"
	"github.com/remit/remit/internal/sandbox/journal"
	"github.com/remit/remit/internal/sandbox/layout"
)

// A Watcher answers the calls that the filter stops.
type Watcher struct {
	Layout  *layout.Layout
	Journal *journal.Writer
	Guard   *guard.Guard
	Held    *hold.Set
	Egress  Egress
	// HostRoot is the root of the host's file system. It tells a masked path
	// from one that does not exist.
	HostRoot int
	// ProxyConnect is set where Landlock does not cover Unix sockets.
	ProxyConnect bool
	// Unmounted is set in a sandbox without namespaces, where the watcher
	// refuses what a mount would.
	Unmounted *Unmounted
	// FirstExec runs once, before the command's program is loaded.
	FirstExec func(pid int) error

	listener int
	// call is the one being answered.
	call call
	proc int
	buf  [unix.PathMax]byte
	// holdsUnshown is set once the command may have a folder open that does not show what it holds.
	holdsUnshown bool
	suspectName  func(string) bool

	mu sync.Mutex
	// ports and sockets are what has listened inside the sandbox.
	ports   map[uint16]bool
	sockets map[fileID]bool
	bound   map[string]bool
	first   firstProgram
	// handedOut holds the inodes of the sockets that the watcher made for the command.
	handedOut map[uint64]bool
	// listened spares a command without servers the search for them.
	listened atomic.Bool
}

// Egress is the way out of the sandbox's network namespace.
type Egress interface {
	// Open asks for a connection to dest. On success, whatever next connects
	// to the listening socket is relayed there.
	Open(dest netip.AddrPort, listener int) unix.Errno
	// Datagram reports a datagram that could not leave.
	Datagram(dest netip.AddrPort)
	// Listening reports a TCP server inside.
	Listening(port uint16)
}

// An answer is the watcher's reply to a call.
type answer struct {
	// proceed leaves the call to the kernel. Otherwise it returns errno.
	proceed bool
	errno   unix.Errno
	// value is the result of a call that the watcher made itself.
	value int64
	// later is set when a goroutine will reply.
	later bool
}

var proceed = answer{proceed: true}

func result(err error) answer {
	if err == nil {
		return answer{}
	}
	return answer{errno: errnoOf(err)}
}

// Serve answers calls until the listener fails.
func (w *Watcher) Serve(listener int) (err error) {
	w.listener, w.suspectName = listener, w.Layout.SuspectNames()
	w.ports, w.sockets, w.bound = map[uint16]bool{}, map[fileID]bool{}, map[string]bool{}
	if w.proc, err = unix.Open("/proc", unix.O_PATH|unix.O_CLOEXEC, 0); err != nil {
		return err
	}
	wakeOnSameCPU(listener)
	handlers := map[int32]handler{}
	for _, rule := range rules(true) {
		handlers[int32(rule.nr)] = rule.handle
	}
	if w.Unmounted != nil {
		w.handedOut = map[uint64]bool{}
		for _, rule := range unmountedRules() {
			handlers[int32(rule.nr)] = rule.handle
		}
	}
	c := &w.call
	for yielded := time.Now(); ; {
		// Go takes the processor from a goroutine that never yields, and then polls so often that it costs a tenth.
		if time.Since(yielded) > 4*time.Millisecond {
			runtime.Gosched()
			yielded = time.Now()
		}
		ok, err := receive(listener, c)
		if !ok {
			return err
		}
		if err := w.Held.Check(); err != nil {
			return err // The caller waits until it is killed.
		}
		handle := handlers[c.nr]
		if handle == nil || c.arch != nativeArch {
			handle = refuseFeature("foreign system calls", "only this machine's 64-bit system calls are allowed", unix.ENOSYS)
		}
		if a := handle(w, c); !a.later {
			respond(listener, c.id, a)
		}
	}
}

// block names a refusal, unless the caller has gone on: its memory may then have held anything.
func (w *Watcher) block(kind record.Kind, target, restriction, need string) {
	if waiting(w.listener, w.call.id) {
		w.Journal.Block(record.Block{Kind: kind, Target: target, Restriction: restriction, Need: need})
	}
}

func refuseFeature(name, why string, errno unix.Errno) handler {
	return func(w *Watcher, _ *call) answer {
		w.block(record.Limit, name, why, "")
		return answer{errno: errno}
	}
}
