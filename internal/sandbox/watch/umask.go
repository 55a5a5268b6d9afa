//go:build linux

package watch

import (
	"maps"
	"time"

	"golang.org/x/sys/unix"
)

// umasks remembers the threads' umasks, as reading one takes as long as creating a file.
type umasks struct {
	known map[int]int
	// since is when known was emptied. It does not last, as the ids of threads are used again.
	since time.Time
	// setting holds the calls of umask that may not have taken effect yet.
	setting map[int]int
}

func (w *Watcher) umask(c *call) answer {
	if w.umasks.known = nil; w.umasks.setting == nil {
		w.umasks.setting = map[int]int{}
	}
	w.umasks.setting[int(c.tid)] = int(c.args[0] & 0o777)
	return proceed
}

// takeUmask gives the watcher the caller's umask. Only the kernel knows whether a default ACL overrules it.
func (w *Watcher) takeUmask(c *call) error {
	u, tid := &w.umasks, int(c.tid)
	if u.known == nil || time.Since(u.since) > 100*time.Millisecond {
		u.known, u.since = map[int]int{}, time.Now()
	}
	mask, ok := u.known[tid]
	if !ok {
		delete(u.setting, tid)
		maps.DeleteFunc(u.setting, func(other, wanted int) bool {
			mask, alive := umaskOf(other)
			return !alive || mask == wanted
		})
		if mask, ok = umaskOf(tid); !ok {
			return unix.ESRCH
		}
		if len(u.setting) == 0 {
			u.known[tid] = mask
		}
	}
	unix.Umask(mask)
	return nil
}

func umaskOf(tid int) (int, bool) {
	mask, ok := statusOf(tid).number("Umask", 8)
	return int(mask), ok
}
