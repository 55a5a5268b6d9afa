package sandbox

import (
	"time"

	"github.com/remit/remit/internal/sandbox/wire"
)

// sendLease passes the lease on to init, and returns when to do so again. Without a lease that is never.
func (r *run) sendLease() <-chan time.Time {
	if r.Lease == nil {
		return nil
	}
	until := wire.LeaseEnd(r.Lease)
	_ = r.channel.Send(wire.Message{Kind: wire.MsgLease, Until: until}) // If init is gone, serve learns of it.
	return time.After(min(max(until.Left()/4, LeasePoll), time.Second))
}
