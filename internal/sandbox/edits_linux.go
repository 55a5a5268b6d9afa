package sandbox

import (
	"context"
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/sandbox/wire"
)

// permitEdit answers init's question about a path.
func (r *run) permitEdit(ctx context.Context, m received) {
	errno := unix.EACCES
	if r.MayEdit(ctx, m.Dest, r) {
		errno = 0
	}
	_ = r.channel.Send(wire.Message{Kind: wire.MsgOpened, ID: m.ID, Errno: int(errno)}) // If init is gone, so is the caller.
}

// BeginEdits implements [EditRecorder].
func (r *run) BeginEdits(journal, folder *os.File) error {
	return r.call(wire.Message{Kind: wire.MsgBeginEdits}, int(journal.Fd()), int(folder.Fd()))
}

// EndEdits implements [EditRecorder].
func (r *run) EndEdits(force bool) bool {
	return r.call(wire.Message{Kind: wire.MsgEndEdits, Force: force}) == nil
}

// call gives init an order, and waits until it is carried out.
func (r *run) call(m wire.Message, fds ...int) error {
	reply, theirs, err := newChannel()
	if err != nil {
		return err
	}
	defer reply.Close()
	err = r.channel.Send(m, append([]int{theirs}, fds...)...)
	unix.Close(theirs)
	if err != nil {
		return err
	}
	done, _, err := reply.Receive()
	if err == nil && done.Kind != wire.MsgDone {
		err = errors.New("init did not carry out the order")
	}
	return err
}
