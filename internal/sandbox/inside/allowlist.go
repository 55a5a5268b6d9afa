//go:build linux

package inside

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/sandbox/layout"
	"github.com/remit/remit/internal/sandbox/mounts"
)

// allowOnly grants reading where no mount masks anything. Landlock has no
// denials, so a folder on the way to a masked or hidden path gets no rule, and
// each of its other entries gets one.
func (r *ruleset) allowOnly(l *layout.Layout) {
	passages, zones := l.Passages(), l.Sorted()
	isZone := map[string]bool{}
	for _, zone := range zones {
		isZone[zone.Path] = true
	}
	var allowAround func(path string)
	allowAround = func(path string) {
		if !passages[path] {
			r.allowIfThere(path, accessRead)
			return
		}
		entries, _ := os.ReadDir(path) // What cannot be listed stays closed.
		for _, entry := range entries {
			if child := filepath.Join(path, entry.Name()); !isZone[child] && entry.Type() != os.ModeSymlink {
				allowAround(child)
			}
		}
	}
	for _, zone := range zones {
		if zone.Access == layout.ReadOnly || zone.Path == "/proc" {
			allowAround(zone.Path)
		}
	}
	for _, device := range mounts.Devices {
		r.allowIfThere(device, accessRead|accessFile)
	}
}

// allowIfThere leaves closed what has vanished or cannot be reached.
func (r *ruleset) allowIfThere(path string, access uint64) {
	earlier := r.err
	r.allowPath(path, access)
	r.err = earlier
}

// confineNetwork backs the filter where the network is the host's: the command connects no TCP socket itself.
func confineNetwork(attr *unix.LandlockRulesetAttr, abi int) {
	if abi >= landlockTCP {
		attr.Handled_access_net = unix.LANDLOCK_ACCESS_NET_CONNECT_TCP
	}
	if abi >= landlockScopes {
		attr.Scoped |= unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
}
