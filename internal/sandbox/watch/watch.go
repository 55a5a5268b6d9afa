//go:build linux

// Package watch answers a command's system calls, from seccomp user notifications.
//
// Call [Filter.Install] on the thread that starts the command, then [Watcher.Serve].
//
// Landlock gives the command no right to change a folder of the host. The
// watcher makes each such change itself, from its own copy of the arguments, and
// hands over the descriptors. So what it judged and recorded is what happened.
//
// It lets other calls go on, after naming those that will be blocked. The command
// can swap a path in between, which gains it nothing: mounts, Landlock and the
// network namespace still answer the call.
package watch

import (
	"net/netip"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/sandbox/approved"
	"github.com/remit/remit/internal/sandbox/guard"
	"github.com/remit/remit/internal/sandbox/held"
	"github.com/remit/remit/internal/sandbox/journal"
	"github.com/remit/remit/internal/sandbox/layout"
)

// A Watcher answers the calls that the filter stops.
type Watcher struct {
	Filter   Filter
	Layout   *layout.Layout
	Journal  *journal.Writer
	Changes  *journal.Recorder
	Guard    *guard.Guard
	Approved *approved.Set
	Held     *held.Set
	Egress   Egress
	// Edits is nil for an ordinary command.
	Edits *Edits
	// Direct holds the private folders in which Landlock lets the command make its own changes.
	Direct []string
	// HostRoot is the root of the host's file system. It tells a masked path
	// from one that does not exist.
	HostRoot int
	// Unmounted is set in a sandbox without namespaces, where the watcher
	// refuses what a mount would.
	Unmounted *Unmounted
	// FirstExec runs once, before the command's program is loaded.
	FirstExec func(pid int) error

	listener int
	handlers map[int32]handler
	proc     int

	threads
	suspectName func(string) bool

	// answering is held while a call is answered, and guards the fields down to mu. Plain reads share it.
	answering sync.RWMutex
	call      *call
	// owned holds the descriptors to close before the reply.
	owned  []int
	umasks umasks
	// holdsUnshown is set once the command may have a folder open that does not show what it holds.
	holdsUnshown bool

	mu sync.Mutex
	// ports and sockets are what has listened inside the sandbox.
	ports   map[uint16]bool
	sockets map[fileID]bool
	bound   map[string]bool
	first   firstProgram
	opened  map[string]bool
	// handedOut holds the inodes of the sockets that the watcher made for the command.
	handedOut map[uint64]bool
	// listened spares a command without servers the search for them.
	listened atomic.Bool
	// selfConfined is set once a program has given itself Landlock rules.
	selfConfined atomic.Bool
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
	// anew is set when what the call names has been replaced, and again is closed when a call that must wait can go on.
	anew  bool
	again <-chan struct{}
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
	w.handedOut, w.handlers = map[uint64]bool{}, map[int32]handler{}
	if w.proc, err = unix.Open("/proc", unix.O_PATH|unix.O_CLOEXEC, 0); err != nil {
		return err
	}
	wakeOnSameCPU(listener)
	for _, rule := range slices.Backward(w.Filter.rules()) {
		w.handlers[int32(rule.nr)] = rule.handle
	}
	return w.serveOnThreads()
}

// Stop returns once no call is being answered, and none will be.
func (w *Watcher) Stop() {
	w.answering.Lock()
	unix.Umask(0o077)
}

// answer replies to c. A call that has to wait gets a thread of its own, so that it holds up no other.
func (w *Watcher) answer(c *call) {
	handle := w.handlers[c.nr]
	if handle == nil || c.arch != nativeArch {
		handle = refuseFeature("foreign system calls", "only this machine's 64-bit system calls are allowed", unix.ENOSYS)
	}
	w.answering.Lock()
	w.call = c
	w.Held.Sync(true)
	a := handle(w, c)
	for a.anew {
		a = handle(w, c)
	}
	// A file cannot be executed while the watcher still has it open for writing.
	for _, fd := range w.owned {
		unix.Close(fd)
	}
	w.owned = w.owned[:0]
	w.Held.Sync(false)
	w.answering.Unlock()
	switch {
	case a.again != nil:
		go w.answerAgain(*c, a.again)
	case !a.later:
		respond(w.listener, c.id, a)
	}
}

func (w *Watcher) answerAgain(c call, ready <-chan struct{}) {
	<-ready
	if err := w.actAsCommand(); err != nil {
		respond(w.listener, c.id, result(err))
	} else if waiting(w.listener, c.id) {
		w.answer(&c)
	}
}

// actAsCommand leaves this goroutine's thread no capability over files, so that
// its calls fail where the command's would. The thread ends with the goroutine.
func (w *Watcher) actAsCommand() error {
	runtime.LockOSThread()
	kept := uint32(1 << unix.CAP_SYS_PTRACE)
	if w.Unmounted == nil {
		kept |= 1<<unix.CAP_SYS_ADMIN | 1<<unix.CAP_NET_ADMIN // They count in the sandbox's namespaces alone.
	}
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return err
	}
	sets[0].Effective &= kept
	sets[1].Effective = 0
	return unix.Capset(&header, &sets[0])
}

// own closes fd before the present call gets its reply.
func (w *Watcher) own(fd int, err error) (int, error) {
	if err == nil {
		w.owned = append(w.owned, fd)
	}
	return fd, err
}

// SelfConfined reports whether a program gave itself Landlock rules, which do not bind the watcher.
func (w *Watcher) SelfConfined() bool { return w.selfConfined.Load() }

func (w *Watcher) restrictSelf(*call) answer {
	w.selfConfined.Store(true)
	return proceed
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
