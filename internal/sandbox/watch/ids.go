//go:build linux

package watch

import "golang.org/x/sys/unix"

// setIDs answers a call that takes count user or group ids. Only the user's own
// has a place in the sandbox, so the kernel would call another invalid, where
// outside it is not permitted.
func setIDs(count int, own func() int) handler {
	return func(w *Watcher, c *call) answer {
		for _, arg := range c.args[:count] {
			if id := int32(arg); w.Unmounted == nil && id != -1 && id != int32(own()) {
				return answer{errno: unix.EPERM}
			}
		}
		return proceed
	}
}
