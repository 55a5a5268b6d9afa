package sandbox

import (
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// A warmSpare is a started sandbox that waits for its command.
type warmSpare struct {
	*Sandbox
	// mounts is the host's mount table, opened before the sandbox copied it.
	mounts int
}

// warmSpares hands over the spares of [KeepWarm].
var warmSpares atomic.Pointer[chan warmSpare]

// KeepWarm keeps up to n sandboxes started for [Start], and replaces each that
// is taken. They end with stop, or with this process. A later call takes over.
func KeepWarm(n int) (stop func()) {
	spares, stopped := make(chan warmSpare), make(chan struct{})
	var workers sync.WaitGroup
	for range n {
		workers.Go(func() {
			for {
				w := newWarmSpare()
				select {
				case spares <- w:
				case <-stopped:
					unix.Close(w.mounts)
					w.Close()
					return
				}
			}
		})
	}
	warmSpares.Store(&spares)
	return sync.OnceFunc(func() {
		warmSpares.CompareAndSwap(&spares, nil)
		close(stopped)
		workers.Wait()
	})
}

// newWarmSpare keeps a failure for takeWarm to find, so nothing is retried until a run needs it.
func newWarmSpare() warmSpare {
	w := warmSpare{Sandbox: &Sandbox{initPath: DefaultInit(), warm: true}}
	w.mounts, _ = unix.Open("/proc/self/mounts", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	w.beginSpawn()
	<-w.spawned
	return w
}

// takeWarm returns nil unless a usable spare is waiting.
func takeWarm(initPath string) *Sandbox {
	spares := warmSpares.Load()
	if spares == nil {
		return nil
	}
	select {
	case w := <-*spares:
		defer unix.Close(w.mounts)
		if w.err == nil && w.initPath == initPath && w.current() {
			return w.Sandbox
		}
		w.Close()
	default:
	}
	return nil
}

// current reports whether the host has mounted and unmounted nothing since the spare began.
func (w warmSpare) current() bool {
	changed, err := unix.Poll([]unix.PollFd{{Fd: int32(w.mounts), Events: unix.POLLPRI}}, 0)
	return w.mounts >= 0 && err == nil && changed == 0
}
