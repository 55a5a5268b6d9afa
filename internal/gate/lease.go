package gate

import (
	"context"
	"time"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/sandbox"
)

// A Lease says how much longer its holder may let commands run. While that is
// not above zero no command starts. Those that run are frozen when the time last
// given is up, even if the holder is paused, and thawed when there is more.
// It is called often and from many goroutines, and must not block.
type Lease = func() time.Duration

// awaitLease returns once the action may start, or rec has its outcome.
func awaitLease(ctx context.Context, rec *record.Record, streams Streams) {
	lease := streams.Setup.Lease
	if lease == nil || lease() > 0 {
		return
	}
	ctx, stop := untilSignal(ctx, streams.Signals)
	defer stop()
	for lease() <= 0 {
		select {
		case <-ctx.Done():
			interrupted(rec, context.Cause(ctx))
			return
		case <-time.After(sandbox.LeasePoll):
		}
	}
}
