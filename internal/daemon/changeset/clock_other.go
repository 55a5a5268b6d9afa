//go:build !linux

package changeset

import "time"

// fileClock need not be exact here, where the journal refuses to examine files.
func fileClock() time.Time { return time.Now() }
