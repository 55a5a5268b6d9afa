//go:build linux

package sandbox

import (
	"cmp"
	"fmt"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/test/e2e"
)

func init() {
	// signalled-calls makes calls that fail if they are made twice, while signals arrive whose handler restarts them.
	e2e.Probes["signalled-calls"] = func([]string) error {
		runtime.LockOSThread()
		thread := unix.Gettid()
		go func() {
			for unix.Tgkill(unix.Getpid(), thread, unix.SIGURG) == nil {
				time.Sleep(20 * time.Microsecond)
			}
		}()
		for i := range 500 {
			fd, err := unix.Open("lock", unix.O_CREAT|unix.O_EXCL|unix.O_WRONLY, 0o644)
			if err := cmp.Or(err, unix.Close(fd), unix.Mkdir("folder", 0o755), unix.Rename("lock", "file"), unix.Unlink("file"), unix.Rmdir("folder")); err != nil {
				return fmt.Errorf("round %d: %w", i, err)
			}
		}
		return nil
	}
}

func TestSignalRepeatsNoCall(t *testing.T) {
	newFixture(t).JustWorks("probe signalled-calls")
}
