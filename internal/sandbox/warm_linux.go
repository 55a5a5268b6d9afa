package sandbox

import (
	"sync"

	"golang.org/x/sys/unix"
)

// A spare is a started sandbox that waits for its command.
type spare struct {
	*Sandbox
	// mounts is the host's mount table, opened before the sandbox copied it.
	mounts int
}

// spares wait for [Start], the oldest first.
var spares struct {
	sync.Mutex
	waiting []spare
	replace bool
}

// KeepWarm keeps n sandboxes started for [Start], and replaces each that is taken.
// They end with stop, or with this process.
func KeepWarm(n int) (stop func()) { return addSpares(n, true) }

// StartAhead starts the sandbox that the next [Start] returns. If there is no such call, stop ends it.
func StartAhead() (stop func()) { return addSpares(1, false) }

func addSpares(n int, replace bool) (stop func()) {
	spares.Lock()
	defer spares.Unlock()
	spares.replace = replace
	for range n {
		spares.waiting = append(spares.waiting, newSpare())
	}
	return func() {
		spares.Lock()
		defer spares.Unlock()
		for _, s := range spares.waiting {
			unix.Close(s.mounts)
			s.Close()
		}
		spares.waiting = nil
	}
}

// newSpare keeps a failure for the run to find, so nothing is retried until one needs it.
func newSpare() spare {
	s := spare{Sandbox: &Sandbox{initPath: DefaultInit(), warm: true}}
	s.mounts, _ = unix.Open("/proc/self/mounts", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	s.beginSpawn()
	return s
}

// takeSpare returns nil unless a usable spare is waiting.
func takeSpare(initPath string) *Sandbox {
	spares.Lock()
	if len(spares.waiting) == 0 || spares.waiting[0].initPath != initPath {
		spares.Unlock()
		return nil
	}
	s := spares.waiting[0]
	if spares.waiting = spares.waiting[1:]; spares.replace {
		spares.waiting = append(spares.waiting, newSpare())
	}
	spares.Unlock()
	defer unix.Close(s.mounts)
	if !s.current() {
		s.Close()
		return nil
	}
	return s.Sandbox
}

// current reports whether the host has mounted and unmounted nothing since the spare began.
func (s spare) current() bool {
	changed, err := unix.Poll([]unix.PollFd{{Fd: int32(s.mounts), Events: unix.POLLPRI}}, 0)
	return s.mounts >= 0 && err == nil && changed == 0
}
