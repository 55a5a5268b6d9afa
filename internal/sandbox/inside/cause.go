//go:build linux

package inside

import (
	"errors"
	"syscall"

	"github.com/remit/remit/internal/sandbox/machine"
	"github.com/remit/remit/internal/sandbox/mounts"
	"github.com/remit/remit/internal/sandbox/watch"
	"github.com/remit/remit/internal/sandbox/wire"
)

// unfitCause returns nil unless it was the machine that refused.
func unfitCause(err error) *machine.Cause {
	unfit, isUnfit := errors.AsType[wire.UnfitError](err)
	errno, _ := errors.AsType[syscall.Errno](err)
	cause := &machine.Cause{Step: unfit.Step, Errno: int(errno)}
	switch {
	case errors.Is(err, mounts.ErrProcRefused):
		cause.Step = machine.Proc
	case errors.Is(err, mounts.ErrRefused):
		cause.Step = machine.Capabilities
	case errors.Is(err, watch.ErrNoListener):
		cause.Step = machine.Listener
	case !isUnfit:
		return nil
	}
	return cause
}
