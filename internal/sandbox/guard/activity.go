//go:build linux

package guard

import (
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

// activity tells a path that a person made from one that the command may have
// slipped past the watcher: it is the person's if, since it was last seen
// absent, no call that can create a path was under way.
type activity struct {
	suspected atomic.Bool

	lock sync.Mutex
	// calls counts the creating calls, and running maps a thread to its last one.
	calls   int
	running map[int]int
	// idleAt is calls at the start of the last check, if none was under way then.
	idleAt int
}

const busy = -1

// LetThrough notes that a thread is about to make a call that can create a path.
func (a *activity) LetThrough(tid, nr int) {
	a.lock.Lock()
	defer a.lock.Unlock()
	if a.running == nil {
		a.running = map[int]int{}
	}
	a.calls++
	a.running[tid] = nr
}

// Suspect notes that the command has tried to change a protected path.
func (a *activity) Suspect() { a.suspected.Store(true) }

func (a *activity) idleMark() int {
	a.lock.Lock()
	defer a.lock.Unlock()
	for tid, nr := range a.running {
		state, err := os.ReadFile("/proc/" + strconv.Itoa(tid) + "/syscall")
		now, _, _ := strings.Cut(strings.TrimSpace(string(state)), " ")
		if !gone(err) && (err != nil || now == "running" || now == strconv.Itoa(nr)) {
			continue
		}
		delete(a.running, tid)
	}
	if len(a.running) > 0 {
		return busy
	}
	return a.calls
}

func (a *activity) setIdle(mark int) {
	a.lock.Lock()
	defer a.lock.Unlock()
	a.idleAt = mark
}

func (a *activity) stillIdle() bool {
	a.lock.Lock()
	defer a.lock.Unlock()
	return a.idleAt == a.calls
}
