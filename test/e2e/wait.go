//go:build linux

package e2e

import (
	"fmt"
	"os"
	"testing"
	"time"
)

const (
	// ShortLease is quick to wait out, and still outlasts the pauses of a busy machine.
	ShortLease = "--lease=3s"
	// WaitLimit is how long a test waits for something before it fails.
	WaitLimit = time.Minute
)

// Must unwraps a call that has to succeed: must(call())(f).
func Must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// Eventually polls for what sends no signal.
func (f *Fixture) Eventually(what string, holds func() bool) {
	f.Helper()
	for deadline := time.Now().Add(WaitLimit); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.Fatalf("gave up waiting for %s", what)
		}
	}
}

// AwaitGone waits for the end of processes that [processesUnder] listed. A zombie has no command line.
func (f *Fixture) AwaitGone(processes map[int]string) {
	f.Helper()
	for pid, line := range processes {
		f.Eventually(fmt.Sprintf("the end of %q", line), func() bool {
			now, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
			return len(now) == 0 || string(now) != line
		})
	}
}
