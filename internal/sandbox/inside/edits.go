//go:build linux

package inside

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/sandbox/watch"
	"github.com/remit/remit/internal/sandbox/wire"
)

// edits begins and ends the records of an agent's own changes, as the host orders, one at a time.
type edits struct {
	*state
	watcher *watch.Watcher
	notes   *os.File
	folder  int
}

func (in *state) askToEdit(watcher *watch.Watcher) {
	in.host.edits = &edits{state: in, watcher: watcher}
	watcher.Edits = &watch.Edits{Ask: func(path string) unix.Errno {
		return in.host.ask(wire.Message{Kind: wire.MsgEdit, Dest: path})
	}}
}

// serve carries out an order. If it does not, the host's channel only ends.
func (e *edits) serve(m wire.Message, fds []int) {
	reply, err := wire.NewChannel(fds[0])
	if err != nil {
		return
	}
	defer reply.Close()
	if m.Kind == wire.MsgBeginEdits {
		e.notes, e.folder = os.NewFile(uintptr(fds[1]), "journal"), fds[2]
		e.watcher.BeginEdits(e.newRecorder(e.notes, e.folder))
	} else if !e.end(m.Force) {
		return
	}
	_ = reply.Send(wire.Message{Kind: wire.MsgDone}) // It fails only if the host has gone.
}

func (e *edits) end(force bool) bool {
	ended, err := e.watcher.EndEdits(force)
	if err != nil {
		e.failed <- fmt.Errorf("cannot go on recording a file that the agent keeps open: %w", err)
	}
	if ended && e.notes != nil {
		e.notes.Close()
		unix.Close(e.folder)
		e.notes = nil
	}
	return ended
}
