package changeset

import (
	"time"

	"golang.org/x/sys/unix"
)

// fileClock returns the earliest stamp that the kernel can still give a file.
func fileClock() time.Time {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now) // On failure, Now waits its longest.
	return time.Unix(now.Unix())
}
