//go:build linux

// Package inside is the sandbox's init: the first process of the new namespaces.
//
// [Main] mounts the layout, starts the command, watches it and outlives all of it.
package inside

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/base/release"
	"github.com/remit/remit/internal/sandbox/approved"
	"github.com/remit/remit/internal/sandbox/guard"
	"github.com/remit/remit/internal/sandbox/held"
	"github.com/remit/remit/internal/sandbox/journal"
	"github.com/remit/remit/internal/sandbox/mounts"
	"github.com/remit/remit/internal/sandbox/watch"
	"github.com/remit/remit/internal/sandbox/wire"
)

// Main does a sandbox's work and exits.
func Main() {
	bare := len(os.Args) == 4 && os.Args[1] == wire.WithoutNamespaces
	if !bare && (len(os.Args) != 4 || os.Getpid() != 1) {
		fmt.Fprintf(os.Stderr, "remit-init %s is started by remit, for each sandbox: see remit --help\n", release.Version())
		os.Exit(2)
	}
	_ = writeSetting("/proc/self/comm", "remit-init") // Otherwise ps shows the number of InitFD.
	// When memory runs out, the kernel is to kill the command before anything else of the user's.
	_ = writeSetting("/proc/self/oom_score_adj", "1000") // Only a read-only /proc refuses it.
	ch, err := wire.NewChannel(wire.ChannelFD)
	if err != nil || ch.Send(wire.Message{Kind: wire.MsgHello, Hello: wire.OwnHello()}) != nil {
		os.Exit(1)
	}
	in := &state{host: hostLink{channel: ch}, failed: make(chan error, 3), bare: bare}
	var end wire.Exit
	end.Result, err = in.run()
	if err = errors.Join(err, in.removePrivate()); err != nil && !errors.As(err, &end.NotStart) {
		end.Failure = err.Error()
		end.Unfit = unfitCause(err)
	}
	_ = ch.Send(wire.Message{Kind: wire.MsgExit, Exit: &end}) // If the host is gone, the journal has it all.
}

// state is what init knows.
type state struct {
	Spec wire.Spec
	wire.Launch
	host hostLink
	// cgroups are the files through which the command joins its cgroups.
	cgroups []int
	// hostRoot and folder are the descriptors of the host's root and of the run's folder.
	hostRoot, folder int
	landlock         int
	table            *mounts.Table
	journal          *journal.Writer
	changes          *journal.Recorder
	approved         *approved.Set
	// tty is the command's terminal, or -1; stdio is what it inherits.
	tty   int
	stdio []uintptr
	// failed gets the reason why the watcher or the guard gave up.
	failed chan error
	// taskLimit is RLIMIT_NPROC, where that holds the process limit.
	taskLimit int
	// bare is set at the reduced level, which has no namespaces. Then table is nil,
	// and private is the folder on disk that holds the home and TMPDIR.
	bare    bool
	private string
}

func (in *state) run() (wire.Result, error) {
	if err := in.prepare(); err != nil {
		return wire.Result{}, fmt.Errorf("cannot set up the sandbox: %w", err)
	}
	if sig := in.awaitLease(); sig != 0 {
		return wire.Result{Status: 128 + int(sig), Interrupted: true}, nil
	}
	var err error
	if in.approved, err = approved.Take(in.table, in.Spec.Hold); err != nil {
		return wire.Result{}, err
	}
	hidden := &guard.Guard{Layout: in.Spec.Layout, Table: in.table}
	copies := &held.Set{Layout: in.Spec.Layout, Changes: in.changes, Run: in.changes, Table: in.table, Dir: in.private + "/held", Eager: in.Spec.WritesOnly}
	if in.table != nil {
		copies.Dir = in.table.ScratchPath("held")
	}
	watcher := &watch.Watcher{
		Filter: in.filter(), Layout: in.Spec.Layout, Direct: in.Spec.Layout.Direct(),
		Journal: in.journal, Changes: in.changes, Guard: hidden, Held: copies, Approved: in.approved, Egress: &in.host,
		HostRoot: in.hostRoot, Unmounted: in.unmounted(), FirstExec: in.limit,
	}
	if in.AsksToEdit {
		in.askToEdit(watcher)
	}
	var result wire.Result
	pid, err := in.startCommand(watcher)
	if err == nil {
		debug.SetGCPercent(70) // Its heap is small, and so is remit's budget of memory.
		go func() { in.failed <- hidden.Run() }()
		time.AfterFunc(searchDelay, in.search)
		result, err = in.supervise(pid)
		result.EndDir, result.Isolation = watcher.Dir(), in.isolation()
		if watcher.SelfConfined() {
			result.Isolation.Missing = append(result.Isolation.Missing, selfConfined)
		}
	}
	watcher.Stop()
	if result.Status != 0 && !in.bare {
		// The list can outgrow a message. Without it, the host only says less.
		_ = os.WriteFile(in.table.ScratchPath(wire.OpenedFile), []byte(strings.Join(watcher.Opened(), "\x00")), 0o600)
	}
	if in.tty >= 0 {
		unix.Close(in.tty)
	}
	waiting, heldErr := copies.Finish(in.folder)
	if watcher.Changes != in.changes {
		_ = watcher.Changes.Finish(nil) // Without the list, the host makes one from the notes.
	}
	// The notes say nothing of what is held.
	if listErr := in.changes.Finish(waiting); len(waiting) > 0 {
		heldErr = listErr
	}
	return result, errors.Join(err, heldErr, in.journal.Flush())
}

// searchDelay spares a short command the search for repositories and .env files.
const searchDelay = 20 * time.Millisecond

func (in *state) search() {
	for _, root := range in.Spec.Layout.Late.Roots {
		in.Spec.Layout.AddDotenv(root)
	}
	if err := in.Spec.Layout.ProtectAll(); err != nil {
		in.failed <- err
	}
}
