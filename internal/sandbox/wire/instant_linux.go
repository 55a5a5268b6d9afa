package wire

import (
	"time"

	"golang.org/x/sys/unix"
)

// An Instant is a reading of the monotonic clock, which the host and init share.
// A lease travels as one, so that a message that was held up extends nothing.
type Instant time.Duration

func now() Instant {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &t) // Every kernel has this clock.
	return Instant(t.Nano())
}

// Left returns the time until i.
func (i Instant) Left() time.Duration { return time.Duration(i - now()) }

// LeaseEnd reads the clock first, so that a pause in between shortens the lease.
func LeaseEnd(lease func() time.Duration) Instant {
	const longest = 24 * time.Hour // The sum must not overflow.
	start := now()
	return start + Instant(min(max(lease(), 0), longest))
}
