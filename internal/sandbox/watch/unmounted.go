//go:build linux

package watch

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/sandbox/layout"
)

// Unmounted is what the watcher needs to stand in for mounts.
type Unmounted struct {
	// Files replace the host's, by their real path.
	Files map[string]string
	// Passages are the folders that Landlock cannot let the command list.
	Passages map[string]bool
	// Devices are those that Landlock allows.
	Devices []string
}

// readUnmounted answers a read that no mount stands behind.
func (w *Watcher) readUnmounted(c *call, o operand, flags int) answer {
	p, err := w.locate(c, o)
	if err != nil {
		return result(err)
	}
	zone := w.Layout.At(p.path)
	text, replaced := w.Unmounted.Files[p.path]
	dir, stored, isCopy := w.Held.Locate(p.path)
	var fd int
	switch {
	case zone.Access == layout.Hidden:
		return w.readPlace(p)
	case p.open:
		return proceed
	case isCopy:
		fd, err = unix.Openat2(dir, stored, &unix.OpenHow{Flags: unix.O_CLOEXEC | unix.O_NONBLOCK, Resolve: unix.RESOLVE_NO_SYMLINKS})
	case replaced:
		if fd, err = unix.MemfdCreate("replaced", unix.MFD_CLOEXEC); err == nil {
			if _, err = unix.Pwrite(fd, []byte(text), 0); err != nil {
				unix.Close(fd)
			}
		}
	case w.Unmounted.Passages[p.path] && zone.Access == layout.ReadOnly, p.path == "/dev":
		// What is opened through this descriptor is still Landlock's to judge.
		fd, err = unix.Openat2(unix.AT_FDCWD, p.path, &unix.OpenHow{Flags: unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	case zone.Path == "/dev":
		// Here a device that exists may still be out of reach.
		p.exists = slices.Contains(w.Unmounted.Devices, p.path)
		return w.readPlace(p)
	default:
		return w.readPlace(p)
	}
	if err != nil {
		return result(err)
	}
	return w.inject(c, fd, flags&unix.O_CLOEXEC != 0)
}
