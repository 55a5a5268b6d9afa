//go:build linux

package watch

import (
	"encoding/binary"
	"unsafe"

	"golang.org/x/sys/unix"
)

// list answers getdents64. The host's folder still has the protected paths that the command has removed.
func (w *Watcher) list(c *call) answer {
	if w.Held.Empty() {
		return proceed
	}
	fd := int(int32(c.args[0]))
	folder, err := w.pathOf(c, fd)
	if err != nil || !w.Held.In(folder) {
		return proceed
	}
	if fd, err = w.own(w.borrow(c, fd)); err != nil {
		return proceed
	}
	entries := make([]byte, min(uint32(c.args[2]), 64<<10))
	var shown []byte
	for len(shown) == 0 {
		n, err := unix.Getdents(fd, entries)
		if n <= 0 {
			return result(err)
		}
		shown = w.withoutRemoved(folder, entries[:n])
	}
	return answer{value: int64(len(shown)), errno: result(c.write(c.args[1], shown)).errno}
}

func (w *Watcher) withoutRemoved(folder string, entries []byte) (shown []byte) {
	var d unix.Dirent
	for len(entries) > 0 {
		entry := entries[:binary.NativeEndian.Uint16(entries[unsafe.Offsetof(d.Reclen):])]
		entries = entries[len(entry):]
		path := folder + "/" + unix.ByteSliceToString(entry[unsafe.Offsetof(d.Name):])
		if _, _, isCopy := w.Held.Locate(path); isCopy {
			entry[unsafe.Offsetof(d.Type)] = unix.DT_UNKNOWN // The copy may be of another type.
		}
		if !w.Held.Removed(path) {
			shown = append(shown, entry...)
		}
	}
	return shown
}
