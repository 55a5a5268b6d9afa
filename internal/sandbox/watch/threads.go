//go:build linux

package watch

import (
	"math/rand/v2"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// The kernel wakes all of the watcher's idle threads for each call, so there is
// only one until reads have to wait for each other. A call and its answer each
// wake a thread on the processor that they come from. So several threads are
// bound to one each, or else they and their callers would all end up on the same.
const (
	maxThreads = 4
	// A thread looks for a second waiting call once in lookEvery, and leaves after lonelyCalls without company.
	lookEvery   = 32
	lonelyCalls = 256
)

// threads are those that answer calls.
type threads struct {
	serving, busy atomic.Int32
	// allowed holds init's processors, and free those to which a thread can be bound.
	allowed unix.CPUSet
	free    chan int
	// ended gets the reason why they have stopped.
	ended chan error
}

// serveOnThreads returns once the listener has failed, or no process has the filter.
func (w *Watcher) serveOnThreads() error {
	_ = unix.SchedGetaffinity(0, &w.allowed) // Otherwise there is one thread.
	w.free, w.ended = make(chan int, min(maxThreads, w.allowed.Count())), make(chan error, maxThreads)
	const most = 1024
	for i, first := 0, rand.IntN(runtime.NumCPU()); len(w.free) < cap(w.free); i++ {
		if cpu := (first + i) % most; w.allowed.IsSet(cpu) {
			w.free <- cpu
		}
	}
	w.serving.Store(1)
	go w.serve()
	return <-w.ended
}

// serve answers calls on a thread of its own, until the listener fails or the other threads are enough.
func (w *Watcher) serve() {
	err := w.actAsCommand()
	c, cpu := call{buf: new([unix.PathMax]byte)}, none
	for yielded, count, alone := time.Now(), 1, 0; err == nil; count++ {
		// Go takes the processor from a goroutine that never yields, and then polls so often that it costs a tenth.
		if time.Since(yielded) > 4*time.Millisecond {
			runtime.Gosched()
			yielded = time.Now()
		}
		if n := w.serving.Load(); n > 1 && cpu == none || n == 1 && cpu != none {
			cpu, alone = w.toggleBinding(cpu), 0
		} else if n > 1 && alone > lonelyCalls && w.serving.CompareAndSwap(n, n-1) {
			w.free <- cpu
			return
		}
		var ok bool
		if ok, err = receive(w.listener, &c.notification); !ok {
			break
		}
		if err = w.Approved.Check(); err != nil {
			break // The caller waits until it is killed.
		}
		if alone++; w.busy.Add(1) > 1 {
			alone = 0
		}
		plain := w.isPlainRead(&c)
		w.busy.Add(-1)
		if !plain {
			w.answer(&c)
			continue
		}
		if count%lookEvery == 0 {
			w.addThread()
		}
		respond(w.listener, c.id, proceed)
	}
	w.ended <- err
}

// toggleBinding binds this thread to a free processor and returns that, or frees the one that it has.
func (w *Watcher) toggleBinding(cpu int) int {
	set := w.allowed
	if cpu == none {
		cpu = <-w.free
		set.Zero()
		set.Set(cpu)
	} else {
		w.free <- cpu
		cpu = none
	}
	_ = unix.SchedSetaffinity(0, &set) // Otherwise it is only slower.
	return cpu
}

// addThread adds one if another call is waiting, and a processor could answer it.
func (w *Watcher) addThread() {
	n := w.serving.Load()
	if int(n) >= cap(w.free) || !isReady(w.listener, unix.POLLIN) || !w.serving.CompareAndSwap(n, n+1) {
		return
	}
	if wanted := int(n) + 2; runtime.GOMAXPROCS(0) < wanted {
		runtime.GOMAXPROCS(wanted) // One more than can be waiting for a call.
	}
	go w.serve()
}
