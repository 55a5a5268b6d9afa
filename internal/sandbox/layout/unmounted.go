package layout

import (
	"fmt"
	"maps"
	"path/filepath"
)

const whyShm = "the host's /dev/shm is hidden"

// Unmount fits the layout to a sandbox that can mount nothing. The places that
// would be private are the host's, and so masked; the folders in private take over.
func (l *Layout) Unmount(private []string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.Zones, func(path string, zone Zone) bool { return path == OwnDir || zone.Cache != "" })
	for path, why := range map[string]string{"/tmp": whyTmp, "/dev/shm": whyShm, l.Home: whyHome} {
		if l.Zones[path].Access == Private {
			l.Zones[path] = Zone{Path: path, Access: Masked, Why: why}
		}
	}
	for _, path := range private {
		l.Zones[path] = Zone{Path: path, Access: Private}
	}
	for _, zone := range l.Zones {
		if dir := l.writableAbove(zone.Path); dir != "" && (zone.Access == Masked || zone.Cause == Secret) {
			return fmt.Errorf("at the reduced level %s cannot be hidden inside %s, which is writable: move it, or name narrower folders in sandbox.write", zone.Path, dir)
		}
	}
	return nil
}

// writableAbove returns a writable zone that lies above path, or "".
func (l *Layout) writableAbove(path string) string {
	for path != "/" {
		if path = parent(path); l.Zones[path].Access == Writable {
			return path
		}
	}
	return ""
}

// HiddenInWritable returns an existing hidden path that a list of what is
// allowed cannot leave out, as it lies in a writable zone.
func (l *Layout) HiddenInWritable() (string, bool) {
	zones := l.Sorted()
	l.mu.RLock()
	defer l.mu.RUnlock()
	for _, zone := range zones {
		if zone.Access == Hidden && !zone.Absent && l.writableAbove(zone.Path) != "" {
			return zone.Path, true
		}
	}
	return "", false
}

// Passages returns the folders on the way to a zone that cannot be read whole.
func (l *Layout) Passages() map[string]bool {
	passages := map[string]bool{}
	for _, zone := range l.Sorted() {
		if zone.Access == Hidden || zone.Access == Masked || zone.Access == System {
			for path := zone.Path; path != "/"; {
				path = filepath.Dir(path)
				passages[path] = true
			}
		}
	}
	return passages
}
